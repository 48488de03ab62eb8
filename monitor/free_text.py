"""The one rule for text that comes in, by any door: it holds no control characters.

PostgreSQL cannot store NUL, and a chart or a workbook cannot hold the others. Tabs and line ends stay.
"""

import re

# A word processor's line and page breaks. They part words, so they must not just vanish.
BREAKS = re.compile("[\x0b\x0c\x85]")
# A terminal's colours, control characters, and code points that are no characters.
CONTROLS = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0\ufffe\uffff]")


def without_controls(text: str) -> str:
    return CONTROLS.sub("", BREAKS.sub(" ", text))
