"""Reach the site as one of the cast, with the test client or over a real socket."""

import threading
from contextlib import contextmanager

from bs4 import BeautifulSoup
from flask.testing import FlaskClient
from werkzeug.serving import make_server

from monitor.program.accounts import browser_sessions
from tests.support import thrift
from web import identity, throttle
from web.app import create_app


def soup(response):
    return BeautifulSoup(response.text, "html.parser")


def words(response):
    """The page's text, as a reader sees it."""
    return " ".join(soup(response).get_text(" ").split())


def fields_of(response, selector="form"):
    """What a browser would send for the page's main form, left as it is."""
    form, sent = soup(response).main.select_one(selector), {}
    for one in form.select("input[name], select[name], textarea[name]"):
        if one.name == "select":
            sent[one["name"]] = (one.select_one("[selected]") or one.option)["value"]
        elif one.name == "textarea":
            sent[one["name"]] = one.text.strip()
        elif one.get("type") not in ("checkbox", "radio", "file") or one.has_attr("checked"):
            sent[one["name"]] = one.get("value", "")
    return sent


class Client(FlaskClient):
    def send(self, url, **fields):
        """Post a form and follow the redirect."""
        return self.post(url, data=fields, follow_redirects=True)


class Site:
    def __init__(self, world):
        self.world = world
        self.app = create_app(world.service)
        # The limiter outlives each test's app, and would remember a Redis that an earlier test stopped.
        throttle._limiter._storage_dead = False
        self.app.jinja_env.bytecode_cache = thrift.TEMPLATES
        self.app.test_client_class = Client
        self.app.config.update(TESTING=True, WTF_CSRF_ENABLED=False)

    def client(self, actor=None):
        client = self.app.test_client()
        if actor:
            with client.session_transaction() as session:
                session[identity.TOKEN] = self.world.do(browser_sessions.start, actor.id, "127.0.0.1")
        return client

    @contextmanager
    def browser_page(self, chromium, actor=None, **options):
        """A Playwright page, signed in, on which `goto("/path")` reaches this site."""
        self.app.config["WTF_CSRF_ENABLED"] = True
        server = make_server("127.0.0.1", 0, self.app, threaded=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.port}"
        try:
            with chromium.new_context(base_url=url, **options) as context:
                if actor:
                    cookie = self.client(actor).get_cookie("session").value
                    context.add_cookies([{"name": "session", "value": cookie, "url": url}])
                yield context.new_page()
        finally:
            server.shutdown()
