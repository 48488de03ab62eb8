"""Limits on guessing. Only failures count, so any number of people can sign in from one address."""

from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlencode

from flask import Flask, g, request
from flask_limiter import Limiter, RateLimitExceeded
from flask_limiter.util import get_remote_address

from monitor.program.accounts.credentials import account_name, digest
from monitor.program.core.settings import Settings
from web.errors import respond

PER_ACCOUNT = "10 per 15 minutes"
PER_ADDRESS = "100 per 5 minutes"
REFUSAL = "There were too many attempts. Wait a quarter of an hour, and try again."
REDIS_SCHEMES = {"redis": "redis", "rediss": "rediss", "redis+socket": "redis+unix"}

_limiter = Limiter(get_remote_address, key_prefix="stainwatch")


def init_app(app: Flask, settings: Settings) -> None:
    """Web processes share their counts through Redis. While it is away, each counts for itself."""
    broker = settings.broker_url.get_secret_value() if settings.broker_url else ""
    app.config.update(
        RATELIMIT_STORAGE_URI=_storage_url(broker),
        RATELIMIT_STORAGE_OPTIONS={"socket_timeout": 1, "socket_connect_timeout": 1},
        RATELIMIT_STRATEGY="moving-window",
        RATELIMIT_IN_MEMORY_FALLBACK_ENABLED=True,
        RATELIMIT_SWALLOW_ERRORS=True,
    )
    _limiter.init_app(app)
    app.register_error_handler(
        RateLimitExceeded, lambda _: respond(429, REFUSAL, headers={"Retry-After": "900"})
    )


def _storage_url(broker: str) -> str:
    """The broker's address as redis-py spells it. Only Redis can hold the counts."""
    scheme, _, rest = broker.partition("://")
    if scheme not in REDIS_SCHEMES:
        return "memory://"
    place, _, query = rest.partition("?")
    options = dict(parse_qsl(query))
    if "virtual_host" in options:
        options["db"] = options.pop("virtual_host")
    if "ssl_cert_reqs" in options:
        options["ssl_cert_reqs"] = options["ssl_cert_reqs"].removeprefix("CERT_").lower()
    return f"{REDIS_SCHEMES[scheme]}://{place}?{urlencode(options)}"


def count_attempt() -> None:
    g.attempt_counts = True


def typed_account() -> str:
    """The same whether or not the account exists."""
    return account_name(request.form.get("email", ""))


def limited(scope: str, account: Callable[[], str]) -> Callable[[Any], Any]:
    """Refuses a view's POSTs once it has called `count_attempt` too often for one account or address."""
    options: dict[str, Any] = {
        "methods": ["POST"],
        "deduct_when": lambda _response: "attempt_counts" in g,
    }
    by_account = _limiter.shared_limit(PER_ACCOUNT, scope, key_func=lambda: digest(account()), **options)
    by_address = _limiter.shared_limit(PER_ADDRESS, scope, **options)
    return lambda view: by_account(by_address(view))
