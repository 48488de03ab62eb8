"""The `reference_data` fixture, and `--require-reference-data`, which fails a run that went without it."""

import os
from pathlib import Path

import pytest

FIXTURE = "reference_data"


@pytest.fixture(scope="session")
def reference_data():
    """The folder of third-party data sets and their independently computed answers."""
    beside_checkout = Path(__file__).parents[3] / "shared" / "data"
    folder = Path(os.environ.get("STAINWATCH_REFERENCE_DATA", beside_checkout))
    if not folder.is_dir():
        pytest.skip("the reference data are not distributed; set STAINWATCH_REFERENCE_DATA to use them")
    return folder


def pytest_addoption(parser):
    parser.addoption(
        "--require-reference-data",
        action="store_true",
        help="Fail unless every test of the reference data runs and passes, and there is at least one.",
    )


def pytest_configure(config):
    if config.getoption("require_reference_data"):
        config.pluginmanager.register(Requirement())


class Requirement:
    def __init__(self):
        self.expected = set()
        self.passed = set()

    def pytest_itemcollected(self, item):
        """This comes before any test is deselected."""
        if FIXTURE in item.fixturenames:
            self.expected.add(item.nodeid)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed:
            self.passed.add(report.nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node):
        """In a parallel run the workers collect, and only the controller hears every result."""
        self.expected.update(getattr(node, "workeroutput", {}).get(FIXTURE, ()))

    def pytest_sessionfinish(self, session):
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput[FIXTURE] = sorted(self.expected)
        elif not self.is_met():
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        tally = f"{len(self.expected & self.passed)} of the {len(self.expected)} tests that need them passed."
        if self.is_met():
            terminalreporter.write_line(f"The reference data were used: {tally}")
        else:
            terminalreporter.write_line(f"FAILED: the reference data are required, but {tally}", red=True)

    def is_met(self):
        return bool(self.expected) and self.expected <= self.passed
