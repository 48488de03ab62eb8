"""How an installation is set up, read from STAINWATCH_* environment variables."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

IMPLICIT_TLS_PORT = 465  # RFC 8314


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="STAINWATCH_", env_ignore_empty=True, frozen=True)

    data_dir: Path = user_data_path("stainwatch")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    secret_key: SecretStr | None = Field(None, min_length=32)
    base_url: str = "http://127.0.0.1:8000"  # for links in mail, which never trust a request's Host
    trusted_proxies: int = Field(0, ge=0)
    metrics_token: SecretStr | None = Field(None, min_length=16)

    smtp_host: str | None = None
    smtp_port: int = 587
    smtp_starttls: bool = True
    smtp_implicit_tls: bool | None = None  # unless set, the port decides
    smtp_user: str | None = None
    smtp_password: SecretStr | None = None
    mail_from: str = "stainwatch@localhost"

    lease_seconds: float = Field(20, gt=0)  # how long a dead worker holds its work
    retry_seconds: float = Field(5, gt=0)  # the first wait after a failure; each next one is 3 times longer
    poll_seconds: float = Field(2, gt=0)
    lock_seconds: float = Field(30, gt=0, le=3600)  # how long a change waits for another
    idle_seconds: float = Field(25, gt=0, le=3600)  # how long PostgreSQL lets a silent writer keep its locks

    @property
    def embedded(self) -> bool:
        """With no broker, `serve` runs the workers and the scheduler itself."""
        return self.broker_url is None

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.data_dir / 'stainwatch.db'}"

    @property
    def smtp_begins_with_tls(self) -> bool:
        if self.smtp_implicit_tls is None:
            return self.smtp_port == IMPLICIT_TLS_PORT
        return self.smtp_implicit_tls

    def link(self, path: str) -> str:
        return self.base_url.rstrip("/") + path
