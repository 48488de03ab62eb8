import os

# Before NumPy loads: parallel test processes would otherwise fight over the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from hypothesis import settings

pytest_plugins = ["tests.support.thrift", "tests.support.fixtures", "tests.support.reference_data"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
