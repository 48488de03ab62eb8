"""Faults in the middle of a cohort report or a publication. Each checks its own outcome, by the API."""

import itertools
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psutil
from sqlalchemy import select

from benchmarks.drill import checks
from benchmarks.drill.faults import Saboteur, frozen
from benchmarks.participants import Client
from monitor.program.publishing import printing, publications
from monitor.program.tables.operations import Work
from monitor.studies.calibration.synthetic import simulate_cohort
from tests.support.processes import wait_for_site
from tests.support.servers import wait_until

PATIENTS = 2000
PATIENCE_SECONDS = 180
BUILDER, HELPER = "background", "second background"
SUBMISSIONS = 20  # to a round, before it is closed and published


class JobSaboteur(Saboteur):
    def kill_the_child_mid_cohort_report(self) -> None:
        """The report must equal what `stainwatch calibrate` makes of the same file."""
        wait_for_site(self.site.url)
        staff, seed = self.program.api(), self.rng.randrange(2**31)
        file = self.site.folder / "cohort.csv"
        simulate_cohort(PATIENTS, seed=seed).to_csv(file, index=False)
        upload = {"data": {"name": f"Synthetic {seed}"}, "files": {"file": (file.name, file.read_bytes())}}
        cohort = _posted(staff, "/cohorts", **upload)
        asked = _posted(staff, f"/cohorts/{cohort['id']}/reports", json={"kind": "calibration"})

        def report() -> dict[str, Any]:
            return _read(staff, f"/cohort-reports/{asked['id']}")

        def has_ended() -> bool:
            return report()["state"] in ("done", "failed")

        wait_until(lambda: report()["step"] or has_ended(), PATIENCE_SECONDS)
        parent = self.site.processes[BUILDER if self.site.production else "web"]
        (child,) = psutil.Process(parent.pid).children()
        child.kill()
        self._note_if_missed(has_ended())
        expected = json.loads(checks.run(self.site, "calibrate", file, "--json"))
        wait_until(has_ended, PATIENCE_SECONDS, every=0.25)
        result = report()["result"] or {}
        for name in expected.keys() - {"independence"}:  # which the site judges by its own records
            self.problems += checks.differences(result.get(name), expected[name], f"The cohort's {name}")

    def kill_the_builder_mid_publication(self) -> None:
        with self._mid_publication():
            self._kill(BUILDER)

    def kill_its_helper_mid_publication(self) -> None:
        with self._mid_publication():
            self._kill(HELPER)

    @contextmanager
    def _mid_publication(self) -> Iterator[None]:
        """Close the round, and have two workers publish it while its labs keep looking for their reports."""
        self._start_both_workers()
        staff, round_id = self.program.api(), self.labs.round_id
        path = f"/rounds/{round_id}/publications"
        self.labs.wait_for(len(self.labs.acknowledged) + SUBMISSIONS)
        _posted(staff, f"/rounds/{round_id}/close")
        readers = {sheet.lab for sheet in list(self.labs.acknowledged.values()) if sheet.round_id == round_id}
        watch = Readers({lab: self.program.api(lab) for lab in sorted(readers)}, round_id)
        self.site.settle(seconds=PATIENCE_SECONDS)  # so that the round is analysed, and both workers are free
        with frozen(self.site.processes[HELPER]):  # so that it is known which of the two builds
            _posted(staff, path, json={})
            wait_until(lambda: publications.PUBLISH in self._held_work(), PATIENCE_SECONDS)
        wait_until(lambda: self._is_shared() or watch.look(), PATIENCE_SECONDS, every=0.02)
        # On a starved machine the builder's short lease can run out, and the two then change places.
        taken_over = select(Work.id).filter_by(kind=publications.PUBLISH).where(Work.attempts > 1)
        self._note_if_missed(bool(watch.seen or self.site.rows(taken_over)))
        yield
        self.labs.sheets = self.program.open_round()
        wait_until(watch.look, PATIENCE_SECONDS, every=0.1)
        self.problems += watch.problems(_read(staff, path))

    def _start_both_workers(self) -> None:
        wait_for_site(self.site.url)
        if HELPER not in self.site.processes:
            self.site.commands[HELPER] = self.site.commands[BUILDER]
            self.site.start(HELPER)
        for name in (BUILDER, HELPER):
            self.site.wait_for_worker(name)

    def _held_work(self) -> set[str]:
        return {row.kind for row in self.site.rows(select(Work.kind).where(Work.lease.is_not(None)))}

    def _is_shared(self) -> bool:
        return {publications.PUBLISH, printing.WORK} <= self._held_work()

    def _note_if_missed(self, is_missed: bool) -> None:
        self.labs.counts["faults that missed their moment in a job"] += is_missed


class Readers:
    """The labs that sent results. Once one of them has seen its report, each must see its own."""

    def __init__(self, clients: dict[str, Client], round_id: int) -> None:
        self._clients, self._round_id = clients, round_id
        self._turns = itertools.cycle(clients)
        self.seen: dict[str, int | None] = {}

    def look(self) -> bool:
        """The next lab looks. If it finds its report, so do all the others, at once."""
        if not self.seen and self._report_id(next(self._turns)):
            self.seen = {lab: self._report_id(lab) for lab in self._clients}
        return bool(self.seen)

    def problems(self, for_staff: dict[str, Any]) -> Iterator[str]:
        if len(for_staff["publications"]) != 1:
            yield f"Round {self._round_id} should have one publication: {for_staff['publications']}"
        for lab, report_id in self.seen.items():
            in_force = [one["id"] for one in for_staff["reports"] if one["lab"] == lab]
            if in_force != [report_id]:
                yield f"Lab {lab} saw report {report_id} of round {self._round_id}, and staff see {in_force}."
            elif not self._clients[lab].get(f"/reports/{report_id}/report.pdf").content.startswith(b"%PDF"):
                yield f"Report {report_id} has no PDF."

    def _report_id(self, lab: str) -> int | None:
        results = _read(self._clients[lab], "/results")["results"]
        return next((one["report_id"] for one in results if one["round_id"] == self._round_id), None)


def _read(client: Client, path: str) -> dict[str, Any]:
    answer = client.get(path)
    answer.raise_for_status()
    return dict(answer.json())


def _posted(client: Client, path: str, **sent: Any) -> dict[str, Any]:
    """A lock can be busy for longer than the drill lets a change wait."""
    while (answer := client.post(path, **sent)).status_code == 503:
        time.sleep(0.2)
    answer.raise_for_status()
    return dict(answer.json())


# In this order, since the second worker stays, and a long job could then be either's.
JOB_FAULTS: dict[str, list[Callable[[JobSaboteur], None]]] = {
    "production": [
        JobSaboteur.kill_the_child_mid_cohort_report,
        JobSaboteur.kill_the_builder_mid_publication,
        JobSaboteur.kill_its_helper_mid_publication,
    ],
    "embedded": [JobSaboteur.kill_the_child_mid_cohort_report],
}
