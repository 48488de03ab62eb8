"""Marker panels: build and validate one, audit a claimed accuracy, compare two platforms."""

from dataclasses import replace
from typing import Any

from monitor.errors import InputError
from monitor.options import Progress, no_progress
from monitor.sheets.source import Source, stem
from monitor.sheets.table import read_table
from monitor.studies.marker_panels.claim_audit import AuditResult, build_audit
from monitor.studies.marker_panels.options import AuditOptions, MarkerPanelOptions, PlatformsOptions
from monitor.studies.marker_panels.platforms import PlatformsResult, build_platforms
from monitor.studies.marker_panels.run import MarkerPanelResult, build_marker_panel
from monitor.studies.marker_panels.samples import read_pair, read_sets, read_stacked


def select(
    source: Source,
    outcome: str,
    features: int = 14,
    *,
    held_out: Source | None = None,
    split: str | None = None,
    patient: str | None = None,
    sheet: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> MarkerPanelResult:
    """Choose `features` markers that predict `outcome`, and estimate how well they will do in new patients.

    `source` has a row per sample and a column per marker. A held-out set comes as another table, or is
    marked by the column `split`. `progress(share, step)` is called often. The other options are those of
    `stainwatch select`.
    """
    chosen = MarkerPanelOptions.parse(outcome=outcome, features=features, **options)
    columns, table = chosen.sample_columns(patient), read_table(source, [chosen.outcome], sheet=sheet)
    other = None if held_out is None else read_table(held_out, [chosen.outcome])
    if split:
        if other is not None:
            raise InputError("Give the held-out set either as a file or as a column, not both.")
        aside = table.flags(
            split, yes=("test", "held out", "holdout", "validation"), no=("train", "training")
        )
        if aside.all() or not aside.any():
            raise InputError(f"The column {split} must mark some samples as train and some as test.")
        table, other = table.take(~aside), table.take(aside)
        columns = replace(columns, ignore=(*columns.ignore, split))
    return build_marker_panel(*read_sets(table, other, columns), chosen, progress).judged()


def audit(*, progress: Progress = no_progress, **study: Any) -> AuditResult:
    """Simulate, on pure noise, a study that reports the best of many models on its test set.

    The options are those of `stainwatch audit`: `train`, `test`, `models`, `claimed` and so on.
    """
    return build_audit(AuditOptions.parse(**study), progress)


def platforms(
    source: Source, second: Source | None = None, *, outcome: str, patient: str | None = None, **options: Any
) -> PlatformsResult:
    """Compare markers measured on the same patients by two platforms.

    Give a table per platform, or one table with a `platform` column. The other options are those of
    `stainwatch platforms`.
    """
    chosen = PlatformsOptions.parse(outcome=outcome, **options)
    columns = chosen.sample_columns(patient)
    if second is None:
        table = read_table(source, [chosen.outcome, chosen.platform])
        return build_platforms(read_stacked(table, columns, chosen.platform))
    sides = read_pair(
        read_table(source, [chosen.outcome]), read_table(second, optional=[chosen.outcome]), columns
    )
    names = (stem(source), stem(second))
    distinct = all(names) and names[0] != names[1]
    return build_platforms(dict(zip(names if distinct else ("First", "Second"), sides, strict=True)))
