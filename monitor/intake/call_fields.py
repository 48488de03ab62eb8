"""What a call holds for each core, besides the text that it was read from.

Reading, storing, freezing and export loop over this list. A new field is a line here, an attribute of
`Call` and a column of `StoredCall`. If analyses use it, it is a matrix of `ChallengeCalls` too.
"""

import math
from dataclasses import dataclass

from monitor.intake.markers import NOT_REPORTED


@dataclass(frozen=True)
class CallField:
    name: str
    dtype: str = "<f4"  # with its byte order, since frozen calls keep the bytes
    blank: float = math.nan  # what an array holds where nothing was given
    analysed: bool = True

    @property
    def is_amount(self) -> bool:
        """A measurement that a lab may leave out, as it cannot the level."""
        return math.isnan(self.blank)


LEVEL = CallField("level", dtype="i1", blank=NOT_REPORTED)

CALL_FIELDS = (
    LEVEL,
    CallField("percent"),
    CallField("intensity", analysed=False),
    CallField("score"),
    CallField("low"),
    CallField("high"),
)

ANALYSED_FIELDS = tuple(field for field in CALL_FIELDS if field.analysed)
