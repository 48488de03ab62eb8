"""Synthetic rounds, and the trend analyses run on them."""

from dataclasses import replace

import numpy as np

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.simulate import Scheme, simulate_challenges
from monitor.analysis.thresholds import Thresholds
from monitor.intake.markers import Marker


def er_rounds(*faults, seed=0, **scheme):
    return simulate_challenges(
        Scheme(**{"labs": 30, "rounds": 8, "markers": ("ER",)} | scheme), faults, seed
    )["ER"]


def calls_only(challenges):
    return [replace(challenge, percent=None) for challenge in challenges]


def without(challenge, *labs):
    kept = [lab not in labs for lab in challenge.labs]
    percent = None if challenge.percent is None else challenge.percent[:, kept]
    remaining = tuple(lab for lab in challenge.labs if lab not in labs)
    return replace(challenge, labs=remaining, level=challenge.level[:, kept], percent=percent)


def challenge_of(level, reference=None, name="1", **fields):
    """Cores x labs, as 1, 0, -1 (uninterpretable) or -2 (blank). Labs are L0, L1 and so on."""
    level = np.array(level, dtype=np.int8)
    cores = fields.pop("cores", tuple(str(core + 1) for core in range(len(level))))
    return ChallengeCalls(
        name,
        fields.pop("marker", Marker(name="ER")),
        fields.pop("thresholds", Thresholds()),
        tuple(f"L{lab}" for lab in range(level.shape[1])),
        cores,
        fields.pop("cases", tuple(f"{name}/{core}" for core in cores)),
        level,
        reference=None if reference is None else np.array(reference, dtype=np.int8),
        **fields,
    )


def trends(challenges, others=()):
    """Every table, with the flags of the rules that look across rounds or labs."""
    tables = analyze_marker(challenges, others=others).tables
    return tables | {"flags": tables["flags"].query("rule in ('drift', 'protocol')").reset_index(drop=True)}


def drift_flags(tables, lab):
    """Round number -> kind."""
    own = tables["flags"].query("rule == 'drift' and lab == @lab")
    return dict(zip(own["round"].astype(int), own["kind"], strict=True))
