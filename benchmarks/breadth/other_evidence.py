"""What a program knows of its labs besides their calls: patients' rates, a panel's grades and scans."""

import io
import random
import statistics
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import pandas as pd
from PIL import Image
from sqlalchemy import select

import stainwatch
from benchmarks.breadth.cells import (
    API,
    COMMAND,
    FACTORS,
    PAGE,
    PYTHON,
    Table,
    checked,
    elapsed,
    saved,
    send_form,
)
from benchmarks.installation import Installation
from benchmarks.participants import USUAL, Program
from benchmarks.program_world import MONTHS, PANEL_MARKER, PATIENTS, ProgramWorld
from monitor.analysis.simulate import Scheme
from monitor.program.tables.alerts import Alert, AlertRates
from monitor.program.tables.rounds import Slide
from monitor.program.tables.scans import Scan
from monitor.scans.synthetic import DrawnCore, draw_slide
from tests.support import panels
from tests.support.rates import draw_counts, period_ago
from tests.support.servers import wait_until

FEATURES = ("rates", "panel", "scan")
RUNS = 3
GRADES = {
    ("optimal", ""): 50,
    ("good", ""): 35,
    ("borderline", "too weak"): 10,
    ("poor", "false negative"): 5,
}
CORES = 30
CORE_SIDE = 384  # pixels


def synthetic_counts(labs: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"lab": f"L{lab}", "period": period_ago(back).label, "marker": "ER", **count._asdict()}
        for lab, back in product(range(labs), range(1, MONTHS + 1))
        for count in draw_counts(rng, PATIENTS)
    )


def synthetic_grades(labs: int) -> pd.DataFrame:
    """Ten rounds of 16 markers."""
    rng, rows = random.Random(1), []
    for round_, marker, lab in product(range(1, 11), range(1, 17), range(1, labs + 1)):
        [grade] = rng.choices(list(GRADES), list(GRADES.values()))
        protocol = f"C{lab % 3}", f"Stainer {lab % 2}", f"1:{50 + lab % 4 * 50}"
        rows.append((round_, f"CD{marker}", f"L{lab}", *grade, *protocol))
    return pd.DataFrame(
        rows, columns=["round", "marker", "lab", "grade", "faults", "clone", "platform", "dilution"]
    )


def synthetic_scan(cores: int, section: int = 0) -> bytes:
    across = round((1.2 * cores) ** 0.5)
    array = [DrawnCore(*divmod(number, across), tumour=number) for number in range(cores)]
    file = io.BytesIO()
    Image.fromarray(draw_slide(array, CORE_SIDE, section=section)).save(file, "JPEG", quality=90)
    return file.getvalue()


class Timer:
    """Each run is for a lab that has no alert and no scan yet."""

    def __init__(self, table: Table, program: Program, factor: int) -> None:
        self.table, self.program, self.site, self.factor = table, program, program.site, factor
        self.world = ProgramWorld(program)
        if "rates" in table.wanted:
            self.world.add_counts()
        self.round_id = self.world.open_panel_round()
        self.site.start()
        self.labs = self._sound_labs()

    def _sound_labs(self) -> Iterator[str]:
        flagged = {alert.lab_id for alert in self.world.all(Alert)}
        return (code for code, lab_id in self.world.lab_ids.items() if lab_id not in flagged)

    def slide_of(self, lab: str) -> Slide:
        return self.world.one(Slide, id=self.world.slide_id(self.round_id, lab, PANEL_MARKER))

    def note(self, feature: str, interface: str, seconds_for: Callable[[str], float]) -> None:
        seconds = []
        for _ in range(RUNS):
            seconds.append(seconds_for(next(self.labs)))
            self.site.settle()
        self.table.note(feature, interface, self.factor, statistics.median(seconds))

    def until_found(self, send: Callable[[], object], query: object) -> float:
        return elapsed(lambda: (send(), wait_until(lambda: self.site.rows(query), 120, every=0.01)))

    def rates(self) -> None:
        """A month with hardly any positives, until its alert."""
        month = period_ago().label

        def until_alert(lab: str, send: Callable[[], object]) -> float:
            query = select(Alert.id).join(AlertRates).where(Alert.lab_id == self.world.lab_ids[lab])
            return self.until_found(send, query)

        def by_api(lab: str) -> float:
            tally = {"marker": "ER", "period": month, "counts": [{"tested": PATIENTS, "positive": 20}]}
            api = self.program.api(lab)
            return until_alert(lab, lambda: checked(api.post("/counts", json={"tallies": [tally]})))

        def by_page(lab: str) -> float:
            typed = {
                "marker_1": "totals",
                "marker_1:totals:0:tested": PATIENTS,
                "marker_1:totals:0:positive": 20,
            }
            browser = self.program.browser(lab)
            return until_alert(lab, lambda: send_form(browser, f"/lab/rates/send/{month}", **typed))

        self.note("rates", API, by_api)
        self.note("rates", PAGE, by_page)
        counts = saved(self.site, "counts", synthetic_counts(len(self.world.lab_ids)))
        self.table.time_alone(self.site, "rates", self.factor, counts)

    def panel(self) -> None:
        """The second of two marks that fail a slide, until its alert. The other labs have passed."""
        failing = [next(self.labs) for _ in range(2 * RUNS)]
        marks = dict.fromkeys(self.world.lab_ids, (4, 4)) | dict.fromkeys(failing, (1,))
        panels.give_marks(self.world, self.round_id, marks, PANEL_MARKER)
        self.program.let_in(panels.assessors(self.world, 2)[1])
        self.site.settle()
        api, browser = self.program.api("assessor2"), self.program.browser("assessor2")
        senders = {
            API: lambda path: checked(api.put(path, json={"value": 1, "faults": ["too_weak"]})),
            PAGE: lambda path: send_form(browser, path, mark=1, faults="too_weak"),
        }
        for interface, send in senders.items():
            seconds = [self._mark(self.slide_of(failing.pop()), send) for _ in range(RUNS)]
            self.table.note("panel", interface, self.factor, statistics.median(seconds))
        grades = saved(self.site, "grades", synthetic_grades(len(self.world.lab_ids)))
        self.table.time("panel", COMMAND, self.factor, lambda: self.site.run("analyze", grades))
        self.table.time("panel", PYTHON, self.factor, lambda: stainwatch.analyze(grades))

    def _mark(self, slide: Slide, send: Callable[[str], object]) -> float:
        marker_id = self.world.challenge(self.round_id, PANEL_MARKER).marker_id
        alert = select(Alert.id).filter_by(lab_id=slide.lab_id, marker_id=marker_id)
        seconds = self.until_found(lambda: send(f"/marking/{slide.challenge_id}/{slide.blind_code}"), alert)
        self.site.settle()
        return seconds

    def scan(self) -> None:
        """An upload, until its cores are stored. The command and the function compare two files."""
        content = synthetic_scan(CORES * self.factor)
        address = f"/rounds/{self.round_id}/scans"
        api, browser = self.program.api(), self.program.browser()

        def until_cut(lab: str, send: Callable[[tuple[str, bytes]], object]) -> float:
            slide = self.slide_of(lab)
            file = f"{slide.blind_code}.jpg", content
            return self.until_found(lambda: send(file), select(Scan.id).filter_by(slide_id=slide.id))

        def by_api(file: tuple[str, bytes]) -> None:
            checked(api.post(address, data={"scanner": "Synthetic"}, files={"file": file}))

        def by_page(file: tuple[str, bytes]) -> None:
            send_form(browser, f"/staff{address}", {"files": file}, scanner="Synthetic")

        self.note("scan", API, lambda lab: until_cut(lab, by_api))
        self.note("scan", PAGE, lambda lab: until_cut(lab, by_page))
        first, second = self.site.folder / "first.jpg", self.site.folder / "second.jpg"
        first.write_bytes(content)
        second.write_bytes(synthetic_scan(CORES * self.factor, section=1))
        self.table.time_alone(self.site, "scan", self.factor, first, second)


def measure(table: Table) -> None:
    wanted = [feature for feature in FEATURES if feature in table.wanted]
    for factor in FACTORS if wanted else ():
        with Installation("embedded") as site:
            timer = Timer(table, Program(site, Scheme(labs=USUAL.labs * factor, rounds=2)), factor)
            for feature in wanted:
                getattr(timer, feature)()
