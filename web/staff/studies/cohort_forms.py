"""The cohort pages' forms."""

from collections.abc import Sequence

from flask_wtf import FlaskForm
from flask_wtf.file import FileField, FileRequired
from wtforms import BooleanField, FloatField, HiddenField, RadioField, SelectChoice, SelectField
from wtforms.validators import InputRequired, NumberRange, Optional
from wtforms.widgets import NumberInput

from monitor.errors import InputError
from monitor.program.cohorts import cohort_files
from monitor.program.cohorts.seals import SealRule
from monitor.program.tables.cohorts import CohortVersion
from monitor.sheets.table import SeveralSheets
from monitor.sheets.table_copy import Excerpt
from web.shared.forms import line, uploaded
from web.shared.options_form import NOT_CHOSEN, OptionsForm


class Named:
    name = line("Name of the cohort")  # declared before the file's fields, to be drawn first


class VersionForm(FlaskForm):
    file = FileField(
        "File",
        [FileRequired()],
        description="CSV or Excel, up to 50 MB, with no names, addresses or birth dates.",
    )
    # Drawn only once the file has raised the question, and then with its own sheets and columns.
    sheet = SelectField("Sheet", description="Only this sheet is stored.", validate_choice=False)
    id_column = SelectField("Column of patient ids", validate_choice=False)

    question = ""
    excerpt: Excerpt | None = None

    def checked_file(self, last: CohortVersion | None = None) -> cohort_files.CohortFile | None:
        """None if there is a question to answer first."""
        upload = uploaded(self.file.data)
        try:
            return cohort_files.check(upload, self.id_column.data or None, self.sheet.data or None, last=last)
        except SeveralSheets as several:
            self.question = "This workbook has several tables. Choose the sheet with the patients."
            self.sheet.choices = _offered(several.names)
        except cohort_files.NoIdColumn as missing:
            self.question = "Choose the column that tells the patients apart."
            self.id_column.choices = _offered(missing.columns)
            self.excerpt = missing.excerpt
            if self.sheet.data:
                self.sheet.choices = _offered([self.sheet.data])
        return None


class CohortForm(Named, VersionForm):
    pass


class RenameForm(Named, FlaskForm):
    pass


class DeleteForm(FlaskForm):
    name = line("Type the cohort's name to confirm")


class SealForm(FlaskForm):
    by = RadioField(
        "Which patients",
        [InputRequired("Choose one.")],
        choices=[SelectChoice("share", "A random share"), SelectChoice("column", "Those marked in a column")],
    )
    share = FloatField(
        "Random share (%)", [Optional(), NumberRange(1, 99)], default=30, widget=NumberInput(step="any")
    )
    column = SelectField("Column", validate_choice=False)
    value = line("Value that marks a held-out patient", required=False, description="For example: test")
    confirmed_version = HiddenField()  # filled in only by the page that says what will be sealed

    def offer(self, columns: Sequence[str]) -> None:
        self.column.choices = _offered(columns)

    def rule(self) -> SealRule:
        if self.by.data == "column":
            if not (self.column.data and self.value.data):
                raise InputError("Choose the column, and give the value that marks a held-out patient.")
            return SealRule(column=self.column.data, value=self.value.data)
        if self.column.data or self.value.data:
            raise InputError(
                "You chose a random share, but also gave a column or a value. Clear those, or choose "
                "“Those marked in a column”."
            )
        return SealRule(share=(self.share.data or 0) / 100)


class HeldOutForm(OptionsForm):
    """A report's options, for a cohort with sealed patients."""

    use_held_out_set = BooleanField(
        "Score on the held-out set",
        description="This use is recorded. Once the held-out patients have been seen, no other model is "
        "independent of them.",
    )


def _offered(names: Sequence[str]) -> list[SelectChoice]:
    return [NOT_CHOSEN, *map(SelectChoice, names)]
