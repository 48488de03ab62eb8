"""Judging laboratories: `analyze` and `meta`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from monitor.analysis.files.meta import MetaAnalysis, meta_analyze
from monitor.analysis.files.program import ProgramAnalysis, analyze_program
from monitor.analysis.files.read import challenges_from_table
from monitor.analysis.files.rounds_file import RoundsFile, load_rounds_file
from monitor.intake.results import ReadOptions, read_results
from monitor.sheets.source import Source


def analyze(
    source: Source, settings: RoundsFile | Mapping[str, Any] | Path | str | None = None, **reading: Any
) -> ProgramAnalysis:
    """Grade every lab in a table of calls, pool its accuracy over rounds, and flag staining problems.

    `source` is a path or a DataFrame with the columns round, marker, lab, case and result. `settings`
    is the path of a settings file, or its content. The other keywords say how to read an unusual
    table: `columns`, `labs`, `reference`, `round`, `marker`, `lab`, `sheet`, `scale`, `cutoffs`, `grades`.
    """
    loaded = load_rounds_file(settings)
    defined = {
        (one.round, one.marker or one.definition.name): one.definition
        for one in loaded.rounds
        if one.definition
    }
    options = ReadOptions(**reading)
    options = replace(
        options, markers={marker.name: marker for marker in loaded.markers}, round_markers=defined
    )
    results = read_results(source, options)
    return analyze_program(challenges_from_table(results, loaded), results.notes)


def meta(source: Source, *, sheet: str | None = None) -> MetaAnalysis:
    """Pool sensitivity and specificity over the rows of a table with the columns tp, fp, fn and tn."""
    return meta_analyze(source, sheet)
