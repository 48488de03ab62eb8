"""A benchmark's program, with the tests' short cuts for what is not being timed."""

import numpy as np

from benchmarks.participants import Program
from monitor.intake.markers import Marker
from monitor.intake.rates.tallies import Tally
from monitor.program.rates import sending
from monitor.program.rounds import defaults
from monitor.program.tables.people import Role
from tests.support import panels
from tests.support.rates import draw_counts, period_ago
from tests.support.world import World

PANEL_MARKER = "CK7"
MONTHS = 60
PATIENTS = 80  # a month


class ProgramWorld(World):
    def __init__(self, program: Program) -> None:
        service = program.site.service
        self.service, self.read, self.write = service, service.read, service.write
        self.lab_ids, self.coordinator = program.lab_ids, program.staff
        self.assessor = self.add_user("assessor", Role.ASSESSOR)

    def add_counts(self) -> None:
        """Five years of every lab's ER patients, in six strata, except for the last month."""
        rng, periods = np.random.default_rng(0), [period_ago(back) for back in range(2, MONTHS + 1)]
        for code in self.lab_ids:
            history = [Tally(code, "ER", period, draw_counts(rng, PATIENTS)) for period in periods]
            self.do(sending.send, self.coordinator, history, "Synthetic history")

    def open_panel_round(self) -> int:
        """Every lab's slide is back, and none is marked."""
        self.do(defaults.add_marker, self.coordinator, Marker(name=PANEL_MARKER))
        round_id = panels.open_panel_round(self, "Panel", markers=[PANEL_MARKER], reference=None)
        panels.book_in(self, round_id, self.lab_ids)
        return round_id
