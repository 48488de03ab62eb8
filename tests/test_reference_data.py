"""CI must not pass quietly when the comparisons with reference answers did not run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
def test_first(reference_data): pass
def test_second(reference_data): pass
def test_other(): pass
"""
REQUIRE = "--require-reference-data"


@pytest.mark.parametrize(
    ("folder", "options", "exit_code", "told"),
    [
        ("data", [REQUIRE, "-p", "xdist", "-n", "1"], 0, "were used: 2 of the 2 tests"),
        (
            "data",
            [REQUIRE, "-p", "xdist", "-n", "1", "-k", "not second"],
            1,
            "required, but 1 of the 2 tests",
        ),
        ("data", [REQUIRE, "test_some.py::test_other"], 1, "required, but 0 of the 0 tests"),
        ("renamed", [REQUIRE], 1, "required, but 0 of the 2 tests"),
        ("renamed", [], 0, "1 passed, 2 skipped"),
    ],
)
def test_a_run_fails_if_required_reference_data_go_unused(tmp_path, folder, options, exit_code, told):
    (tmp_path / "data").mkdir()
    (tmp_path / "test_some.py").write_text(TESTS)
    environment = os.environ | {
        "STAINWATCH_REFERENCE_DATA": str(tmp_path / folder),
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.reference_data", *options]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (run.returncode, told in run.stdout) == (exit_code, True), run.stdout + run.stderr
