"""What a workbook may cost. A small file can stand for a huge table, so it is counted before it is built."""

from monitor.errors import InputError
from monitor.sheets.source import MB, Limits

# Reading takes time by the element, so the shortest counts for as many bytes as a usual one.
ELEMENT_BYTES = 16
SHEET_BYTES = 170_000  # likewise, for the search for a sheet's table


class Budget:
    """Holds the sheets of one workbook, together, to the limits."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.sheets = self.spent = self.height = self.width = 0
        self.unpacked = self.characters = 0

    def next_sheet(self) -> None:
        self.sheets += 1
        if self.sheets > self.limits.sheets:
            raise InputError(f"The workbook has more than the limit of {self.limits.sheets} sheets.")
        self.unpack(SHEET_BYTES)
        self.spent += self.height * self.width
        self.height = self.width = 0

    def reach(self, row: int, column: int) -> None:
        if row >= self.height or column >= self.width:
            self.height, self.width = max(self.height, row + 1), max(self.width, column + 1)
            self.limits.check_shape(self.height, self.width, workbook=True, earlier_cells=self.spent)

    def unpack(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > self.limits.unpacked:
            raise InputError(
                f"The workbook unpacks to more than the limit of {self.limits.unpacked // MB} MB. "
                "Copy the table to a new workbook, or save it as CSV."
            )

    def add_text(self, characters: int) -> None:
        self.characters += characters
        if self.characters > self.limits.text:
            raise InputError(
                f"The workbook's cells hold more than the limit of {self.limits.text:,} characters. "
                "Delete any long remark that is repeated down a column."
            )
