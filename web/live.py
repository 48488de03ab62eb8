"""The server's half of a page that keeps itself current. The browser's half is static/live.js.

A template opts in with `{% set live = true %}`. The browser then asks again for the page's own address, so
what it learns passes the same checks as the page did.
"""

from flask import Flask, Response, g, request

from monitor.program.versions import pulse
from web.context import actor, db, is_background


def init_app(app: Flask) -> None:
    """After `access`, which finds out who is asking."""
    app.before_request(_answer_if_unchanged)
    app.after_request(_say_if_signed_out)
    app.jinja_env.globals.update(pulse=_pulse, is_background=is_background)


def analyses_shown() -> str:
    """For a chart's address, so that a page can tell when to fetch it again."""
    if "analyses_shown" not in g:
        g.analyses_shown = pulse.of_analyses(db(), actor())
    found: str = g.analyses_shown
    return found


def _pulse() -> str:
    """From the same snapshot as the page, so that no change can fall between the two."""
    if "pulse" not in g:
        g.pulse = pulse.take(db(), actor())
    found: str = g.pulse
    return found


def _answer_if_unchanged() -> Response | None:
    can_compare = is_background() and g.get("actor") and request.if_none_match
    if can_compare and request.if_none_match.contains(_pulse()):
        return Response(status=304)
    return None


def _say_if_signed_out(response: Response) -> Response:
    """A script has no use for the sign-in page."""
    if is_background() and response.location and not g.get("actor"):
        return Response(status=401)
    return response
