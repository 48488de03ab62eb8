"""The Flask app factory."""

from importlib.metadata import version

from apiflask import APIBlueprint, APIFlask
from flask_wtf import CSRFProtect
from werkzeug.middleware.proxy_fix import ProxyFix

from monitor.program.accounts import browser_sessions
from monitor.program.core.service import Service
from web import access, blueprints, context, errors, headers, identity, live, mail_news, telemetry, templating
from web.arrival import noting_arrival
from web.changes import guard
from web.incoming import IncomingRequest

LARGEST_REQUEST = 64 * 2**20


def create_app(service: Service) -> APIFlask:
    # No documentation page: APIFlask's loads from another host.
    app = APIFlask(
        "web",
        title="Stainwatch",
        version=version("stainwatch"),
        spec_path=f"{context.API_PREFIX}/openapi.json",
        docs_path=None,
    )
    app.request_class = IncomingRequest
    _configure(app, service)
    context.init_app(app, service)
    telemetry.init_app(app)
    identity.init_app(app)
    access.init_app(app)
    errors.init_app(app)
    headers.init_app(app)
    templating.init_app(app)
    live.init_app(app)
    _register_blueprints(app, CSRFProtect(app))
    guard.init_app(app)  # late, so that it sees only requests that were let in
    mail_news.init_app(app)  # it runs before the guard keeps the answer, so a repeat hears the same
    return app


def _configure(app: APIFlask, service: Service) -> None:
    settings = service.settings
    app.config.update(
        SECRET_KEY=settings.secret_key and settings.secret_key.get_secret_value(),
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=settings.base_url.startswith("https:"),
        PERMANENT_SESSION_LIFETIME=browser_sessions.LONGEST_LIFE,  # how long a cookie's signature holds
        WTF_CSRF_TIME_LIMIT=None,  # a grid left open over lunch must still submit
        MAX_CONTENT_LENGTH=LARGEST_REQUEST,
        MAX_FORM_MEMORY_SIZE=LARGEST_REQUEST,  # a paste is held to the limits of a file, by its reader
        MAX_FORM_PARTS=10_000,
        SEND_FILE_MAX_AGE_DEFAULT=3600,
    )
    app.wsgi_app = noting_arrival(app.wsgi_app)  # type: ignore[assignment]
    if hops := settings.trusted_proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=hops, x_proto=hops, x_host=hops)  # type: ignore[method-assign]


def _register_blueprints(app: APIFlask, csrf: CSRFProtect) -> None:
    for blueprint in (*blueprints.PAGES, *blueprints.API):
        app.register_blueprint(blueprint)
        if isinstance(blueprint, APIBlueprint):  # it takes tokens, which another site cannot send
            csrf.exempt(blueprint)
