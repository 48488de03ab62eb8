"""Phrases that the prognosis reports share."""

KIND_LABELS = {
    "exactly": "Exactly these recurrences",
    "at_least": "At least these recurrences",
    "ignored": "Recurrences ignored",
}


def duration(time: float, unit: str | None) -> str:
    amount = f"{float(f'{time:.5g}'):,g}"
    return f"{amount} {(unit or 'time units').removesuffix('s' if amount == '1' else '')}"


def time_axis(unit: str | None) -> str:
    return f"{(unit or 'time').capitalize()} since entry"
