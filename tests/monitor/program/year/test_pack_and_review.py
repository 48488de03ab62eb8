"""One program's 2025, with every kind of round, read back as labs' packs and as the yearly review.

The program is in Auckland. `SLIDES` says by hand what became of each ER slide, as published.
"""

import csv
import datetime as dt
import hashlib
import io
import re
import shutil
import zipfile

import pandas as pd
import pytest

from monitor.errors import Conflict
from monitor.intake.markers import REFERENCE_LAB
from monitor.program.corrective import attachments, decisions, signing, writing
from monitor.program.imports import imports
from monitor.program.publishing import appeals, printing
from monitor.program.rounds import rounds, slides
from monitor.program.submissions import submissions
from monitor.program.tables.alerts import Alert
from monitor.program.tables.base import now
from monitor.program.tables.rounds import LatePolicy, Program, Round
from monitor.program.tables.submissions import Submission
from monitor.program.year import pack, pack_turns
from monitor.reports.corrective.statement import Statement
from monitor.sheets.source import Upload
from tests.support import clock, panels
from tests.support.corrective import COMPLETE
from tests.support.fixtures import quiet_service
from tests.support.publishing import pdf_text, publish, report_of, skip_drawing
from tests.support.rates import send_tally, total
from tests.support.site import Site, words
from tests.support.tokens import api
from tests.support.world import CODES, RIGHT, UNDER, World

# Labs 001 to 006: Passed, Failed, passed but Late, Absent, eXcused, or Sent with no verdict.
SLIDES = {
    "Old": "PFFPPP",  # imported, of 2024
    "Winter": "PPPPPF",  # imported
    "1": "PPFXLA",  # lab 002 failed, until its appeal was upheld
    "2": "SSSSSA",  # educational
    "3": "PPFPPP",  # graded by a panel
}
AWKWARD_NAMES = ("..\\..\\CON.txt", "Färbung: Kontrolle?.pdf", "färbung kontrolle.pdf")


class Year:
    def __init__(self, world):
        self.world = world
        self.offset = 0

    def go_to(self, moment):
        """In UTC, which is 12 or 13 hours behind the program."""
        self.offset = (dt.datetime.fromisoformat(f"{moment}Z") - dt.datetime.now(dt.UTC)).total_seconds()

    def live(self):
        self.go_to("2025-01-02T00:00")
        with self.world.write() as tx:
            tx.get_one(Program, 1).time_zone = "Pacific/Auckland"
        self.import_history()
        self.first_round()
        self.corrective_actions()
        self.later_rounds()
        self.go_to("2026-02-01T00:00")
        for label, tested in (("2024-Q4", 90), ("2025-Q1", 100), ("2025-Q2", 120)):
            send_tally(self.world, "002", label, total(tested, 85))
        send_tally(self.world, "002", "2025-Q2", total(110, 85), reason="Counted twice")
        send_tally(self.world, "003", "2025-03", total(777, 640))
        self.world.settle()

    def import_history(self):
        rows = []
        for name, day in (("Old", "2024-06-01"), ("Winter", "2025-01-01")):
            calls = {
                code: UNDER if fate == "F" else RIGHT for code, fate in zip(CODES, SLIDES[name], strict=True)
            }
            for lab, entries in (calls | {REFERENCE_LAB: RIGHT}).items():
                rows += [(name, day, lab, "ER", core, result) for core, result in entries.items()]
        table = pd.DataFrame(rows, columns=["round", "date", "lab", "marker", "core", "result"])
        imports.import_now(self.world.service, self.world.coordinator, [table])
        self.world.settle()

    def first_round(self):
        """Its deadline is in 2024 at Greenwich, and in 2025 for the program."""
        world = self.world
        self.first = world.open_round("1", late=LatePolicy.ACCEPT)
        world.submit_all(self.first, {"002": UNDER, "003": UNDER, "004": None, "005": None, "006": None})
        world.do(slides.excuse, world.coordinator, world.slide_id(self.first, "004"), "Flooded")
        world.close(self.first)
        world.submit(self.first, "005")
        with world.write() as tx:
            tx.get_one(Round, self.first).deadline = dt.datetime(2024, 12, 31, 12, 30, tzinfo=dt.UTC)
        self.go_to("2025-01-11T00:00")
        publish(world, self.first)
        filed = {
            code: world.do(appeals.file, world.labs[code], world.slide_id(self.first, code), "Folded")
            for code in ("002", "003", "006")
        }
        self.go_to("2025-01-15T00:00")
        upheld = appeals.AppealDecision(True, "It was folded", "satisfactory")
        world.do(appeals.decide, world.administrator, filed["002"].id, upheld)
        world.settle()
        self.go_to("2025-01-21T00:00")
        world.do(appeals.decide, world.administrator, filed["003"].id, appeals.AppealDecision(False, "Sound"))

    def corrective_actions(self):
        """Labs 002 and 003 change their retrieval, and the panel then passes only the first."""
        world = self.world
        day = now().date()
        dates = {"changed_on": day, "reviewed_from": day, "reviewed_to": day}
        for code in ("002", "003", "006"):
            statement = Statement(problem=f"Pale stain at {code}", origin="round", **COMPLETE | dates)
            world.do(writing.open_own, world.labs[code], 1, statement, day + dt.timedelta(days=30))
        for name in AWKWARD_NAMES:
            world.do(attachments.add, world.labs["002"], 1, Upload(name, name.encode()))
        for code in ("002", "003"):
            world.do(signing.sign, world.labs[code], 1, signing.PaperSignature("The director", day))
        world.do(decisions.accept, world.coordinator, world.lab_ids["002"], 1)

    def later_rounds(self):
        world = self.world
        self.go_to("2025-04-01T00:00")
        educational = world.closed_round("2", {"002": UNDER, "006": None}, educational=True)
        self.go_to("2025-04-03T00:00")
        publish(world, educational)
        self.go_to("2025-07-01T00:00")
        graded = panels.closed_panel_round(world, "3", {"003": (1, 1)})
        self.go_to("2025-07-31T00:00")
        publish(world, graded)
        cancelled = world.open_round("4")
        world.submit(cancelled, "002", UNDER)
        world.do(rounds.cancel, world.coordinator, cancelled, "The block was lost")
        self.go_to("2025-11-01T00:00")
        world.closed_round("5", {"002": UNDER})
        # A correction that awaits its amendment.
        sent = world.one(Submission, slide_id=world.slide_id(self.first, "005"))
        world.do(submissions.withdraw, world.coordinator, sent.id, "Another lab's slide")


@pytest.fixture(scope="module")
def year(sqlite_template, tmp_path_factory):
    folder = tmp_path_factory.mktemp("year")
    shutil.copytree(sqlite_template, folder, dirs_exist_ok=True)
    year = Year(World(quiet_service(data_dir=folder)))
    with clock.stepped(lambda: year.offset), pytest.MonkeyPatch.context() as patch:
        skip_drawing(patch)
        patch.setattr(
            printing, "render_pdf", lambda document, *_: f"{document.title} {document.footer}".encode()
        )
        year.live()
        year.site = Site(year.world)
        yield year


def pack_of(year, code, when=2025):
    answer = year.site.client(year.world.labs[code]).get(f"/lab/packs/{when}.zip")
    with answer, zipfile.ZipFile(io.BytesIO(answer.data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def counted_by_hand(names):
    fates = "".join(SLIDES[name] for name in names)
    passed = fates.count("P") + fates.count("L")
    failed = fates.count("F")
    imported = 6 * len({"Old", "Winter"}.intersection(names))
    sent = passed + failed + fates.count("S") - imported
    return {
        "labs": 6,
        "enrolled": len(fates),
        "imported": imported,
        "excused": fates.count("X"),
        "sent": sent,
        "late": fates.count("L"),
        "absent": fates.count("A"),
        "satisfactory": passed,
        "unsatisfactory": failed,
        "not_evaluable": 0,
        "participation": sent / (sent + fates.count("A")) if sent else None,
        "pass_rate": passed / (passed + failed) if passed else None,
    }


def test_the_review_agrees_with_a_count_by_hand(year):
    world = year.world
    review = api(year.site, world.coordinator).get("/api/v1/reviews/2025").json
    published = ["Winter", "1", "2", "3"]
    by_hand = {"slides": counted_by_hand(published), "year_before": counted_by_hand(["Old"])}
    assert review["markers"] == [{"marker": "ER", **by_hand}]
    by_round = {one["round"]: one["markers"].get("ER") for one in review["rounds"]}
    assert by_round == {name: counted_by_hand([name]) for name in published} | {"4": None, "5": None}
    assert not review["is_finished"]
    assert review["days_to_publish"] == {"median": 10, "longest": 30}  # of 10, 2 and 30
    assert [(one["round"], one["verdicts_changed"]) for one in review["amendments"]] == [("1", 1)]
    outcomes = {"filed": 3, "upheld": 1, "rejected": 1, "outcome_hidden": 0, "undecided": 1}
    assert review["appeals"] == outcomes | {"days_to_decide": {"median": 7, "longest": 10}}
    raised = [one for one in world.all(Alert) if one.raised_at.year == 2025 and not one.merged_into_id]
    (alerts,) = review["alerts"]
    assert (alerts["raised"], alerts["open"]) == (len(raised), sum(not one.closed_at for one in raised))
    er = {"marker": "ER", "labs": 2, "tested": 100 + 110 + 777, "positive": 85 + 85 + 640}
    assert review["counts"] == {"labs": 2, "markers": [er]}
    effects = {"borne_out": 1, "not_borne_out": 1, "not_yet_known": 0, "no_change": 0}
    assert review["corrective_actions"] == {
        **{"opened": 3, "requested": 0, "open": 1, "overdue": 1, "signed": 1, "accepted": 1, "closed": 0},
        "open_from_earlier_years": 0,
        "causes": [{"cause": "retrieval", "signed_off": 2, **effects}],
    }

    from_a_lab = api(year.site, world.insider).get("/api/v1/reviews/2025").json
    hidden = dict.fromkeys(("alerts", "counts", "corrective_actions"))
    not_amended_since = review["appeals"] | {"rejected": 0, "outcome_hidden": 1}
    assert from_a_lab == review | hidden | {"appeals": not_amended_since}


def test_the_review_reads_the_same_as_a_page_a_pdf_and_a_file(year):
    staff = year.site.client(year.world.coordinator)
    page = staff.get("/staff/reviews", follow_redirects=True)
    for text in (words(page), pdf_text(staff.get("/staff/reviews/2025.pdf").data)):
        assert "Yearly review 2025" in text
        assert "Labs sent 15 of 17 slides expected (88.2%), apart from imported rounds" in text
        assert "81.2% (13 of 16) 66.7% (4 of 6)" in text
        assert "A round of 2025 is not yet published" in text
    assert staff.get("/staff/reviews/2025.json").json["appeals"]["filed"] == 3
    assert "Still open from earlier years: 1." in words(staff.get("/staff/reviews/2026"))
    assert [staff.get(f"/staff/reviews/{when}").status_code for when in (0, 2027, 10**30)] == [404] * 3


def test_a_pack_holds_the_labs_year_as_it_was_issued(year):
    world = year.world
    files = pack_of(year, "002")
    amended = report_of(world, year.first, "002")
    assert amended.publication.number == 2
    assert files["reports/SW-0002-round-1-report.pdf"] == amended.pdf
    assert files["certificates/SW-0002-round-1-certificate.pdf"] == amended.certificate
    assert sum(name.startswith("reports/") for name in files) == 3
    assert {name: content.decode() for name, content in files.items() if name.startswith("corrective")} == {
        "corrective-actions/1/1-CON.txt": AWKWARD_NAMES[0],
        "corrective-actions/1/2-Färbung-Kontrolle.pdf": AWKWARD_NAMES[1],
        "corrective-actions/1/3-färbung-kontrolle.pdf": AWKWARD_NAMES[2],
    }
    assert {
        row["round"]: (row["verdict"], row["first_verdict"], row["imported"])
        for row in rows(files["verdicts.csv"])
    } == {
        "Winter": ("satisfactory", "", "True"),
        "1": ("satisfactory", "unsatisfactory", "False"),
        "2": ("no verdict", "", "False"),
        "3": ("satisfactory", "", "False"),
    }
    counts = [(row["period"], row["tested"], row["version"]) for row in rows(files["counts.csv"])]
    assert counts == [("2025-Q1", "100", "1"), ("2025-Q2", "110", "2")]

    listed = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS.txt").decode().splitlines())
    assert listed == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    summary = pdf_text(files["summary.pdf"])
    assert [name for name, checksum in listed.items() if checksum not in summary] == ["summary.pdf"]
    for said in (
        "Synthetic hospital 002",
        "Amended from unsatisfactory. Appealed on 11 Jan 2025, and upheld on 15 Jan 2025.",
        "Cancelled by the program",
        "Not yet published, and so without a result here: round 5.",
        "170 of 210 patients",
        "Pale stain at 002",
        "Signed on paper by the lab's director",
        "Borne out",
    ):
        assert said in summary
    for of_another in ("Lab 003", "at 003", "777", "lert"):
        assert of_another not in re.sub("[0-9a-f]{64}", "", summary)

    by_staff = api(year.site, world.coordinator).get(f"/api/v1/labs/{world.lab_ids['002']}/packs/2025.zip")
    assert zipfile.ZipFile(io.BytesIO(by_staff.data)).read("summary.pdf") == files["summary.pdf"]


def test_a_pack_says_plainly_what_went_wrong_and_what_is_unfinished(year):
    notes = {"004": "Excused by the program.", "005": "Sent late.", "006": "Absent: nothing from the lab"}
    for code, note in notes.items():
        assert note in pdf_text(pack_of(year, code)["summary.pdf"])
    under_way = pdf_text(pack_of(year, "006", 2026)["summary.pdf"])
    assert "This year is unfinished. The pack covers 1 January to 1 Feb 2026." in under_way
    assert "1 corrective action: 1 overdue." in under_way
    before = pack_of(year, "002", 2024)
    assert [row["round"] for row in rows(before["verdicts.csv"])] == ["Old"]
    assert "Opened since, and in later packs: 1." in pdf_text(before["summary.pdf"])

    lab = year.site.client(year.world.labs["002"])
    assert "2025 Unfinished 4 published rounds 2 periods with counts 1 corrective action" in words(
        lab.get("/lab/packs")
    )
    assert lab.get("/lab/packs/2027.zip").status_code == 404
    address = f"/api/v1/labs/{year.world.lab_ids['001']}/packs/2025.zip"
    assert api(year.site, year.world.insider).get(address).status_code == 403


def test_a_name_keeps_the_marks_that_write_its_vowels():
    assert pack.safe_name("वैधता रिपोर्ट/1") == "वैधता-रिपोर्ट-1"


def test_a_pack_names_what_it_has_no_room_for(year, monkeypatch):
    monkeypatch.setattr(pack, "MOST_ATTACHED_BYTES", len(AWKWARD_NAMES[0]))
    files = pack_of(year, "002")
    assert [name for name in files if name.startswith("corrective")] == ["corrective-actions/1/1-CON.txt"]
    assert "2-Färbung" in pdf_text(files["summary.pdf"]).partition("no room for these attachments")[2]


def test_one_lab_cannot_take_every_thread_or_fill_the_disk(year, monkeypatch):
    world = year.world
    lab_id = world.lab_ids["001"]
    lab = year.site.client(world.labs["001"])
    with pack_turns.turn(lab_id), pack_turns.turn(lab_id):
        assert lab.get("/lab/packs/2026.zip").status_code == 409
        assert pack_of(year, "004", 2026)
        with pack_turns.turn(0), pack_turns.turn(0), pytest.raises(Conflict, match="Other packs"):
            pack_turns.turn(world.lab_ids["004"]).__enter__()

    monkeypatch.setattr(pack_turns, "MOST_UNSENT_BYTES", 0)
    with lab.get("/lab/packs/2026.zip") as unread:
        assert (unread.status_code, lab.get("/lab/packs/2026.zip").status_code) == (200, 409)
    assert pack_of(year, "001", 2026)
