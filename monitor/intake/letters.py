"""What is left of a product's name when the ways of typing it are taken away."""

import re

BETWEEN_DIGITS = re.compile(r"(?<=\d)[\W_]+(?=\d)")


def letters(name: str) -> str:
    """Equal for Ki-67 and KI67, and for CK5/6 and CK 5-6. But a gap parts two numbers: CK1/5 is not CK15."""
    parts = BETWEEN_DIGITS.split(name.casefold())
    return "/".join("".join(filter(str.isalnum, part)) for part in parts)
