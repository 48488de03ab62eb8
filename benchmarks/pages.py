"""Server time and queries of the GET routes, in a synthetic program.

Run as `python -m benchmarks.pages [--labs N] [WORD...]`. Words choose endpoints, such as `alerts`.
Requests go straight to the application, so no time is spent on a socket.
"""

import argparse
import itertools
import os
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from flask.testing import FlaskClient
from sqlalchemy import event
from tabulate import tabulate
from werkzeug.routing import Rule

from benchmarks.busy_program import SCHEME, BusyProgram
from benchmarks.installation import Installation
from tests.support.site import Site
from tests.support.tokens import api
from web.shared.lab_history import page_of_lab, statistics_of_lab

REPEATS = 20
MS_PER_ADDRESS = 500  # a slow one is repeated less often
TARGET_MS = 100
METRICS_TOKEN = secrets.token_hex(32)
REQUIRED_QUERIES = {name: {"marker": "ER"} for name in ("api_rulings.get_split", "api_rulings.list_answers")}
COLUMNS = ["Endpoint", "Slowest address", "95th pct, ms", "CPU, ms", "First, ms", "Queries"]


@dataclass(frozen=True, order=True)
class Timing:
    high: float  # the 95th percentile
    cpu: float  # the median
    first: float  # the request before those: it may compile a template or load a library
    queries: int
    address: str


class Stopwatch:
    def __init__(self, program: BusyProgram) -> None:
        self.program, self.site, self.statements = program, Site(program), []
        self.site.app.config["WTF_CSRF_ENABLED"] = True
        self.timings: dict[str, dict[str, list[Timing]]] = {}
        event.listen(program.service.reader, "before_cursor_execute", lambda *_: self.statements.append(1))

    def addresses(self, rule: Rule) -> Iterator[str]:
        values = self.program.arguments(rule.rule)
        for names, name in re.findall(r"<any\((.*?)\):(\w+)>", rule.rule):
            values[name] = [one.strip(" '") for one in names.split(",")]
        names = sorted(rule.arguments)
        query = REQUIRED_QUERIES.get(rule.endpoint, {})
        for chosen in itertools.product(*(values[name] for name in names)):
            yield rule.build(dict(zip(names, chosen, strict=True)) | query)[1]

    def request(self, client: FlaskClient, address: str) -> tuple[object, float, float]:
        self.statements.clear()
        if "chart=" not in address:  # as after a refit, so that no page is timed from a cache
            page_of_lab.cache_clear()
            statistics_of_lab.cache_clear()
        wall, cpu = time.perf_counter(), time.process_time()
        answer = client.get(address, buffered=True)
        return answer, 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)

    def measure(self, rule: Rule, clients: Sequence[FlaskClient]) -> bool:
        """Each address, as everyone who is shown it. False if nobody is."""
        shown = False
        for address, client in itertools.product(self.addresses(rule), clients):
            answer, first, _ = self.request(client, address)
            if answer.status_code != 200 and (rule.endpoint, answer.status_code) != ("home.start", 302):
                continue
            shown, group = True, _group(address, answer)
            repeats = int(np.clip(MS_PER_ADDRESS / first, 1, REPEATS))
            _, wall, cpu = zip(*(self.request(client, address) for _ in range(repeats)), strict=True)
            self.note(group, rule, np.percentile(wall, 95), np.median(cpu), first, address)
            for chart in dict.fromkeys(re.findall(rb'"(\?chart=[\w-]+)&', answer.data)):
                _, wall, cpu = self.request(client, address + chart.decode())
                self.note("Charts, drawn on first request", rule, wall, cpu, wall, address + chart.decode())
        return shown

    def note(self, group: str, rule: Rule, high: float, cpu: float, first: float, address: str) -> None:
        timing = Timing(high, cpu, first, len(self.statements), address)
        self.timings.setdefault(group, {}).setdefault(rule.endpoint, []).append(timing)


def _group(address: str, answer: object) -> str:
    if "attachment" in answer.headers.get("Content-Disposition", ""):
        return "Downloads"
    return "JSON API" if address.startswith("/api/") else "Pages"


def visit_everything(watch: Stopwatch, words: Sequence[str]) -> list[str]:
    """Returns the endpoints that nobody was shown."""
    program, site = watch.program, watch.site
    rules = [rule for rule in site.app.url_map.iter_rules() if "GET" in rule.methods]
    rules = [rule for rule in rules if not words or any(word in rule.endpoint for word in words)]
    visitor = site.client()
    visitor.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {METRICS_TOKEN}"
    with visitor.session_transaction() as session:
        session["awaits_code"] = [program.session_key, time.time() + 3600]
    browsers = [site.client(actor) for actor in (program.coordinator, program.lab, program.assessor)]
    scripts = [api(site, actor) for actor in (program.coordinator, program.lab, program.assessor)]
    # The set-up page exists only until there is an administrator.
    rules = [rule for rule in rules if rule.endpoint == "home.start" or not watch.measure(rule, [visitor])]
    rules = [rule for rule in rules if not watch.measure(rule, scripts if "/api/" in rule.rule else browsers)]
    administrator = site.client(program.add_administrator())
    return [rule.endpoint for rule in rules if not watch.measure(rule, [administrator])]


def report(group: str, timings: dict[str, list[Timing]]) -> None:
    rows = [
        [
            endpoint,
            max(found).address[:60],
            *(max(getattr(one, name) for one in found) for name in ("high", "cpu", "first", "queries")),
        ]
        for endpoint, found in sorted(timings.items(), key=lambda item: max(item[1]), reverse=True)
    ]
    highs = [row[2] for row in rows]
    print(f"\n{group}\n{tabulate(rows, COLUMNS, floatfmt='.0f')}")
    print(
        f"{len(rows)} routes, {sum(map(len, timings.values()))} views: median {np.median(highs):.0f} ms, "
        f"worst {max(highs):.0f} ms, {sum(high >= TARGET_MS for high in highs)} at {TARGET_MS} ms or more"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labs", type=int, default=SCHEME.labs)
    parser.add_argument("words", nargs="*")
    chosen = parser.parse_args()
    with Installation("embedded", metrics_token=METRICS_TOKEN) as installation:
        stopwatch = Stopwatch(BusyProgram(installation, replace(SCHEME, labs=chosen.labs)))
        missed = visit_everything(stopwatch, chosen.words)
    for item in stopwatch.timings.items():
        report(*item)
    if missed:
        print(f"\nNot timed, since they only redirect or have nothing to show here: {', '.join(missed)}")
