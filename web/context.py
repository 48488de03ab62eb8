"""What a view reaches for: the service, the database and the person asking."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from flask import Flask, current_app, g, request
from sqlalchemy.orm import Session

from monitor.program.core import mail
from monitor.program.core.access import Actor
from monitor.program.core.service import Service

API_PREFIX = "/api/v1"
READING = ("GET", "HEAD", "OPTIONS")


def init_app(app: Flask, program: Service) -> None:
    app.extensions["service"] = program
    app.teardown_request(lambda _error: _end_snapshot())


def service() -> Service:
    found: Service = g.get("service") or current_app.extensions["service"]
    return found


def db() -> Session:
    """This request's snapshot, for reading. It does not see what `write()` commits."""
    if "db" not in g:
        g.db = service().read()
    session: Session = g.db
    return session


@contextmanager
def write(*, wait: float = math.inf) -> Iterator[Session]:
    """For the change that was asked for. It is refused if its page is stale, and made once."""
    with service().write(wait=wait) as tx:
        yield tx
    g.setdefault("letter_ids", []).extend(mail.written_in(tx))  # for `mail_news`


def write_aside(*, wait: float = math.inf) -> AbstractContextManager[Session]:
    """For what is noted in passing."""
    program: Service = current_app.extensions["service"]
    return program.write(wait=wait)


def actor() -> Actor:
    found: Actor = g.actor
    return found


def is_api() -> bool:
    return request.path.startswith("/api/")


def is_background() -> bool:
    """Whether a page sent this request by itself, and no person did."""
    return request.method == "GET" and request.headers.get("X-Background") == "1" and not is_api()


def is_from_browser() -> bool:
    """Of a POST. Browsers name its origin, and scripts do not."""
    return request.origin is not None


def is_from_own_page() -> bool:
    """Of a POST. Another site's page cannot have a browser name ours as its referrer."""
    return request.method == "POST" and (request.referrer or "").startswith(request.host_url)


def _end_snapshot() -> None:
    if session := g.pop("db", None):
        session.close()
