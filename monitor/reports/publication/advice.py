"""What a lab should do about one marker's result, most pressing first."""

from collections import Counter
from collections.abc import Iterator

from monitor.analysis.grading.severity import falls_short
from monitor.analysis.grading.verdicts import Verdict
from monitor.analysis.rules.catalogue import meaning_of
from monitor.analysis.rules.kinds import STAINING, Kind
from monitor.reports.publication.findings import Findings
from monitor.wording import counted

CLERICAL = ("grid", "swap")
DIRECTIONS = {"under": Kind.UNDER_STAINING, "over": Kind.OVER_STAINING}


def next_steps(findings: Findings) -> Iterator[str]:
    """`findings` are those of one marker."""
    [result] = findings["verdicts"]
    wrong = [core for core in findings["cores"] if core["outcome"] == "wrong"]
    short = any(falls_short(row["concordance"], 1, result["pass_mark"]) for row in findings["statistics"])
    yield from (cause["message"] for cause in findings["leads"])
    if result["verdict"] == Verdict.NOT_SUBMITTED:
        yield "Record why you have no results in this round, and ask the program how to make it up."
    elif (
        result["verdict"] == Verdict.UNSATISFACTORY or findings["flags"] or (result["educational"] and short)
    ):
        yield from _investigation(findings)
    elif result["verdict"] == Verdict.NOT_EVALUABLE:
        yield "Ask the program whether another slide or another assessment can stand in for this one."
    elif findings["leads"]:
        yield "Look into this, though it does not affect your verdict."
    elif wrong:
        yield "No corrective action is needed. Look again at what you got wrong, on your own slide."
    else:
        yield "Nothing needs doing."


def _investigation(findings: Findings) -> Iterator[str]:
    [result] = findings["verdicts"]
    meanings = {flag["kind"]: meaning_of(flag["rule"], flag["kind"]) for flag in findings["flags"]}
    wrong = [core for core in findings["cores"] if core["outcome"] == "wrong"]
    if not any(cause["cause"] in CLERICAL for cause in findings["leads"]):
        flagged = [kind for kind in meanings if kind in STAINING]
        stained = Counter(DIRECTIONS[core["direction"]] for core in wrong if core["cause"] != "reading")
        common = [kind for kind, count in stained.most_common() if 3 * count >= stained.total()]
        yield from filter(None, (STAINING[kind].advice for kind in flagged or common))
    if misread := sum(core["cause"] == "reading" for core in wrong):
        yield f"Go over the {counted(misread, 'misread core')} with a second reader. The stain was sound."
    for kind, meaning in meanings.items():
        if meaning.advice and kind not in STAINING:
            yield meaning.advice
    if result["verdict"] == Verdict.UNSATISFACTORY:
        yield (
            "Record the cause and your corrective action, and have your medical director decide whether "
            "patients' results from this period need review."
        )
    elif meanings:
        yield "Record what you find. A flag is an early warning, and does not change a verdict."
