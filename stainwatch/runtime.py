"""Build the service that a command runs on, from the environment."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import SecretStr, ValidationError
from sqlalchemy.exc import ArgumentError, DBAPIError

from monitor.errors import InputError
from monitor.program.core import schema
from monitor.program.core.service import Service
from monitor.program.core.settings import Settings
from workers.celery_app import create_prompt


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        problems = [f"STAINWATCH_{str(one['loc'][0]).upper()}: {one['msg']}" for one in error.errors()]
        raise InputError(*problems) from None


def create_service(settings: Settings) -> Service:
    """For a command that may start a new program."""
    if settings.database_url is None:
        _make_data_dir(settings)
    return _service(settings)


def existing_service(settings: Settings | None = None) -> Service:
    """For any other command: a mistyped folder must not pass for an empty program."""
    service = _service(settings or load_settings())
    with reaching_database():
        schema.require_program(service.reader)
    return service


def _service(settings: Settings) -> Service:
    try:
        return Service(settings, create_prompt(settings))
    except (ArgumentError, ImportError):  # their messages would repeat the password
        raise InputError(
            "STAINWATCH_DATABASE_URL must look like postgresql://user:password@host/name."
        ) from None


def open_service(settings: Settings | None = None, *, create: bool = False) -> Service:
    """An embedded installation migrates itself. With a broker, many processes start, so `migrate` does."""
    settings = settings or load_settings()
    service = create_service(settings) if create and settings.embedded else existing_service(settings)
    with reaching_database():
        if service.settings.embedded:
            schema.migrate(service.writer)
        else:
            schema.require_current(service.reader)
    return service


@contextmanager
def reaching_database() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise InputError(f"Cannot use the database: {str(error.orig).splitlines()[0]}") from error


def with_secret_key(settings: Settings) -> Settings:
    if settings.secret_key:
        return settings
    if not settings.embedded:
        raise InputError("Set STAINWATCH_SECRET_KEY to 32 or more random characters.")
    _make_data_dir(settings)
    path = settings.data_dir / "secret_key"
    if not path.exists() or not path.stat().st_size:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
            file.write(secrets.token_hex(32))
    return settings.model_copy(update={"secret_key": SecretStr(path.read_text())})


def _make_data_dir(settings: Settings) -> None:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make {settings.data_dir}: {error.strerror}. Set STAINWATCH_DATA_DIR."
        ) from error
