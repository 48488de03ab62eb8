"""What a lab's report says, and that it stays short. All labs and calls are synthetic."""

import io
from dataclasses import replace

import numpy as np
import pytest
from pypdf import PdfReader

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from monitor.analysis.thresholds import Thresholds
from monitor.documents.pdf import render_pdf
from monitor.documents.text import render_text
from monitor.intake.presets import PRESETS
from monitor.reports.marker_words import tolerance
from monitor.reports.publication.advice import NOTHING
from monitor.reports.publication.facts import Amendment, CoreAnswerFacts, Facts, MarkerFacts, Move
from monitor.reports.publication.lab_report import lab_report
from monitor.reports.publication.round_findings import RoundFindings
from tests.support.trends import challenge_of
from tests.support.typed import typed

MLH1 = PRESETS["MLH1"]
TRUTH = np.array([1] * 20 + [0] * 10)


def findings_of(*series, marker_facts=None, **details):
    """Of the last round of each marker's series."""
    last = series[0][-1]
    plain = {"excused": [], "late": [], "withdrawn": [], "set_on_appeal": [], "rulings": {}}
    of_marker = MarkerFacts(enrolled=list(last.labs), **plain | (marker_facts or {}))
    facts = {
        "code": "SW-0012",
        "program": "Synthetic program",
        "round": last.round,
        "authoriser": "A coordinator",
        "authorised_at": "1 June 2026, 12:00 UTC",
        "labs": dict.fromkeys(last.labs, ""),
        "markers": {rounds[-1].marker.name: of_marker for rounds in series},
        "amendment": None,
    }
    return RoundFindings(
        Facts(**facts | details), [rounds[-1] for rounds in series], map(analyze_marker, series)
    )


def report_of(findings, lab):
    return lab_report(findings.facts, lab, findings.of_lab(lab))


def printed(findings, lab="L0"):
    return " ".join(render_text(report_of(findings, lab)).replace("\n>", "").split())


def one_round(changes, labs=8, **fields):
    """Every lab is right, but for `changes`: (cores, labs, level)."""
    level = np.tile(TRUTH[:, None], labs)
    for cores, columns, given in changes:
        level[cores, columns] = given
    return challenge_of(level, TRUTH, **fields)


def worst_case(reread=False):
    """Lab 002's stains die in the tenth round, on 50 cores that are nearly all positive."""
    scheme = Scheme(labs=14, rounds=10, cores=50, negative=0.02, weak=0.04, lost=0.01)
    faults = [Fault("under", ("002",), start=8, marker=name, change="lot") for name in scheme.markers]
    series = []
    for rounds in simulate_challenges(scheme, faults, seed=3).values():
        rounds = [replace(one, round=f"Breast module, autumn run {one.round}") for one in rounds]
        rounds[-1].level[:, 1] = 0
        rounds[-1].percent[:, 1] = 0
        rounds[-1] = replace(rounds[-1], voided=frozenset(("A1", "A2")))
        if reread:
            central = rounds[-1].level.copy()
            central[::3] = 1  # a third of the cores were misread
            rounds[-1] = replace(rounds[-1], central=central)
        series.append(rounds)
    moves = [
        Move(marker=name, lab="002", before="not evaluable", after="unsatisfactory")
        for name in scheme.markers
    ]
    reason = "Two cores were folded on most sections, and have been voided after a review by the assessors"
    name = (
        "Department of Cellular and Molecular Pathology, Synthetic University Teaching Hospitals of the North"
    )
    return findings_of(
        *series,
        marker_facts={"late": ["002"], "rulings": dict.fromkeys(("A1", "A2"), "Folded on most sections")},
        labs={"002": name},
        program="The Synthetic National External Quality Assessment Scheme for Immunohistochemistry",
        amendment=Amendment(replaces="SW-0011", reason=reason, moves=moves),
    )


@pytest.mark.parametrize("reread", [False, True])
def test_the_worst_report_for_two_markers_fits_two_pages_and_lists_every_missed_core(reread):
    findings = worst_case(reread)
    report = report_of(findings, "002")
    pages = PdfReader(io.BytesIO(render_pdf(report))).pages
    assert len(pages) == 2
    assert len(report.charts) == 1
    text = " ".join(page.extract_text() for page in pages)
    missed = [core["core"] for core in findings.of_lab("002")["cores"] if core["outcome"] == "wrong"]
    assert len(missed) > 90
    assert ("Misread: " in text) == reread
    listed = text.replace(",", " ").split()
    assert all(listed.count(core) >= missed.count(core) for core in missed)
    assert [word for word in ("Lean", "GEE", "Kappa", "Pooled", "interval", "p =") if word in text] == []


def test_a_missed_loss_is_told_in_the_markers_words_and_as_a_possibility():
    text = printed(findings_of([one_round([(slice(20, 24), 0, 1)], marker=MLH1)]))
    assert "21 retained lost lost Yes" in text
    assert "The stain may be too strong, or its reading may be the cause." in text
    assert "hide a true “lost”" in text
    assert "Start with those reported retained." in text
    assert "negative" not in text.replace("a negative control", "")


def test_the_stain_is_blamed_only_where_assessors_saw_it():
    challenge = one_round([(slice(8), 0, 0)])
    central = np.full(challenge.level.shape, -2, dtype=np.int8)
    central[:, 0] = challenge.level[:, 0]
    assert "the stain is too weak" in printed(findings_of([replace(challenge, central=central)]))
    central[:, 0] = TRUTH
    misread = printed(findings_of([replace(challenge, central=central)]))
    assert "8 misread cores" in misread
    assert "weak" not in misread


def test_a_core_that_assessors_could_not_read_is_said_to_be_so_and_clears_nothing():
    challenge = one_round([(slice(8), 0, 0)])
    central = np.full(challenge.level.shape, -2, dtype=np.int8)
    central[:, 0] = TRUTH
    central[:6, 0] = -1
    words = printed(findings_of([replace(challenge, central=central)]))
    assert "On 6, assessors could not interpret the core" in words
    assert "On 2, assessors who read the slide agreed with the reference" in words
    assert "The stain may be too weak" in words


def test_assessors_who_read_a_third_score_are_not_said_to_agree_with_the_reference():
    slide = ["2+"] * 4 + ["0"] * 6
    central = np.array([[3]] * 4 + [[0]] * 6, dtype=np.int8)
    flat = Thresholds(grading="flat")
    challenge = typed(
        PRESETS["HER2"], {"L0": ["1+"] * 4 + slide[4:]}, slide, central=central, thresholds=flat
    )
    words = printed(findings_of([challenge]))
    assert "On 4, the assessors' read clears neither the stain nor its reading" in words
    assert "agreed with the reference, so" not in words
    assert "stain sound" not in words


def test_a_lab_in_a_bad_lot_gets_its_own_finding_and_no_word_of_the_others():
    protocols = {f"L{lab}": {"lot": "BAD" if lab < 3 else f"G{lab % 2}"} for lab in range(14)}
    challenge = one_round([(slice(8), slice(3), 0)], labs=14, protocols=protocols)
    assert analyze_marker([challenge]).concerns["lab"].isna().all()
    findings = findings_of([challenge])
    assert "The stain may be too weak" in printed(findings)
    assert "review of patients" in printed(findings)
    everything = str(findings.of_lab("L0"))
    assert [word for word in ("L1", "L2", "labs that use", "is checking") if word in everything] == []


def test_among_four_labs_no_sentence_or_range_tells_of_the_others():
    own = findings_of([one_round([(slice(8), 0, 0), (slice(24, 30), 0, 1)], labs=4)]).of_lab("L0")
    assert own["flags"]
    assert "ther lab" not in str(own)
    assert {core["peers_range"] for core in own["cores"]} == {None}
    assert np.isnan(own["history"][0]["typical"])


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ((slice(0), 0, 0), NOTHING),
        ((slice(1), 0, 0), "Look again at the missed core"),
        ((slice(9), 0, -2), "Look again at the cores without a result"),
        ((slice(20), 0, -1), "Look again at the cores without a result"),
    ],
)
def test_nothing_needs_doing_only_when_that_is_so(change, advice):
    text = printed(findings_of([one_round([change])]))
    assert advice in text
    assert (NOTHING in text) == (advice == NOTHING)


def test_cores_that_ran_out_and_staffs_decisions_are_named():
    sections = {f"L{lab}": 8 - lab for lab in range(8)}
    challenge = one_round(
        [(4, slice(3), -1), (0, 0, 0)], sections=sections, answers={"1": {"negative": "tolerated"}}
    )
    answers = {"1": CoreAnswerFacts(answers={"negative": "tolerated"}, reason="Heterogeneous")}
    text = printed(findings_of([challenge], marker_facts={"answers": answers, "split_ruling": "Restained"}))
    assert "through no fault of the lab: 5." in text
    assert "ER 1 negative is accepted Heterogeneous" in text
    assert "staff ruled on whose calls count: Restained." in text
    assert NOTHING in text


def test_a_flat_round_says_so_and_calls_no_error_major():
    text = printed(findings_of([one_round([(slice(4), 0, 0)], thresholds=Thresholds(grading="flat"))]))
    assert "graded by a flat pass mark" in text
    assert "major" not in text.lower()


@pytest.mark.parametrize(
    ("marker", "expected"),
    [
        (PRESETS["HER2"], "3+ as 0 to 1+. Other differences are tolerated."),
        (PRESETS["ER"], "Major: negative reported as over 10%;"),
        (
            PRESETS["Ki-67"],
            "a factor of 2.25 or 5 points",
        ),
        (PRESETS["p53"], "abnormal as wild type. Error: overexpression reported as null"),
        (MLH1, "Major: lost reported as retained. Error: retained reported as lost."),
    ],
)
def test_the_tolerance_in_force_is_spelled_out(marker, expected):
    assert expected in tolerance(one_round([], marker=marker))


def p53_round(reported, read=None):
    """Lab L0 reports one pattern for six null cases, and assessors may have read its slide."""
    p53 = PRESETS["p53"]
    truth = np.array([p53.grades.index(name) for name in ["null"] * 6 + ["wild type"] * 14], dtype=np.float32)
    score = np.tile(truth[:, None], 8)
    score[:6, 0] = p53.grades.index(reported)
    challenge = challenge_of(
        score > 0, truth > 0, marker=p53, score=score, reference_ends=np.stack([truth] * 2)
    )
    if read is None:
        return challenge
    seen = np.full(score.shape, np.nan, dtype=np.float32)
    seen[:6, 0] = p53.grades.index(read)
    central = np.where(np.isnan(seen), -2, seen > 0).astype(np.int8)
    return replace(challenge, central=central, central_ends=np.stack([seen] * 2))


def test_a_wrong_pattern_is_not_said_to_go_both_ways_or_to_be_in_doubt_once_seen():
    unseen = printed(findings_of([p53_round("wild type")]))
    assert "the wrong p53 pattern. The stain or its reading may be the cause." in unseen
    seen = printed(findings_of([p53_round("wild type", read="wild type")]))
    assert "found the fault in the stain" in seen
    assert "may be the cause" not in seen


def test_a_missed_core_shows_the_pattern_that_assessors_read():
    assert "1 overexpression null null No null" in printed(findings_of([p53_round("overexpression", "null")]))


def test_a_lab_that_left_cores_blank_is_not_told_that_it_missed_none():
    assert "no core that has a result was missed" in printed(findings_of([one_round([(slice(20), 0, -2)])]))
