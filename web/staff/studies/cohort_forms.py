"""The cohort pages' forms."""

from flask_wtf import FlaskForm
from flask_wtf.file import FileField, FileRequired
from wtforms import BooleanField, FloatField, RadioField, SelectChoice
from wtforms.validators import NumberRange, Optional
from wtforms.widgets import NumberInput

from web.shared.forms import line
from web.shared.options_form import OptionsForm


class Named:
    name = line("Name of the cohort")  # declared before the file's fields, to be drawn first


class VersionForm(FlaskForm):
    file = FileField(
        "File",
        [FileRequired()],
        description="CSV or Excel, up to 50 MB, with no names, addresses or birth dates.",
    )
    id_column = line(
        "Column of patient ids",
        required=False,
        description="Leave blank if it has a usual name, such as patient_id.",
    )
    sheet = line("Sheet", required=False, description="Only for a workbook with several tables.")


class CohortForm(Named, VersionForm):
    pass


class SealForm(FlaskForm):
    by = RadioField(
        "Which patients",
        choices=[SelectChoice("share", "A random share"), SelectChoice("column", "Those marked in a column")],
        default="share",
    )
    share = FloatField(
        "Random share (%)", [Optional(), NumberRange(1, 99)], default=30, widget=NumberInput(step="any")
    )
    column = line("Column", required=False, description="For example: set")
    value = line("Value that marks a held-out patient", required=False, description="For example: test")


class HeldOutForm(OptionsForm):
    """A report's options, for a cohort with sealed patients."""

    use_held_out_set = BooleanField(
        "Score on the held-out set",
        description="This use is recorded. Once the held-out patients have been seen, no other model is "
        "independent of them.",
    )
