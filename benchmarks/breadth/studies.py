"""Features whose input is a file or a few options. The size of the program does not matter to them."""

import json
from functools import partial
from pathlib import Path

import pandas as pd

import stainwatch
from benchmarks.breadth.cells import API, FACTORS, PAGE, Table, attached, checked, saved, send_form
from benchmarks.installation import Installation
from benchmarks.participants import Program
from monitor.analysis.simulate import Scheme
from monitor.studies.calibration.synthetic import ADDED, IN_TOOL, simulate_cohort
from monitor.studies.marker_panels.synthetic import second_platform, synthetic_samples
from monitor.studies.prognosis.synthetic import COVARIATES, synthetic_cohort
from tests.support.site import fields_of

FEATURES = ("plan", "calibrate", "select", "audit", "platforms", "prognosis", "predict")
SMALL = Scheme(labs=7, rounds=2)


def two_platforms(factor: int) -> pd.DataFrame:
    array = synthetic_samples(90 * factor, 14, planted=14)
    return pd.concat([array.assign(platform="Array"), second_platform(array).assign(platform="PCR")])


# For each feature: its kind of report, its input at a size, and its options.
REPORTS = {
    "calibrate": (
        "calibration",
        lambda factor: simulate_cohort(900 * factor),
        {"in_tool": IN_TOOL, "added": ADDED},
    ),
    "select": (
        "selection",
        lambda factor: synthetic_samples(79, 2000 * factor, planted=8),
        {"outcome": "relapse"},
    ),
    "platforms": ("platforms", two_platforms, {"outcome": "relapse"}),
    "prognosis": ("prognosis", lambda factor: synthetic_cohort(1200 * factor), {"covariates": COVARIATES}),
}


class Studies:
    def __init__(self, table: Table, program: Program) -> None:
        self.table, self.site = table, program.site
        self.browser, self.api, self.runs = program.browser(), program.api(), 0

    def fresh(self) -> int:
        """Names must differ, and the site remembers the plans that it has made."""
        self.runs += 1
        return self.runs

    def report_by_api(self, kind: str, path: Path, options: dict[str, object]) -> int:
        named = {"name": f"Cohort {self.fresh()}"}
        cohort = checked(self.api.post("/cohorts", data=named, files=attached(path))).json()
        asked = {"kind": kind, "options": options}
        report = checked(self.api.post(f"/cohorts/{cohort['id']}/reports", json=asked)).json()
        self.finished(f"/cohort-reports/{report['id']}")
        return report["id"]

    def report_by_page(self, kind: str, path: Path, options: dict[str, object]) -> None:
        cohort = send_form(self.browser, "/staff/cohorts/new", attached(path), name=f"Cohort {self.fresh()}")
        self.shown(send_form(self.browser, f"{cohort}/reports/{kind}", **options))

    def finished(self, path: str) -> None:
        self.site.settle()
        if (found := checked(self.api.get(path)).json())["state"] != "done":
            raise RuntimeError(f"{path} was not finished: {found}")

    def shown(self, path: str) -> None:
        self.site.settle()
        if "data:image/svg" not in checked(self.browser.get(path)).text:
            raise RuntimeError(f"{path} shows no report")

    def time_report(self, feature: str, factor: int) -> None:
        kind, make, options = REPORTS[feature]
        path = saved(self.site, feature, make(factor))
        if factor == 1:  # the worker and this process load their libraries
            self.report_by_api(kind, path, options)
            getattr(stainwatch, feature)(path, **options)
        self.table.time(feature, PAGE, factor, partial(self.report_by_page, kind, path, options))
        self.table.time(feature, API, factor, partial(self.report_by_api, kind, path, options))
        self.table.time_alone(self.site, feature, factor, path, **options)

    def time_audit(self, factor: int) -> None:
        options = {"models": 100 * factor, "claimed": 86}

        def by_api() -> None:
            audit = checked(self.api.post("/accuracy-audits", json=options)).json()
            self.finished(f"/accuracy-audits/{audit['id']}")

        self.table.time("audit", API, factor, by_api)
        self.table.time(
            "audit",
            PAGE,
            factor,
            lambda: self.shown(send_form(self.browser, "/staff/accuracy-audits", **options)),
        )
        self.table.time_alone(self.site, "audit", factor, **options)

    def time_plan(self, factor: int) -> None:
        labs, fields = 40 * factor, fields_of(self.browser.get("/staff/planning"))

        def by_page() -> None:
            changed = {"labs": labs, "accuracy": 95 + self.fresh() / 1000}
            checked(self.browser.get("/staff/planning", params=fields | changed))

        self.table.time("plan", API, factor, lambda: checked(self.api.post("/plans", json={"labs": labs})))
        self.table.time("plan", PAGE, factor, by_page)
        self.table.time_alone(self.site, "plan", factor, labs=labs)

    def time_predict(self, factor: int) -> None:
        kind, make, options = REPORTS["prognosis"]
        report_id = self.report_by_api(kind, saved(self.site, "fitted", make(1)), options)
        model = self.site.folder / "model.json"
        model.write_text(json.dumps(self.api.get(f"/cohort-reports/{report_id}").json()["result"]))
        patients = synthetic_cohort(200 * factor, seed=1).drop_duplicates("id")[["id", *COVARIATES]]
        path = saved(self.site, "patients", patients.assign(recurrence_times="200;500"))
        page = f"/staff/cohorts/reports/{report_id}/predict/file"
        address = f"/cohort-reports/{report_id}/predictions/file"
        self.table.time("predict", PAGE, factor, lambda: send_form(self.browser, page, attached(path)))
        self.table.time("predict", API, factor, lambda: checked(self.api.post(address, files=attached(path))))
        self.table.time_alone(self.site, "predict", factor, path, model=model)


def measure(table: Table) -> None:
    if not (wanted := [feature for feature in FEATURES if feature in table.wanted]):
        return
    with Installation("embedded") as site:
        program = Program(site, SMALL)
        site.start()
        studies = Studies(table, program)
        timers = {"plan": studies.time_plan, "audit": studies.time_audit, "predict": studies.time_predict}
        for feature in wanted:
            for factor in FACTORS:
                timers.get(feature, partial(studies.time_report, feature))(factor)
