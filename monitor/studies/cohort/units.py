"""The unit of a column of times."""

PER_YEAR = {"years": 1.0, "months": 12.0, "days": 365.25}
LONGEST_YEARS = 80


def unit_of(header: str) -> str:
    return next((unit for unit in PER_YEAR if unit[:-1] in header.lower()), "years")
