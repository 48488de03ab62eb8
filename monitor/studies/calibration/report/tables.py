"""The tables of the calibration report."""

from collections.abc import Mapping, Sequence
from functools import partial

from monitor.documents.document import Table
from monitor.stats.accuracy import Accuracy
from monitor.stats.estimate import Estimate
from monitor.stats.offset_models import FactorEffect, as_ratio
from monitor.studies.calibration.baseline import Comparison
from monitor.studies.calibration.result import Subgroup, Validation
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
    return _with_notes(("Subgroup", "Patients", "Predicted", "Observed", "p"), rows, caption)


def odds_ratio_table(effects: Sequence[FactorEffect], caption: str) -> Table:
    rows = []
    for effect in effects:
        reference = (effect.reference or MISSING, "1 (reference)")
        rows.append((effect.factor, f"{effect.n:,}", *reference, p_value(effect.test.p), effect.note or ""))
        rows += [
            ("", "", level, interval(as_ratio(log)), "", log.note or "")
            for level, log in effect.log_odds_ratios.items()
        ]
    return _with_notes(("Factor", "Patients", "Level", "Odds ratio", "p"), rows, caption)


def accuracy_table(validation: Validation, caption: str) -> Table:
    models: list[tuple[str, Accuracy, Sequence[str]]] = [("Predictions alone", validation.accuracy, ())]
    models += [
        (f"+ {one.effect.factor}", one.accuracy, one.left_out) for one in validation.added if one.accuracy
    ]
    rows = [
        (
            name,
            f"{one.n:,}",
            f"{precise(one.inaccuracy.estimate)} ± {precise(one.inaccuracy.se)}",
            f"{percent(one.explained_variation.estimate)} ± {percent(one.explained_variation.se)}"
            if row
            else MISSING,
            interval(one.auc, precise),
            _accuracy_note(one.skipped_draws, left_out),
        )
        for row, (name, one, left_out) in enumerate(models)
    ]
    return _with_notes(("Model", "Patients", "Inaccuracy ± SE", "Explained ± SE", "AUC"), rows, caption)


def hazard_ratio_table(terms: Mapping[str, Estimate]) -> Table:
    rows = [(term, interval(as_ratio(log), precise), p_value(log.p)) for term, log in terms.items()]
    return Table(("Term", "Hazard ratio of death", "p"), rows, "A number's ratio is per unit.")


def baseline_table(comparison: Comparison) -> Table:
    sizes = list(comparison.groups.values())
    rows = [("Patients", *(f"{size:,}" for size in sizes), "")]
    for one in comparison.factors:
        p = p_value(one.p) + " (small counts)" * one.approximate
        for row, (level, counts) in enumerate(one.counts.items()):
            cells = (
                f"{count:,} ({percent(count / size, 0)})" for count, size in zip(counts, sizes, strict=True)
            )
            rows.append((f"{one.factor}: {level}", *cells, "" if row else p))
    return Table(("Factor", *comparison.groups, "p"), rows, comparison.title)


def _accuracy_note(skipped: int, left_out: Sequence[str]) -> str:
    notes = [f"without {', '.join(left_out)}: nobody was followed to the horizon"] if left_out else []
    return "; ".join([*notes, f"{skipped} bootstrap draws skipped"] if skipped else notes)


def _with_notes(columns: Sequence[str], rows: Sequence[Sequence[str]], caption: str) -> Table:
    """Each row ends in a note. The column is shown only if there is one."""
    if any(row[-1] for row in rows):
        return Table((*columns, "Note"), rows, caption)
    return Table(columns, [row[:-1] for row in rows], caption)
