"""Give the cast passwords, and sign in with them. Import `quick_hashing` into a test module to use it."""

import pytest

from monitor.program.accounts import credentials
from monitor.program.core.access import OPERATOR
from monitor.program.tables.people import User

PASSWORD = "eosin marble lantern"
OTHER_PASSWORD = "cryostat walnut river"


@pytest.fixture(autouse=True)
def quick_hashing(monkeypatch):
    monkeypatch.setattr(credentials, "HASH_METHOD", "scrypt:256:8:1")


def with_password(world, actor):
    """Returns the address to sign in with."""
    return world.do(credentials.set_password, OPERATOR, actor.id, PASSWORD).email


def user_of(world, actor):
    return world.one(User, id=actor.id)


def sign_in(client, email, password=PASSWORD, url="/sign-in", **options):
    return client.post(url, data={"email": email, "password": password}, **options)


def is_signed_in(client):
    return client.get("/account").status_code == 200


def choose_password(client, link, password=PASSWORD):
    return client.post(link, data={"password": password, "repeat": password})
