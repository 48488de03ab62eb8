"""The kinds of trouble that rules find, and what each means for staff and for the lab."""

from dataclasses import dataclass
from enum import StrEnum

FOLLOW_UP = "follow_up"  # the kind of an alert that staff raised, and the rule of its flags


class Kind(StrEnum):
    UNDER_STAINING = "under_staining"
    OVER_STAINING = "over_staining"
    DISCORDANT = "discordant"
    READING_ERROR = "reading_error"
    PERSISTENT = "persistent"


class Urgency(StrEnum):
    """Most urgent first."""

    URGENT = "urgent"
    HIGH = "high"
    ROUTINE = "routine"

    def raised(self) -> "Urgency":
        return Urgency.HIGH if self == Urgency.ROUTINE else Urgency.URGENT


@dataclass(frozen=True)
class Meaning:
    title: str  # of the alert, with {who} and {marker}
    urgency: Urgency  # of a lone flag; a failed verdict or a second flag raises it a step
    advice: str | None = None  # for the lab's report


# False negatives withhold treatment, so they rank above other faults of the same strength.
STAINING: dict[str, Meaning] = {
    Kind.UNDER_STAINING: Meaning(
        title="{who} is under-staining {marker}",
        urgency=Urgency.HIGH,
        advice="Look for under-staining. Check a weakly positive control, the antigen retrieval, and the "
        "antibody's dilution, lot and expiry.",
    ),
    Kind.OVER_STAINING: Meaning(
        title="{who} is over-staining {marker}",
        urgency=Urgency.ROUTINE,
        advice="Look for over-staining. Check a negative control for background, and the antibody's "
        "dilution, the retrieval time and the detection system.",
    ),
}
