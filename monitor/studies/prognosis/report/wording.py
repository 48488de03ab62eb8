"""Phrases that the prognosis reports share."""

from monitor.wording import plural

KIND_LABELS = {
    "exactly": "Exactly these recurrences",
    "at_least": "At least these recurrences",
    "ignored": "Recurrences ignored",
}


def duration(time: float, unit: str | None) -> str:
    amount = float(f"{time:.5g}")
    singular = (unit or "time units").removesuffix("s")
    return f"{amount:,g} {plural(amount, singular)}"


def time_axis(unit: str | None) -> str:
    return f"{(unit or 'time').capitalize()} since entry"
