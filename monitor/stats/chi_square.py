"""The result of a test whose statistic is chi-square."""

import math
from dataclasses import dataclass

from scipy.special import chdtrc


@dataclass(frozen=True)
class ChiSquare:
    """With no degrees of freedom, there was no test."""

    name: str
    chi2: float = math.nan
    df: int = 0

    @property
    def p(self) -> float:
        return float(chdtrc(self.df, max(self.chi2, 0))) if self.df else math.nan


NO_TEST = ChiSquare("none")
