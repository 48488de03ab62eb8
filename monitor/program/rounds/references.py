"""Read the staff's reference calls again from the words that they typed."""

from collections.abc import Sequence

import numpy as np

from monitor.analysis.grading.spans import stated_ends
from monitor.errors import InputError
from monitor.intake.calls import Call
from monitor.intake.markers import Marker
from monitor.intake.submission import read_entries
from monitor.program.tables.rounds import Core


def reread(cores: Sequence[Core], marker: Marker) -> dict[str, Call]:
    """By core label, those that can be read. They are read together: among percentages, "1" is 1%."""
    entries = {core.label: core.reference_raw for core in cores if core.reference_raw}
    while entries:
        try:
            return {call.core: call for call in read_entries(entries, marker, list(entries))}
        except InputError as error:
            unreadable = {problem.core for problem in error.problems}
        if unreadable.isdisjoint(entries):  # the trouble is with all of them together
            break
        entries = {label: raw for label, raw in entries.items() if label not in unreadable}
    return {}


def store_amounts(cores: Sequence[Core], marker: Marker) -> None:
    """Kept as they were understood then, so that no later release can read a signed round otherwise."""
    calls = reread(cores, marker)
    for core in cores:
        call = calls.get(core.label)
        ends = None
        if call and call.level == core.reference_level:
            amounts = np.array([[call.percent], [call.score], [call.low], [call.high]], dtype=float)
            ends = stated_ends(marker, *amounts)
        core.reference_low, core.reference_high = (None, None) if ends is None else ends[:, 0].tolist()
