"""The tables of the calibration report."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from monitor.documents.document import Table
from monitor.stats.estimate import Estimate
from monitor.stats.offset_models import FactorEffect, as_ratio
from monitor.studies.calibration.baseline import Comparison
from monitor.studies.calibration.result import Subgroup, Validation
from monitor.studies.factors import term_label
from monitor.wording import MISSING, interval, number, p_value, percent

precise = partial(number, digits=3)


def overall_table(analyses: Mapping[str, Validation]) -> Table:
    columns = [
        {
            "Patients": f"{one.overall.n:,}",
            "Predicted survival": percent(one.overall.predicted),
            "Observed survival": interval(one.overall.observed, percent),
            "Calibration test, p": p_value(one.overall.test.p),
            "Intercept (ideal: 0)": interval(one.overall.intercept),
            "Slope (ideal: 1)": interval(one.overall.slope),
            "AUC (higher is better)": interval(one.accuracy.auc, precise),
            "Brier score (lower is better)": interval(one.accuracy.brier, precise),
        }
        for one in analyses.values()
    ]
    rows = [(measure, *(column[measure] for column in columns)) for measure in columns[0]]
    return Table(("Measure", *analyses), rows, "Brackets hold 95% intervals.")


def subgroup_table(subgroups: Sequence[Subgroup], caption: str) -> Table:
    rows = [
        (
            f"{one.factor}: {one.level}",
            f"{one.calibration.n:,}",
            percent(one.calibration.predicted),
            interval(one.calibration.observed, percent),
            p_value(one.calibration.test.p),
            "; ".join(one.calibration.notes),
        )
        for one in subgroups
    ]
    return Table.with_notes(("Subgroup", "Patients", "Predicted", "Observed", "p"), rows, caption)


def odds_ratio_table(effects: Sequence[FactorEffect], caption: str) -> Table:
    rows = []
    for effect in effects:
        reference = (effect.reference or MISSING, "1 (reference)")
        rows.append((effect.factor, f"{effect.n:,}", *reference, p_value(effect.test.p), effect.note or ""))
        rows += [
            ("", "", level, interval(as_ratio(log)), "", log.note or "")
            for level, log in effect.log_odds_ratios.items()
        ]
    return Table.with_notes(("Factor", "Patients", "Level", "Odds ratio", "p"), rows, caption)


def accuracy_table(validation: Validation, caption: str) -> Table:
    tool = validation.accuracy
    rows = [
        (
            "Predictions alone",
            f"{tool.n:,}",
            _with_se(tool.inaccuracy, precise),
            MISSING,
            interval(tool.auc, precise),
            MISSING,
            _accuracy_note(tool.skipped_draws),
        )
    ]
    for marker in validation.added:
        if found := marker.accuracy:
            rows.append(
                (
                    f"+ {marker.effect.factor}",
                    f"{found.n:,}",
                    _with_se(found.inaccuracy, precise),
                    _with_se(found.explained_variation, percent),
                    precise(found.baseline_auc),
                    interval(found.auc, precise),
                    _accuracy_note(found.skipped_draws, marker.left_out, marker.rare),
                )
            )
    columns = ("Model", "Patients", "Inaccuracy ± SE", "Explained ± SE", "AUC without", "AUC with marker")
    return Table.with_notes(columns, rows, caption)


def _with_se(value: Estimate, spell: Callable[[float | None], str]) -> str:
    return f"{spell(value.estimate)} ± {spell(value.se)}"


def hazard_ratio_table(terms: Mapping[str, Estimate]) -> Table:
    rows = [
        (term_label(term), interval(as_ratio(log), precise), p_value(log.p), log.note or "")
        for term, log in terms.items()
    ]
    return Table.with_notes(("Term", "Hazard ratio of death", "p"), rows, "A number's ratio is per unit.")


def baseline_table(comparison: Comparison) -> Table:
    sizes = list(comparison.groups.values())
    rows = [("Patients", *(f"{size:,}" for size in sizes), "")]
    for one in comparison.factors:
        p = p_value(one.p) + " (small counts)" * one.approximate
        if one.note and len(sizes) > 1:
            p += f" ({one.note})"
        for row, (level, counts) in enumerate(one.counts.items()):
            cells = (
                f"{count:,} ({percent(count / size, 0)})" for count, size in zip(counts, sizes, strict=True)
            )
            rows.append((f"{one.factor}: {level}", *cells, "" if row else p))
    return Table(("Factor", *comparison.groups, "p"), rows, comparison.title)


def _accuracy_note(skipped: int, unfollowed: Sequence[str] = (), rare: Sequence[str] = ()) -> str:
    reasons = {
        "nobody was followed to the horizon": [level for level in unfollowed if level not in rare],
        "too few patients": rare,
    }
    notes = [f"without {', '.join(levels)}: {reason}" for reason, levels in reasons.items() if levels]
    return "; ".join([*notes, f"{skipped} bootstrap draws skipped"] if skipped else notes)
