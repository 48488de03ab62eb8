"""Small challenges written by hand, and arbitrary ones for property tests."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.stored import MarkerAnalysis
from monitor.analysis.thresholds import Thresholds
from monitor.intake.presets import PRESETS

ER, HER2 = PRESETS["ER"], PRESETS["HER2"]
TRUTH = np.array([1] * 24 + [0] * 16, dtype=np.int8)
POSITIVES, NEGATIVES = range(24), range(24, 40)


def calls(wrong=(), lost=(), blank=(), truth=TRUTH):
    """One lab's levels: right, except on the cores named."""
    level = truth.copy()
    level[list(wrong)] = 1 - level[list(wrong)]
    level[list(lost)] = -1
    level[list(blank)] = -2
    return level


def challenge(round="1", sound=4, truth=TRUTH, marker=ER, thresholds=None, labs=None, **fields):
    """The labs given, then `sound` labs that agree with the truth, which is also the staff's reference."""
    columns = {**(labs or {}), **{f"S{number}": truth for number in range(sound)}}
    cores = tuple(f"c{number}" for number in range(len(truth)))
    fields = {"reference": truth, "cases": tuple(f"{round}-{core}" for core in cores), **fields}
    level = np.array(list(columns.values()), dtype=np.int8).reshape(len(columns), len(truth)).T
    return ChallengeCalls(
        round, marker, thresholds or Thresholds(), tuple(columns), cores, level=level, **fields
    )


def row(table, **keys):
    [found] = table[(table[list(keys)] == pd.Series(keys)).all(axis=1)].to_dict("records")
    return found


def fired(analysis, lab, *rules):
    """A lab's (round, rule, kind) under the rules of a single round, or under those named."""
    flags = analysis.flags
    chosen = flags[
        (flags["lab"] == lab) & flags["rule"].isin(rules or ("gee", "concordance", "central_read"))
    ]
    return list(zip(chosen["round"], chosen["rule"], chosen["kind"], strict=True))


def read_back(analysis):
    """As a refit in another process gets it."""
    return MarkerAnalysis.from_bytes(analysis.to_bytes()).with_state(analysis.state_to_bytes())


def assert_same_analysis(one, other):
    assert list(one.tables) == list(other.tables)
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, other.tables[name], rtol=1e-9, atol=1e-9, obj=name)


def arbitrary_challenge(rng, name, marker):
    """Anything from no labs at all to a few labs guessing, with every kind of staff intervention."""
    cores, labs, levels = rng.integers(1, 16), rng.integers(0, 8), len(marker.cutoffs) + 1
    truth = rng.integers(0, levels, cores).astype(np.int8)

    def read(*shape):
        right = np.broadcast_to(truth.reshape(-1, *[1] * len(shape)), (cores, *shape))
        noisy = rng.random(right.shape) < rng.choice([0, 0.1, 0.4, 1], shape)
        return np.where(noisy, rng.integers(-2, levels, right.shape), right).astype(np.int8)

    def sometimes(value, otherwise):
        return value if rng.random() < 0.3 else otherwise

    names = [f"{number:03d}" for number in sorted(rng.choice(9, labs, replace=False))]
    level = read(labs)
    return ChallengeCalls(
        round=name,
        marker=marker,
        thresholds=Thresholds(
            educational=sometimes(rng.random() < 0.5, False), reference_labs=sometimes(("001",), ())
        ),
        labs=tuple(names),
        cores=tuple(f"c{number}" for number in range(cores)),
        cases=tuple(f"case {number}" for number in rng.integers(0, 30, cores)),
        level=level,
        reference=sometimes(None, read()),
        central=sometimes(read(labs), None) if labs else None,
        voided=sometimes(frozenset({"c0"}), frozenset()),
        overrides=sometimes({f"c{cores - 1}": int(rng.integers(-1, levels))}, {}),
        absent=sometimes(("away",), ()),
        issued=sometimes(dict.fromkeys(names[:1], "unsatisfactory"), {}),
    )


@st.composite
def programs(draw):
    """One marker's rounds, and the generator that drew them."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    marker = draw(st.sampled_from([ER, ER, HER2]))
    return [arbitrary_challenge(rng, str(number + 1), marker) for number in range(rng.integers(1, 6))], rng
