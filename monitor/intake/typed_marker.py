"""A marker of the staff's own, from its definition as they type it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from monitor.errors import InputError
from monitor.intake.calls import read_call
from monitor.intake.markers import Marker, Scale
from monitor.intake.own_words import GENERAL_WORDS
from monitor.intake.read_options import refusals_for, with_cutoffs
from monitor.intake.spellings import Unreadable


def define_marker(
    name: str,
    scale: Scale,
    grades: Sequence[str],
    cutoffs: Sequence[str],
    low_positive_to: float | None,
    *,
    maximum: float | None = None,
    words: tuple[str, str] = ("", ""),
    abnormal: Literal["high", "low"] = "high",
) -> Marker:
    graded = scale in ("ordinal", "nominal")
    if scale == "binary" and cutoffs:
        raise InputError("A marker that is only positive or negative has no cut-offs. Choose another scale.")
    if scale != "binary" and not graded and not cutoffs:
        raise InputError("Give the value from which a result is positive.")
    if graded != bool(grades):
        raise InputError("Give grades for a graded or an unordered scale, and for no other.")
    if (scale == "number") != (maximum is not None):
        raise InputError("Give the highest value for a plain number, and for no other scale.")
    if scale == "nominal" and (len(cutoffs) > 1 or abnormal == "low"):
        raise InputError(
            "List the normal results first, and give only the first abnormal one as the cut-off."
        )
    marker = with_cutoffs(Marker(name=name), scale, cutoffs, grades, maximum)
    first = marker.cutoffs[0].threshold
    if low_positive_to is not None and not (scale == "percent" and first < low_positive_to <= 100):
        raise InputError("Low positive needs a percentage scale, and a limit from the first cut-off to 100.")
    if any(words) and (not all(words) or len(marker.cutoffs) > 1):
        raise InputError("Give both words for a marker with one cut-off, or leave both blank.")
    details = {"low_positive_to": low_positive_to, "abnormal": abnormal}
    with refusals_for(name):
        marker = Marker.model_validate(dict(marker) | details | ({"words": words} if all(words) else {}))
    _require_readable_words(marker)
    return marker


def _require_readable_words(marker: Marker) -> None:
    """Reports and exports print the two words, so each has to read back as its own side."""
    if len(marker.cutoffs) > 1 or marker.words == GENERAL_WORDS:
        return
    for level, word in enumerate(marker.words):
        with suppress(Unreadable):
            if read_call(word, marker).level == level:
                continue
        raise InputError(f"“{word}” already means something else for {marker.name}. Choose another word.")
