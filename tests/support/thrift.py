"""Work that hundreds of tests would each repeat, done once or not at all. It changes no behaviour."""

import gc
from functools import cache

import pytest
from jinja2 import BytecodeCache
from werkzeug.routing import Rule


class CompiledTemplates(BytecodeCache):
    """Shared by every test's app."""

    def __init__(self):
        self.compiled = {}

    def load_bytecode(self, bucket):
        bucket.code = self.compiled.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket):
        self.compiled[bucket.key, bucket.checksum] = bucket.code


TEMPLATES = CompiledTemplates()


@pytest.fixture(scope="session", autouse=True)
def thrifty():
    # A new app compiles a URL builder for each of its routes, and a test uses a handful.
    compile_builder = Rule._compile_builder

    def when_first_used(rule, append_unknown=True):
        compiled = cache(lambda: compile_builder(rule, append_unknown))
        return lambda *arguments, **values: compiled()(*arguments, **values)

    # Everything is imported by now, and the collector need not scan it again and again.
    gc.freeze()
    gc.set_threshold(20_000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Rule, "_compile_builder", when_first_used)
        yield
