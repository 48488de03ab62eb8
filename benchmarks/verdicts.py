"""How often sound labs are failed or accused, and faulty ones pass or are missed, in synthetic programs.

Run: python -m benchmarks.verdicts [--programs N] [WORD...]

The worlds are chosen to break the method's assumptions: heavy tails, words beside amounts, several cores to
a case, cores that run out, few labs, and two faults at once. Nothing here comes from a patient or a lab.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit
from tabulate import tabulate

import stainwatch

ROUNDS = 5
CASES = 40
FIRST_FAULTY_ROUND = 3

# Cores x labs of entries, from each core's hidden level and each lab's view of it.
Reader = Callable[[np.ndarray], np.ndarray]


def percentages(seen: np.ndarray) -> np.ndarray:
    values = 100 * expit(seen)
    rounded = np.where(values < 10, values.round(), 5 * (values / 5).round())
    return np.char.add(np.where(values < 1, 0, rounded).astype(int).astype(str), "%").astype(object)


def words(seen: np.ndarray) -> np.ndarray:
    return np.where(expit(seen) < 0.01, "negative", "positive").astype(object)


def mostly_words(seen: np.ndarray) -> np.ndarray:
    return np.where(np.arange(seen.shape[1]) % 5 == 0, percentages(seen), words(seen))


def named(*names: str, cuts: tuple[float, ...]) -> Reader:
    return lambda seen: np.array(names, object)[np.digitize(seen, cuts)]


@dataclass(frozen=True)
class Stain:
    marker: str
    levels: tuple[float, ...]  # typical cores, repeated along the slide
    noise: float  # the SD of one core's reading; labs' lasting differences are half of it
    read: Reader


ER_LEVELS = (-8, -8, -3, -2.5, -1, 0, 1, 1.5, 2, 3)
ER = Stain("ER", ER_LEVELS, 0.5, percentages)
ER_WORDS = Stain("ER", ER_LEVELS, 0.5, words)
HER2 = Stain(
    "HER2", (0, 0, 0, 1, 1, 1, 2, 2, 3.4, 3.4), 0.33, named("0", "1+", "2+", "3+", cuts=(0.5, 1.5, 2.6))
)
KI67 = Stain("Ki-67", (-3, -2.6, -2.2, -1.9, -1.6, -1.3, -1, -0.6, -0.2, 0.4), 0.35, percentages)
PD_L1 = Stain("PD-L1", (-8, -8, -8, -3, -2.2, -1.4, -0.8, 0.8, 1.5, 2.5), 0.45, percentages)
MLH1 = Stain("MLH1", (-2.2, -1.6, -1.6, 2, 2, 2, 3, 3, 3, 3), 0.5, named("lost", "retained", cuts=(0,)))


@dataclass(frozen=True)
class World:
    name: str
    stain: Stain
    shift: float = 0  # of the faulty labs' stain
    faulty: int = 0
    labs: int = 30
    staff: bool = False
    tails: float = 30  # degrees of freedom of the noise
    cores_per_case: int = 1
    lost: float = 0.03
    run_out: int = 0  # cores that end above the deepest fifth of the sections
    dead: int = 0  # further faulty labs, whose stain fails altogether


WORLDS = [
    World("ER, 2 of 30 weaken", ER, -2.5, 2),
    World("ER, 1 of 6 weakens", ER, -2.5, 1, labs=6),
    World("ER, 9 of 30 weaken, words only", ER_WORDS, -2.5, 9),
    World("ER, 2 of 30 weaken, few give amounts", Stain("ER", ER_LEVELS, 0.5, mostly_words), -2.5, 2),
    World("ER, 6 weaken and 2 are dead", ER, -2.5, 6, dead=2),
    World("ER, 26 of 30 weaken, staff reference", ER, -2.5, 26, staff=True),
    World("ER, 18 of 30 weaken", ER, -2.5, 18),
    World("ER, 9 of 30 weaken a little", ER, -1.2, 9),
    World("ER, heavy tails", ER, -2.5, 2, tails=3),
    World("ER, two cores to a case", ER, -2.5, 2, cores_per_case=2),
    World("ER, a fifth of the calls lost", ER, -2.5, 2, lost=0.2),
    World("ER, 10 cores run out", ER, -2.5, 2, run_out=10),
    World("HER2, 2 of 30 a grade low", HER2, -1, 2),
    World("HER2, 9 of 30 a grade low", HER2, -1, 9),
    World("HER2, heavy tails", HER2, -1, 2, tails=4),
    World("Ki-67, 2 of 30 at a third", KI67, -1.3, 2),
    World("Ki-67, 1 of 8 at a third", KI67, -1.3, 1, labs=8),
    World("PD-L1, 2 of 30 weaken", PD_L1, -2, 2),
    World("MLH1, 3 of 30 hide the loss", MLH1, 2, 3),
]


def draw_round(
    rng: np.random.Generator, world: World, habits: np.ndarray, number: int
) -> tuple[pd.DataFrame, dict]:
    stain = world.stain
    cases = np.resize(stain.levels, CASES // world.cores_per_case)
    levels = np.repeat(cases + rng.normal(0, stain.noise / 2, len(cases)), world.cores_per_case)
    shifts = habits + rng.normal(0, stain.noise / 5, world.labs)
    if number >= FIRST_FAULTY_ROUND:
        shifts[: world.faulty] += world.shift
        shifts[world.faulty : world.faulty + world.dead] -= 20
    entries = stain.read(
        levels[:, None] + shifts + stain.noise * rng.standard_t(world.tails, (CASES, world.labs))
    )

    entries[rng.random(entries.shape) < world.lost] = "uninterpretable"
    sections = rng.permutation(world.labs)
    entries[np.ix_(rng.choice(CASES, world.run_out, replace=False), sections >= 0.8 * world.labs)] = (
        "no tumour"
    )
    codes = [f"L{lab}" for lab in range(world.labs)]
    sheet = pd.DataFrame(entries, columns=codes)
    if world.staff:
        sheet["REFERENCE"] = stain.read(levels[:, None])[:, 0]
    sheet["core"] = [f"c{core}" for core in range(CASES)]
    sheet["case"] = [f"T{number}x{core // world.cores_per_case}" for core in range(CASES)]
    table = sheet.melt(["core", "case"], var_name="lab", value_name="result")
    setup = {
        "round": number,
        "marker": stain.marker,
        "sections": dict(zip(codes, (sections + 1).tolist(), strict=True)),
    }
    return table.assign(round=number, marker=stain.marker), setup


def measure(world: World, programs: int) -> list[str]:
    rng = np.random.default_rng(0)
    outcomes = defaultdict(list)
    for _ in range(programs):
        habits = rng.normal(0, world.stain.noise / 2, world.labs)
        tables, setups = zip(*(draw_round(rng, world, habits, n) for n in range(1, ROUNDS + 1)), strict=True)
        found = stainwatch.analyze(pd.concat(tables), {"rounds": setups}).to_dict()
        named_in = defaultdict(set)
        for concern in found["concerns"]:
            for lab in concern["labs"] or [concern["lab"]] if concern["level"] == "act" else []:
                named_in[concern["round"], lab].add(concern["kind"])
        for row in found["verdicts"]:
            kinds = named_in[row["round"], row["lab"]]
            if int(row["round"]) >= FIRST_FAULTY_ROUND and int(row["lab"][1:]) < world.faulty + world.dead:
                outcomes["passed"].append(row["verdict"] == "satisfactory")
                outcomes["missed"].append(not kinds)
            else:
                outcomes["failed"].append(row["verdict"] == "unsatisfactory")
                outcomes["unjudged"].append(row["verdict"] == "not evaluable")
                outcomes["accused"].append(bool(kinds - {"labs_split"}))
    names = ("failed", "unjudged", "accused", "passed", "missed")
    return [world.name, *(f"{np.mean(outcomes[name]):.1%}" for name in names)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=20)
    parser.add_argument("words", nargs="*", help="choose worlds by name")
    options = parser.parse_args()
    chosen = [world for world in WORLDS if all(word in world.name for word in options.words)]
    headers = ["World", "Sound: failed", "No verdict", "Accused", "Faulty: passed", "Missed"]
    print(tabulate([measure(world, options.programs) for world in chosen], headers, "github"))


if __name__ == "__main__":
    main()
