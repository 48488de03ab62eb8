"""Call the JSON API as one of the cast."""

from monitor.program.accounts import api_tokens


def api(site, actor):
    """A test client that sends a real token of this person's, and no cookie."""
    client = site.client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {site.world.do(api_tokens.create, actor, 'tests')}"
    return client
