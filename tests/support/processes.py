"""Run the product's commands as processes of their own."""

import os
import subprocess
import sys

import requests

from tests.support.servers import wait_until


def environment(**settings):
    """This process's environment with exactly these STAINWATCH_* settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("STAINWATCH_")}
    return kept | {f"STAINWATCH_{name.upper()}": str(value) for name, value in settings.items()}


def start(arguments, env, log, module="stainwatch"):
    """Its output is appended to the file `log`."""
    with open(log, "ab") as output:
        command = [sys.executable, "-m", module, *map(str, arguments)]
        return subprocess.Popen(command, env=env, stdout=output, stderr=subprocess.STDOUT)


def wait_for_site(url):
    wait_until(lambda: requests.get(f"{url}/readyz", timeout=5).ok, 120, ignoring=requests.RequestException)
