"""A file of counts, read and checked: for `stainwatch rates`, and for an upload to the site."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.intake.presets import usual_name
from monitor.intake.rates import double_counting
from monitor.intake.rates.checks import check_period
from monitor.intake.rates.columns import CountsTable, find_table
from monitor.intake.rates.count_columns import is_blank, read_numbers, refuse_percentages
from monitor.intake.rates.label_columns import (
    is_total,
    lab_names,
    marker_names,
    refuse_blanks,
    strata_columns,
    with_leading_zeros,
)
from monitor.intake.rates.period_column import period_role, period_texts, read_periods
from monitor.intake.rates.periods import Length, ReportingPeriod
from monitor.intake.rates.strata import ALL, site_age, site_grade
from monitor.intake.rates.tallies import COUNT_COLUMNS, NOT_GIVEN, Count, Tally
from monitor.sheets.coded import Coded, categorical, combine, constant
from monitor.sheets.sheet import clean, key, listed
from monitor.sheets.source import FILE_LIMITS, MB, Limits, Source
from monitor.wording import counted

COUNTS_LIMITS = replace(FILE_LIMITS, size=200 * MB, rows=2_000_000, cells=30_000_000, columns=2_000)
MOST_TALLIES = 500_000
PLACES = ("site", "centre", "center", "hospital", "institution")  # could be where a sample came from
TALLY = ["marker", "lab", "first_month", "months"]
STRATA = list(double_counting.STRATA)


@dataclass(frozen=True)
class CountsOptions:
    today: dt.date
    lab: str | None = None  # these three are for a file without that column
    marker: str | None = None
    period: ReportingPeriod | None = None
    sheet: str | None = None
    # The site takes only periods that have ended, and only its own strata. Finer age bands are added up.
    for_site: bool = False
    # Each turns a cell's text into the name to use, or raises `InputError`, which is reported at the cell.
    find_lab: Callable[[str], str] | None = None
    find_marker: Callable[[str], str] | None = None
    limits: Limits = COUNTS_LIMITS


@dataclass(frozen=True, eq=False)
class CountsFile:
    counts: pd.DataFrame  # marker and `COUNT_COLUMNS`, in order of marker, lab, period and stratum
    notes: tuple[str, ...]  # what was left out or assumed

    def by_marker(self) -> Iterator[tuple[str, pd.DataFrame]]:
        for marker, rows in self.counts.groupby("marker", sort=False):
            yield str(marker), rows[list(COUNT_COLUMNS)].reset_index(drop=True)

    def tallies(self) -> list[Tally]:
        found: dict[tuple, list[Count]] = defaultdict(list)
        columns = (self.counts[name].tolist() for name in (*TALLY, *Count._fields))
        for row in zip(*columns, strict=True):
            found[row[: len(TALLY)]].append(Count(*row[len(TALLY) :]))
        return [
            Tally(lab, marker, ReportingPeriod(first_month, months), tuple(counts))
            for (marker, lab, first_month, months), counts in found.items()
        ]


def read_counts(source: Source, options: CountsOptions) -> CountsFile:
    """Raises `InputError` with every cell at fault."""
    table = find_table(source, options.limits, options.sheet)
    if options.lab and key(table.labels.get("lab", "")) in PLACES:
        table = table.without("lab")
    _require_labels(table, options)
    notes = [f"These columns were not read: {listed(table.unused)}."] if table.unused else []
    table = _rows_with_counts(table, notes)
    with table.cells.checking():
        rows = _read_rows(table, options, notes)
    with table.cells.checking():
        rows = _each_patient_once(table, rows, notes)
    if options.for_site:
        rows = _in_site_strata(table, rows)
    return CountsFile(_added_up(rows), tuple(notes))


def _require_labels(table: CountsTable, options: CountsOptions) -> None:
    given = {
        "lab": "lab" in table.labels or options.lab,
        "marker": "marker" in table.labels or options.marker or "" not in table.counts,
        "period": period_role(table) or options.period,
    }
    if lacking := [role for role, is_given in given.items() if not is_given]:
        raise InputError(*map(table.cells.no_column, lacking))


def _rows_with_counts(table: CountsTable, notes: list[str]) -> CountsTable:
    empty = np.all([is_blank(table, roles) for roles in table.counts.values()], axis=0)
    totals = is_total(table) & ~empty
    for left_out, what in ((empty, "with no numbers"), (totals, "of totals")):
        if left_out.any():
            notes.append(f"Left out: {counted(left_out.sum(), 'row')} {what}.")
    if (empty | totals).all():
        raise InputError("The table has no counts. Fill in the numbers of patients tested and positive.")
    return table.take(~(empty | totals))


def _read_rows(table: CountsTable, options: CountsOptions, notes: list[str]) -> pd.DataFrame:
    """A row for each count. `row` is its place in the table, which may have columns for several markers."""
    length = len(table.cells)
    labs = constant(clean(options.lab or ""), length)
    if "lab" in table.labels:
        labs = lab_names(table, options.find_lab)
    markers = constant(_marker_named(options.marker or "", options) if options.marker else "", length)
    if "marker" in table.labels:
        markers = marker_names(table, options.find_marker)
    periods = _periods(table, combine(labs, markers), options, notes)
    columns = {
        "lab": categorical(labs),
        "marker": categorical(markers),
        "first_month": np.array([period.first_month for period in periods.values])[periods.codes],
        "months": np.array([period.months for period in periods.values])[periods.codes],
    }
    rows = pd.DataFrame(columns | strata_columns(table, notes))
    parts = []
    for marker, roles in table.counts.items():
        numbers = read_numbers(table, roles, ~is_blank(table, roles))
        part = numbers.join(rows, on="row")
        if marker and (len(table.counts) > 1 or "marker" not in table.labels):
            part = part.assign(marker=_marker_named(marker, options))
        if "negative" not in roles and not table.cells.problems_held():
            refuse_percentages(table, roles["positive"], part)
        parts.append(part)
    rows = pd.concat(parts, ignore_index=True)
    return rows.assign(lab=with_leading_zeros(rows, notes))


def _marker_named(name: str, options: CountsOptions) -> str:
    return options.find_marker(name) if options.find_marker else usual_name(name) or clean(name)


def _periods(
    table: CountsTable, series: Coded[tuple], options: CountsOptions, notes: list[str]
) -> Coded[ReportingPeriod]:
    role = period_role(table)
    stand_in = options.period or ReportingPeriod.holding(options.today, Length.MONTH)
    under_way_ok = not options.for_site
    if role is None:
        check_period(stand_in, options.today, under_way_ok=under_way_ok)
        return constant(stand_in, len(table.cells))
    header = table.labels[role]
    texts = period_texts(table, role)
    refuse_blanks(table, texts, header, "period")

    def checked(period: ReportingPeriod | None) -> ReportingPeriod:
        if period:
            check_period(period, options.today, under_way_ok=under_way_ok)
        return period or stand_in

    periods = table.read(read_periods(table, role, texts, series, notes), header, checked, stand_in)
    if under_way := sorted(period.label for period in periods.values if period.last_day >= options.today):
        notes.append(f"Not yet ended, and counted as far as the file goes: {listed(under_way)}.")
    return periods


def _each_patient_once(table: CountsTable, rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    role = period_role(table)
    header = table.labels[role] if role else table.cells.names[0]
    rows = rows.assign(
        series=rows.groupby(["marker", "lab"], observed=True).ngroup(),
        tally=rows.groupby(TALLY, observed=True).ngroup(),
    )
    if rows["tally"].max() >= MOST_TALLIES:
        raise InputError(f"The labs' periods pass the limit of {MOST_TALLIES:,}. Split the file by marker.")
    double_counting.refuse_repeats(table, rows, header)
    double_counting.refuse_overlapping_periods(table, rows, header)
    if table.cells.problems_held():
        return rows
    kept = double_counting.without_totals(table, double_counting.without_labs_total(rows))
    if len(kept) < len(rows):
        notes.append(f"Left out for being totals of other rows: {counted(len(rows) - len(kept), 'row')}.")
    double_counting.refuse_unnamed_totals(table, kept)
    double_counting.refuse_overlapping_strata(table, kept)
    return kept


def _in_site_strata(table: CountsTable, rows: pd.DataFrame) -> pd.DataFrame:
    with table.cells.checking():
        for role, to_site in (("grade", site_grade), ("age", site_age)):
            if role in table.labels:
                codes, texts = pd.factorize(rows[role])
                own_rows = table.take(rows["row"].to_numpy())
                fitted = own_rows.read(Coded(codes, list(texts)), table.labels[role], to_site, NOT_GIVEN)
                rows = rows.assign(**{role: categorical(fitted)})
    return rows


def _added_up(rows: pd.DataFrame) -> pd.DataFrame:
    for role in STRATA:
        codes, texts = pd.factorize(rows[role])
        unsplit = Coded(codes, list(texts)).map(lambda text: NOT_GIVEN if text == ALL else text)
        rows = rows.assign(**{role: categorical(unsplit)})
    counts = rows.groupby([*TALLY, *STRATA], observed=True)[["tested", "positive"]].sum().reset_index()
    return counts.astype({"marker": "str", **COUNT_COLUMNS})
