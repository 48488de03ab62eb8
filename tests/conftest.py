import os
import sys

from hypothesis import settings

# Before NumPy loads: parallel test processes would otherwise fight over the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Containers often turn bytecode off. Every process that a test starts would then compile the product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

pytest_plugins = ["tests.support.thrift", "tests.support.fixtures", "tests.support.reference_data"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
