"""What patients' rates show: a marker's to impartial staff, and a lab's own to that lab."""

from collections.abc import Sequence
from typing import Annotated, Any

import pandas as pd
from apiflask import APIBlueprint
from pydantic import BeforeValidator, Field

from monitor.analysis.rates.result import Basis, RateKind
from monitor.documents.rows import as_dicts
from monitor.intake.markers import Name
from monitor.intake.rates.periods import ReportingPeriod
from monitor.program.rates import overview, own
from monitor.program.rates.overview import MarkerRates
from monitor.reports.rates import labs_compared
from monitor.reports.rates.lab_rates import Standing, lab_spell
from web.access import for_impartial_staff, for_labs_and_managers
from web.api.common import Output, PageIn, PageOut, paged
from web.context import API_PREFIX, actor, db
from web.shared.paging import page_of

blueprint = APIBlueprint("api_rates", __name__, tag="Rates", url_prefix=API_PREFIX)

ROWS_A_PAGE = 200

Period = Annotated[
    str,
    BeforeValidator(lambda period: period.label if isinstance(period, ReportingPeriod) else period),
    Field(examples=["2026-03", "2026-Q1", "2026"]),
]
Figure = Annotated[float | None, BeforeValidator(lambda value: None if pd.isna(value) else value)]


class RatesQuery(PageIn):
    lab: Name | None = Field(None, description="A lab's code.")


class FunnelQuery(RatesQuery):
    year: int | None = Field(None, ge=1000, le=9999, description="Left out, every year is listed.")


class SpellOut(Output):
    """A run of periods in which a lab had too few, or too many, positives."""

    kind: RateKind
    onset: Period = Field(description="The likeliest.")
    earliest_onset: Period = Field(description="From when to review patients.")
    first_flagged: Period
    last_flagged: Period
    last_period: Period
    is_over: bool
    patients: int = Field(description="Given the wrong result since the onset. The next two are a 90% range.")
    patients_low: int
    patients_high: int
    message: str


class PeriodRateOut(Output):
    period: Period
    tested: int
    positive: int
    expected: float | None = Field(description="A share, rounded to a whole percent like `low` and `high`.")
    low: float | None = Field(description="Up to `high`: the band that holds 95% of sound labs.")
    high: float | None
    flag: RateKind | None
    message: str | None


class OwnRatesOut(Output):
    marker: str
    updating: bool = Field(description="The lab's latest counts are not in these yet.")
    standing: Standing = Standing.TOO_LITTLE
    basis: Basis | None = Field(None, description="What its last period's band rests on. Never `both`.")
    periods: list[PeriodRateOut] = Field(default_factory=list)
    spells: list[SpellOut] = Field(default_factory=list)


class LabRatesOut(Output):
    markers: list[OwnRatesOut]


class MarkerRatesOut(Output):
    refit_pending: bool = Field(description="Newer counts are waiting to be analysed.")
    years: list[int] = Field(default_factory=list)
    basis: Basis | None = Field(None, description="What the expected rates rest on. Null without counts.")
    labs: int = 0
    rate: Figure = None
    spread: Figure = Field(None, description="Of harmless differences between labs, in log odds.")


class RatesPage(PageOut):
    refit_pending: bool = Field(description="Newer counts are waiting to be analysed.")


class FunnelRow(Output):
    year: int
    lab: str
    tested: int
    positive: int
    expected: Figure = Field(description="The rate for the lab's case mix.")
    adjusted: Figure = Field(description="Its rate with the program's case mix. The limits are for this.")
    adjusted_tested: Figure = Field(description="The patients of that mix whose rate would be as precise.")
    target: Figure
    low_95: Figure
    high_95: Figure
    low_998: Figure
    high_998: Figure


class FunnelOut(RatesPage):
    funnel: list[FunnelRow]


class LabSpellOut(SpellOut):
    lab: str


class SpellsOut(RatesPage):
    spells: list[LabSpellOut]


class RateFlagOut(Output):
    lab: str
    period: Period
    kind: RateKind
    message: str


class RateFlagsOut(RatesPage):
    flags: list[RateFlagOut]


@blueprint.get("/labs/<int:lab_id>/rates")
@for_labs_and_managers
@blueprint.output(LabRatesOut)
def get_lab_rates(lab_id: int) -> dict[str, Any]:
    """Read one lab's rates against their band, as that lab sees them."""
    markers = [
        (vars(one.rates) if one.rates else {}) | {"marker": one.marker.name, "updating": one.is_updating}
        for one in own.of_lab(db(), actor(), lab_id)
    ]
    return {"markers": markers}


@blueprint.get("/markers/<int:marker_id>/rates")
@for_impartial_staff
@blueprint.output(MarkerRatesOut)
def get_marker_rates(marker_id: int) -> dict[str, Any]:
    """Read what a marker's expected rates rest on."""
    rates = overview.of_marker(db(), actor(), marker_id)
    found: dict[str, Any] = {"refit_pending": rates.refit is not None}
    if rates.analysis:
        found |= as_dicts(rates.analysis.program)[-1]
        found["years"] = labs_compared.years(rates.analysis)
    return found


@blueprint.get("/markers/<int:marker_id>/rates/funnel")
@for_impartial_staff
@blueprint.input(FunnelQuery, location="query", arg_name="query")
@blueprint.output(FunnelOut)
def list_funnel(marker_id: int, query: FunnelQuery) -> dict[str, Any]:
    """List each lab's calendar years, with their funnel limits."""
    rates = overview.of_marker(db(), actor(), marker_id)
    rows = as_dicts(rates.analysis.funnel) if rates.analysis else []
    return _page(rates, "funnel", [row for row in rows if query.year in (None, row["year"])], query)


@blueprint.get("/markers/<int:marker_id>/rates/spells")
@for_impartial_staff
@blueprint.input(RatesQuery, location="query", arg_name="query")
@blueprint.output(SpellsOut)
def list_spells(marker_id: int, query: RatesQuery) -> dict[str, Any]:
    """List the spells of too few or too many positives, by lab."""
    rates = overview.of_marker(db(), actor(), marker_id)
    spells = rates.analysis.spells if rates.analysis else ()
    return _page(rates, "spells", [{"lab": one.lab, **vars(lab_spell(one))} for one in spells], query)


@blueprint.get("/markers/<int:marker_id>/rates/flags")
@for_impartial_staff
@blueprint.input(RatesQuery, location="query", arg_name="query")
@blueprint.output(RateFlagsOut)
def list_rate_flags(marker_id: int, query: RatesQuery) -> dict[str, Any]:
    """List the flagged periods, by lab."""
    rates = overview.of_marker(db(), actor(), marker_id)
    flags = as_dicts(rates.analysis.flags) if rates.analysis else []
    rows = [flag | {"period": ReportingPeriod(flag["first_month"], flag["months"])} for flag in flags]
    return _page(rates, "flags", rows, query)


def _page(rates: MarkerRates, name: str, rows: Sequence[dict[str, Any]], query: RatesQuery) -> dict[str, Any]:
    page = page_of([row for row in rows if query.lab in (None, row["lab"])], ROWS_A_PAGE)
    return paged(page, **{name: page.rows}) | {"refit_pending": rates.refit is not None}
