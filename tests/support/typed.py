"""Challenges written as labs would type them, and what the analysis makes of them."""

import numpy as np

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.challenge import ChallengeCalls, call_matrices
from monitor.analysis.grading.spans import stated_ends
from monitor.analysis.grading.verdicts import challenge_verdicts
from monitor.analysis.thresholds import Thresholds
from monitor.intake.calls import read_call

# Ten negative cases, eight weak ones and twenty-two strong ones.
ER_SLIDE = ["0%"] * 10 + ["4%", "8%"] * 4 + ["60%", "90%"] * 11
WEAK, STRONG = range(10, 18), range(18, 40)
HER2_SLIDE = ["0"] * 12 + ["1+"] * 12 + ["2+"] * 10 + ["3+"] * 6


def changed(slide, cores, entry):
    return [entry if core in cores else own for core, own in enumerate(slide)]


def copies(slide, count, prefix="S"):
    return {f"{prefix}{number:02d}": slide for number in range(count)}


def typed(marker, labs, staff=None, round="1", **fields):
    """`labs` gives each lab's entries in the order of the cores, and `staff` the reference's."""

    def matrices(slides):
        calls = [[read_call(entry, marker) for entry in slide] for slide in slides]
        return call_matrices(
            lambda field: np.array([[getattr(c, field.name) for c in own] for own in calls], field.dtype).T
        )

    cores = tuple(f"c{number}" for number in range(len(next(iter(labs.values())))))
    if staff:
        given = {name: None if one is None else one[:, 0] for name, one in matrices([staff]).items()}
        fields |= {"reference": given.pop("level"), "reference_ends": stated_ends(marker, **given)}
    fields = {"cases": tuple(f"{round}-{core}" for core in cores), "thresholds": Thresholds(), **fields}
    return ChallengeCalls(round, marker, labs=tuple(labs), cores=cores, **matrices(labs.values()), **fields)


def verdicts(challenge):
    table = challenge_verdicts(challenge)
    return dict(zip(table["lab"], table["verdict"], strict=True))


def with_verdict(challenge, verdict):
    return sorted(lab for lab, own in verdicts(challenge).items() if own == verdict)


def to_act_on(*challenges):
    """The last round's concerns of level act, by lab or group."""
    concerns = analyze_marker(challenges).state.concerns
    last = [one for one in concerns if one.round == challenges[-1].round and one.level == "act"]
    return {one.lab or one.group: one for one in last}


def noisy_percentages(rng, truth, shift=0.0, scatter=0.4):
    """One reading of positive percentages, with noise on the logit scale. Zeros stay zero."""
    share = np.clip(truth, 0.1, 99) / 100
    seen = 100 / (1 + np.exp(-np.log(share / (1 - share)) - shift - rng.normal(0, scatter, len(share))))
    return [f"{round(value)}%" for value in np.where(np.greater(truth, 0), seen, 0)]
