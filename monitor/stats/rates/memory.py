"""What is carried from one month to the next about each lab."""

import numpy as np

from monitor.stats.arrays import Floats
from monitor.stats.rates.reports import Reports
from monitor.stats.rates.states import LEANS, STATES, STEP, shifted

FADING = 36.0  # months over which a count's weight in the baseline falls to 1/e
LONGEST_WAIT = 3  # months after which a lab that is overdue is taken to have stopped


class Memory:
    """Each table has a row per lab that has joined."""

    def __init__(self) -> None:
        self.month = 0
        self.last_month = np.zeros(0)  # 0 until its first report is judged
        self.due_month = np.zeros(0)  # in which its next period ends, if that is as long as its last
        self.all_patients = np.zeros(0)
        self.all_months = np.zeros(0)
        self.sound = np.zeros(0)  # the chance of it
        self.typical = np.zeros(0)  # its weight in the baseline
        self.lean = np.zeros(0)  # if it is sound
        self.intercepts = np.zeros(0)  # where the baseline's next fit starts
        self.allowance = np.zeros(0)  # for a hidden mix
        # The next two are kept under the usual share of tilts, whatever the program's.
        self.evidence = np.zeros((0, STATES, len(LEANS)))
        self.by_state = np.zeros((0, STATES))
        self.by_lean = np.zeros((0, len(LEANS)))
        self.lean_prior = np.zeros((0, len(LEANS)))
        # By stratum, and fading: all patients, and those of periods in which the lab seemed sound.
        self.patients = np.zeros((0, 0))
        self.sound_tested = np.zeros((0, 0))
        self.sound_positive = np.zeros((0, 0))

    def advance(self, month: Reports) -> None:
        """Makes room for new labs and strata, and counts the month's patients."""
        now = int(month.last_month[0])
        labs, strata = max(len(self.sound), month.lab.max() + 1), len(month.strata.labels)
        if labs > len(self.sound):
            self._join(labs)
        kept = np.exp((self.month - now) / FADING)
        self.patients, self.sound_tested, self.sound_positive = (
            kept * _grown(table, labs, strata)
            for table in (self.patients, self.sound_tested, self.sound_positive)
        )
        self.patients[month.lab] += month.tested
        self.all_patients[month.lab] += month.tested.sum(axis=1)
        self.all_months[month.lab] += month.months
        self.due_month[month.lab] = now + month.months
        self.month = now

    def awaited(self) -> int:
        """How many labs have yet to report on this month."""
        overdue = self.month - self.due_month
        return int(np.sum((overdue >= 0) & (overdue < LONGEST_WAIT)))

    def _join(self, labs: int) -> None:
        self.sound = np.r_[self.sound, np.ones(labs - len(self.sound))]
        self.typical = np.r_[self.typical, np.ones(labs - len(self.typical))]
        self.last_month = _grown(self.last_month, labs)
        self.due_month = _grown(self.due_month, labs)
        self.all_patients = _grown(self.all_patients, labs)
        self.all_months = _grown(self.all_months, labs)
        self.lean = _grown(self.lean, labs)
        self.intercepts = _grown(self.intercepts, labs)
        self.allowance = _grown(self.allowance, labs)
        self.evidence = _grown(self.evidence, labs, STATES, len(LEANS))
        self.by_state = _grown(self.by_state, labs, STATES)
        self.by_lean = _grown(self.by_lean, labs, len(LEANS))
        self.lean_prior = _grown(self.lean_prior, labs, len(LEANS))

    def recentre(self, steps: int) -> None:
        """For a baseline that has risen by so many steps of the grid."""
        along = np.array([steps])
        self.lean = self.lean - steps * STEP
        self.evidence = shifted(self.evidence, along)
        self.by_lean = shifted(self.by_lean[:, None], along)[:, 0]
        self.lean_prior = shifted(self.lean_prior[:, None], along)[:, 0]


def _grown(table: Floats, *shape: int) -> Floats:
    larger = np.zeros(shape)
    larger[tuple(map(slice, table.shape))] = table
    return larger
