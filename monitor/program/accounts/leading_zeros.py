"""A spreadsheet turns 007 into 7, which would split that lab's history in two."""

from collections import defaultdict
from collections.abc import Collection


def twins(new_codes: Collection[str], known_codes: Collection[str]) -> dict[str, str]:
    """For each new code that may be another with other leading zeros: a known one, or a longer new one."""
    known = set(known_codes)
    padded = defaultdict(list)
    for code in sorted({*known, *new_codes}, key=lambda code: (code in known, len(code)), reverse=True):
        padded[code.lstrip("0")].append(code)
    likeliest = {code: padded[code.lstrip("0")][0] for code in new_codes}
    return {code: twin for code, twin in likeliest.items() if twin != code}


def question(code: str, twin: str) -> str:
    return f"Lab {code} may be lab {twin} with other leading zeros."
