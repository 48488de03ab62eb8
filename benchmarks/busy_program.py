"""A synthetic program of the usual size with something to show on every page."""

import datetime as dt
from dataclasses import replace

from benchmarks.installation import Installation
from benchmarks.participants import COORDINATOR, USUAL, Program
from benchmarks.program_world import PANEL_MARKER, ProgramWorld
from monitor.analysis.simulate import Scheme
from monitor.analysis.thresholds import Thresholds
from monitor.program.accounts import addresses, first_run, people
from monitor.program.core.access import Actor
from monitor.program.corrective import attachments, requests
from monitor.program.imports import imports
from monitor.program.publishing import appeals
from monitor.program.rounds import protocol_lists, rounds, slides
from monitor.program.tables.alerts import Alert
from monitor.program.tables.base import now
from monitor.program.tables.cohorts import Cohort, CohortReport
from monitor.program.tables.imports import Import
from monitor.program.tables.people import Role, User
from monitor.program.tables.publications import Report
from monitor.program.tables.rounds import Challenge, Core, Slide
from monitor.program.tables.scans import ScanState
from monitor.program.tables.submissions import Submission
from monitor.sheets.source import Upload
from stainwatch.demo import cohorts, marker_panels, prognosis
from tests.support import panels
from tests.support.publishing import publish
from tests.support.rates import period_ago
from tests.support.scans import add_scan

SCHEME = replace(USUAL, cores=45)
LAB = "067"  # it over-stains ER in the published round


class BusyProgram(ProgramWorld):
    """The last three rounds are published, closed and open, and a draft follows. No server runs.

    A panel is marking another round, whose slides are scanned, and every lab has counted its patients.
    """

    def __init__(self, site: Installation, scheme: Scheme = SCHEME) -> None:
        program = Program(site, scheme, live=3)
        super().__init__(program)
        self.lab = Actor.of(self.one(User, email=f"{LAB}@example.org"))
        self.session_key = self.one(User, email=f"{COORDINATOR}@example.org").session_key
        published = self._closed_round(program)
        self.publication = publish(self, published)
        self._follow_up(published)
        self.round_ids = [1, published, self._closed_round(program), self._open_round(program)]
        self.round_ids.append(self._draft(self.round_ids[-1]))
        self.panel_round_id = self._marked_round()
        self.add_counts()
        self._add_addresses()
        self.settle()
        for projects in (prognosis, cohorts, marker_panels):
            projects.seed(self.service, self.coordinator)
        self.do(
            imports.upload, self.coordinator, [Upload("past_rounds.csv", program.past_rounds.read_bytes())]
        )
        self.settle()

    def _open_round(self, program: Program) -> int:
        round_id = program.open_round(filled=True)[0].round_id
        with self.write() as tx:
            for slide in slides.of_round(tx, round_id):
                back = slides.Shipping(slide.section, slide.dispatched_on, now().date())
                slides.record_shipping(tx, self.coordinator, slide.id, back)
        return round_id

    def _closed_round(self, program: Program) -> int:
        round_id = self._open_round(program)
        self.do(rounds.close_round, self.coordinator, round_id)
        return round_id

    def _draft(self, source_id: int) -> int:
        terms = rounds.Terms(
            "Next", [one.marker_id for one in self.all(Challenge, round_id=source_id)], Thresholds()
        )
        with self.write() as tx:
            draft = rounds.create(tx, self.coordinator, terms, rounds.Schedule(now() + dt.timedelta(days=90)))
            rounds.copy_setup(tx, self.coordinator, source_id, draft, with_array=True)
        return draft.id

    def _marked_round(self) -> int:
        """One lab's marks are in dispute."""
        round_id = self.open_panel_round()
        panels.give_marks(self, round_id, dict.fromkeys(self.lab_ids, (4, 4)) | {LAB: (4, 2)}, PANEL_MARKER)
        self.scan = add_scan(self, round_id, None, state=ScanState.CONFIRMED, marker=PANEL_MARKER)
        for code in self.lab_ids:
            add_scan(self, round_id, code, marker=PANEL_MARKER)
        return round_id

    def _add_addresses(self) -> None:
        with self.write() as tx:
            for code, lab_id in self.lab_ids.items():
                address = addresses.PostalAddress("Histology", (f"{code} Example Road", "Sampleton"))
                addresses.change(tx, self.coordinator, lab_id, address)

    def _follow_up(self, published: int) -> None:
        self.alert = self.one(Alert, lab_id=self.lab.lab_id, marker_id=1)
        self.do(requests.ask, self.coordinator, self.alert.id, "Please check your ER protocol.")
        self.do(attachments.add, self.lab, 1, Upload("run.txt", b"A synthetic run sheet."))
        detection = protocol_lists.ListId("detection")
        self.listed_name = self.do(protocol_lists.add, self.coordinator, detection, "Synthetic kit")
        self.appeal = self.do(appeals.file, self.lab, self.slide_id(published, LAB), "Core A1 was folded.")
        invited = self.do(
            people.invite,
            self.coordinator,
            people.Person("new@example.org", "New", Role.LAB, self.lab.lab_id),
        )
        self.links = [invited.link, self.do(first_run.setup_link)]

    def add_administrator(self) -> Actor:
        return self.add_user("administrator", Role.ADMINISTRATOR)

    def arguments(self, route: str) -> dict[str, list[object]]:
        """What can stand for each part of this route's address."""
        challenges = [self.challenge(round_id) for round_id in self.round_ids]
        challenges.append(self.challenge(self.panel_round_id, PANEL_MARKER))
        own = [self.one(Slide, challenge_id=one.id, lab_id=self.lab.lab_id) for one in challenges]
        reports = self.all(Report, lab_id=self.lab.lab_id) + self.all(Report, lab_id=None)
        rows = {
            "alert_id": [self.alert, *self.all(Alert, lab_id=None)[:1]],
            "appeal_id": [self.appeal],
            "challenge_id": challenges,
            "cohort_id": self.all(Cohort),
            "core_id": [core for one in challenges for core in self.all(Core, challenge_id=one.id)[:1]],
            "import_id": self.all(Import),
            "name_id": [self.listed_name],
            "publication_id": [self.publication],
            "report_id": self.all(CohortReport) if "cohort" in route else reports,
            "scan_id": [self.scan],
            "slide_id": own,
            "submission_id": [one for slide in own for one in self.all(Submission, slide_id=slide.id)],
            "user_id": [self.lab],
        }
        return {name: [row.id for row in found] for name, found in rows.items()} | {
            "blind_code": [slide.blind_code for slide in own],
            "filename": ["site.css"],
            "kind_name": ["calibration", "platforms", "prognosis", "selection"],
            "lab_id": [self.lab.lab_id],
            "label": [period_ago(2).label],
            **dict.fromkeys(("key", "picture_key"), (self.scan.pictures[0].key,)),
            "round_id": [*self.round_ids, self.panel_round_id],
            "year": [now().year - 1, now().year],
            "token": [link.rpartition("/")[2] for link in self.links],
            **{name: [1] for name in ("audit_id", "file_number", "marker_id", "number", "version_id")},
        }
