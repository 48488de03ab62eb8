"""How often each likely cause is named when it is true, and when it is not, in synthetic programs.

python -m benchmarks.causes [--programs 40]
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tabulate import tabulate

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from monitor.analysis.stored import MarkerAnalysis

SCHEME = Scheme(labs=72, rounds=10, cores=45, lost=0.16)
ONSET = 7
LABS = SCHEME.lab_codes
CAUSES = {
    "Grid rotated": ("grid", Fault("rotated", LABS[0:1], ONSET)),
    "Grid mirrored": ("grid", Fault("mirrored", LABS[1:2], ONSET)),
    "Grid shifted by one": ("grid", Fault("shifted", LABS[2:3], ONSET)),
    "ER and PR swapped": ("swap", Fault("swapped", LABS[3:4], ONSET)),
    "A further 40% of cores lost": ("uninterpretable", Fault("uninterpretable", LABS[4:5], ONSET)),
    "New lot at the onset": ("protocol_change", Fault("under", LABS[5:6], ONSET, change="lot")),
}
UNEXPLAINED = [
    Fault("under", LABS[6:7], ONSET),
    Fault("over", LABS[7:8], ONSET),
    Fault("balanced", LABS[8:9], ONSET),
]
GROUPS = {
    "Lot of 8 labs, shift 1.5": Fault("under", LABS[:8], ONSET, change="lot"),
    "Lot of 5 labs, shift 1.5": Fault("under", LABS[:5], ONSET, change="lot"),
    "Clone of 15 labs, shift 1": Fault("over", LABS[:15], ONSET, size=1, change="clone"),
    "Lot of 55 labs, shift 1": Fault("under", LABS[:55], ONSET, size=1, change="lot"),
}

Shares = dict[str, list[float]]


def analyse(faults: Sequence[Fault], seed: int) -> MarkerAnalysis:
    challenges = simulate_challenges(SCHEME, faults, seed)
    return analyze_marker(challenges["ER"], others=challenges["PR"])


def healthy(seed: int, shares: Shares) -> None:
    analysis, lab_rounds = analyse([], seed), SCHEME.labs * SCHEME.rounds
    flags, leads = analysis.flags, analysis.tables["leads"]
    for cause in dict.fromkeys(cause for cause, _ in CAUSES.values()):
        offered = leads[leads["cause"] == cause].drop_duplicates(["round", "lab"])
        shares[f"Healthy lab-rounds with the cause {cause}"].append(len(offered) / lab_rounds)
    acted_on = analysis.concerns.query("level == 'act'").dropna(subset="lab")
    shares["Healthy lab-rounds with a concern to act on"].append(len(acted_on) / lab_rounds)
    grouped = flags.loc[flags["rule"] == "protocol", "round"].nunique()
    shares["Healthy rounds with a protocol flag"].append(grouped / SCHEME.rounds)


def faulty_labs(seed: int, shares: Shares) -> None:
    analysis = analyse([*(fault for _, fault in CAUSES.values()), *UNEXPLAINED], seed)
    leads = analysis.tables["leads"]
    leads, rounds = leads[leads["round"].astype(int) >= ONSET], SCHEME.rounds - ONSET + 1
    for name, (cause, fault) in CAUSES.items():
        own = leads[(leads["lab"] == fault.labs[0]) & (leads["cause"] == cause)]
        if fault.change:
            own = own[own["message"].str.contains("to ER-X")]
        shares[f"Hit, per faulty round: {name}"].append(own["round"].nunique() / rounds)
    wrong = leads[leads["lab"].isin([fault.labs[0] for fault in UNEXPLAINED])].drop_duplicates(
        ["round", "lab", "cause"]
    )
    for cause in dict.fromkeys(cause for cause, _ in CAUSES.values()):
        share = (wrong["cause"] == cause).sum() / (rounds * len(UNEXPLAINED))
        shares[f"Rounds of labs faulty for another reason with the cause {cause}"].append(share)
    grouped = analysis.flags[
        (analysis.flags["rule"] == "protocol") & (analysis.flags["round"].astype(int) >= ONSET)
    ]
    shares["Rounds with nine unrelated faulty labs and a protocol flag"].append(
        grouped["round"].nunique() / rounds
    )


def faulty_groups(seed: int, shares: Shares) -> None:
    for name, fault in GROUPS.items():
        flags = analyse([fault], seed).flags
        caught = flags.loc[flags["group"] == f"{fault.change} ER-X1", "round"].astype(int)
        shares[f"{name}: flagged in its first round"].append((caught == ONSET).any())
        shares[f"{name}: flagged within three"].append((caught < ONSET + 3).any())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=40)
    programs = parser.parse_args().programs
    shares: Shares = defaultdict(list)
    for measure in (healthy, faulty_labs, faulty_groups):
        for seed in range(programs):
            measure(seed, shares)
    print(
        tabulate(
            [[name, f"{np.mean(values):.2%}"] for name, values in shares.items()], ["Simulated", "Share"]
        )
    )


if __name__ == "__main__":
    main()
