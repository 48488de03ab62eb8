"""What a lab should do about one marker's result, most pressing first."""

from collections import Counter
from collections.abc import Iterator

from monitor.analysis.grading.verdicts import NOT_EVALUABLE, NOT_SUBMITTED, UNSATISFACTORY, falls_short
from monitor.analysis.rules.flags import OVER_STAINING, PERSISTENT, UNDER_STAINING
from monitor.reports.publication.findings import Findings
from monitor.wording import counted

CLERICAL = ("grid", "swap")
STAINING = {
    "under": "Look for under-staining. Check a weakly positive control, the antigen retrieval, and the "
    "antibody's dilution, lot and expiry.",
    "over": "Look for over-staining. Check a negative control for background, and the antibody's dilution, "
    "the retrieval time and the detection system.",
}
DIRECTIONS = {UNDER_STAINING: "under", OVER_STAINING: "over"}


def next_steps(findings: Findings) -> Iterator[str]:
    """`findings` are those of one marker."""
    [result] = findings["verdicts"]
    wrong = [core for core in findings["cores"] if core["outcome"] == "wrong"]
    short = any(falls_short(row["concordance"], 1, result["pass_mark"]) for row in findings["statistics"])
    yield from (lead["message"] for lead in findings["leads"])
    if result["verdict"] == NOT_SUBMITTED:
        yield "Record why you have no results in this round, and ask the program how to make it up."
    elif result["verdict"] == UNSATISFACTORY or findings["flags"] or (result["educational"] and short):
        yield from _investigation(findings)
    elif result["verdict"] == NOT_EVALUABLE:
        yield "Ask the program whether another slide or another assessment can stand in for this one."
    elif findings["leads"]:
        yield "Look into this, though it does not affect your verdict."
    elif wrong:
        yield "No corrective action is needed. Look again at what you got wrong, on your own slide."
    else:
        yield "Nothing needs doing."


def _investigation(findings: Findings) -> Iterator[str]:
    [result] = findings["verdicts"]
    kinds = [flag["kind"] for flag in findings["flags"]]
    wrong = [core for core in findings["cores"] if core["outcome"] == "wrong"]
    if not any(lead["cause"] in CLERICAL for lead in findings["leads"]):
        stained = Counter(core["direction"] for core in wrong if core["cause"] != "reading")
        flagged = [DIRECTIONS[kind] for kind in kinds if kind in DIRECTIONS]
        common = [direction for direction, count in stained.most_common() if 3 * count >= stained.total()]
        yield from (STAINING[direction] for direction in dict.fromkeys(flagged or common))
    if misread := sum(core["cause"] == "reading" for core in wrong):
        yield f"Go over the {counted(misread, 'misread core')} with a second reader. The stain was sound."
    if PERSISTENT in kinds:
        yield "Trouble has recurred over several rounds: consider validating the assay again."
    if result["verdict"] == UNSATISFACTORY:
        yield (
            "Record the cause and your corrective action, and have your medical director decide whether "
            "patients' results from this period need review."
        )
    elif kinds:
        yield "Record what you find. A flag is an early warning, and does not change a verdict."
