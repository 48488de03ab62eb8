"""A marker's table of differences as a form: a choice per cell, and a measured scale's bands and factors."""

import re
from itertools import permutations
from typing import Any

from flask_wtf import FlaskForm
from wtforms import FloatField, SelectField
from wtforms.validators import NumberRange, Optional
from wtforms.widgets import NumberInput

from monitor.errors import InputError
from monitor.intake.bands import bands
from monitor.intake.harm import Harm, Ratios, Severity
from monitor.intake.markers import Marker
from monitor.intake.rebanding import edges_in_words, read_edges, rebanded
from monitor.intake.usual_harm import with_harm
from web.shared.forms import choices, line

SEVERITIES = {Severity.TOLERATED: "Tolerated", Severity.ERROR: "Error", Severity.MAJOR: "Major error"}
# A comma between digits may be a decimal comma, so it separates nothing and the value is refused.
BETWEEN_NUMBERS = re.compile(r";|(?<!\d),|,(?!\d)")
FACTOR = NumberRange(1.01, 100, "A factor lies above 1, and at most at 100.")


def optional_number(label: str, *checks: Any, **options: Any) -> Any:
    return FloatField(label, [Optional(), *checks], widget=NumberInput(step="any"), **options)


class DifferencesForm(FlaskForm):
    """`differences_form` adds the cells."""

    band_names: list[str]
    is_measured: bool

    edges = line(
        "Further bands begin at",
        required=False,
        description="Besides the cut-offs, as in: over 10, 50. They join the table when you save.",
    )
    tolerated = optional_number(
        "Tolerated up to a factor of",
        FACTOR,
        description="Even across a cut-off. With 2, 15 may be read as 30.",
    )
    points = optional_number(
        "Or up to this many points", NumberRange(min=0), description="For small values: 2 is twice 1."
    )
    error = optional_number("An error beyond a factor of", FACTOR, description="Even within one band.")
    major = optional_number(
        "A major error beyond a factor of", FACTOR, description="Where the table says error."
    )

    def cell(self, reference: int, reported: int) -> Any:
        return self[_cell_name(reference, reported)]

    def harm(self, marker: Marker) -> Harm:
        """`marker` has the table that the form was made for."""
        assert marker.harm is not None
        table = [list(row) for row in marker.harm.table]
        for reference, reported in permutations(range(len(table)), 2):
            table[reference][reported] = Severity(self.cell(reference, reported).data)
        rows = tuple(map(tuple, table))
        if not self.is_measured:
            return Harm(table=rows)
        harm = Harm(table=rows, edges=marker.harm.edges, ratios=self._ratios())
        typed = [text.strip() for text in BETWEEN_NUMBERS.split(self.edges.data) if text.strip()]
        return rebanded(marker, harm, read_edges(typed))

    def _ratios(self) -> Ratios | None:
        if self.tolerated.data is not None:
            return Ratios(
                tolerated=self.tolerated.data,
                points=self.points.data or 0,
                error=self.error.data,
                major=self.major.data,
            )
        if self.points.data or self.error.data or self.major.data:
            raise InputError("Give the factor that is tolerated too, or leave all four blank.")
        return None


def differences_form(marker: Marker, *, posted: bool) -> DifferencesForm:
    """Filled in with the marker's own table, or else the usual one."""
    marker = with_harm(marker)
    assert marker.harm is not None

    class WithCells(DifferencesForm):
        band_names = [band.name for band in bands(marker)]  # noqa: RUF012
        is_measured = marker.scale != "binary" and not marker.grades

    names = WithCells.band_names
    for reference, reported in permutations(range(len(names)), 2):
        label = f"Reference {names[reference]}, reported {names[reported]}"
        usual = marker.harm.table[reference][reported].value
        field = SelectField(label, choices=choices(SEVERITIES), default=usual)
        setattr(WithCells, _cell_name(reference, reported), field)
    data = marker.harm.ratios.model_dump() if marker.harm.ratios else {}
    data["edges"] = edges_in_words(marker.harm.edges)
    return WithCells(data=data) if posted else WithCells(formdata=None, data=data)


def _cell_name(reference: int, reported: int) -> str:
    return f"cell_{reference}_{reported}"
