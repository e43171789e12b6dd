"""The figures of a problem, and what Bayes' rule makes of them."""

from fractions import Fraction
from math import lcm
from typing import Any, NamedTuple

import msgspec

Ratio = tuple[int, int]


class Rates:
    """Prevalence `b`, sensitivity `h`, specificity `s` and false-positive rate `f`.

    `tp`, `fn`, `fp` and `tn` are the joint probabilities, and a 2 marks the second test. All are
    Fractions, except while draws are sifted, when the same formulas run on floats.
    """

    __slots__ = ("b", "f", "f2", "fn", "fp", "h", "h2", "healthy", "s", "tn", "tp")

    def __init__(self, b: Any, h: Any, s: Any, h2: Any = 0, s2: Any = 0) -> None:
        self.b: Fraction = b
        self.h: Fraction = h
        self.s: Fraction = s
        self.f: Fraction = 1 - s
        self.h2: Fraction = h2
        self.f2: Fraction = 1 - s2
        self.healthy: Fraction = 1 - b
        self.tp: Fraction = b * h
        self.fn: Fraction = b - self.tp
        self.tn: Fraction = self.healthy * s
        self.fp: Fraction = self.healthy - self.tn

    def after(self, positive: bool) -> Fraction:
        """Return the probability of the condition after one result."""
        return share(self.tp, self.fp) if positive else share(self.fn, self.tn)


def share(part: Fraction, rest: Fraction) -> Fraction:
    """Return the first of two weights as a share of both."""
    return part / (part + rest)


class Figures(msgspec.Struct, frozen=True, gc=False):
    """The numbers exactly as a problem prints them, so 8 of 10 stays (8, 10)."""

    ratios: tuple[Ratio, ...]  # prevalence, sensitivity, specificity, then a second test's two
    in_counts: bool = False
    positive: bool = True  # the result that a decision follows
    miss_cost: int = 0
    false_alarm_cost: int = 0

    def exact(self) -> Rates:
        """Return the rates as Fractions."""
        return Rates(*[Fraction(top, bottom) for top, bottom in self.ratios])

    def rough(self) -> Rates:
        """Return the rates as floats, which are far quicker."""
        return Rates(*[top / bottom for top, bottom in self.ratios])


class Counts(NamedTuple):
    """The four cells in whole cases, and how many positives a second test confirms."""

    tp: int
    fn: int
    fp: int
    tn: int
    tp_again: int
    fp_again: int
    exact: bool

    @property
    def total(self) -> int:
        """The size of the population."""
        return self.tp + self.fn + self.fp + self.tn


def whole_counts(rates: Rates, population: int | None = None) -> Counts:
    """Return the rates as counts, in `population` or else in the handiest one."""
    cells = [rates.tp, rates.fn, rates.fp, rates.tn]
    cells += [rates.tp * rates.h2, rates.fp * rates.f2] if rates.h2 else [rates.tp, rates.fp]
    ratios = [cell.as_integer_ratio() for cell in cells]
    least = lcm(*[bottom for _, bottom in ratios])
    if population is None:
        sizes = [100, 1000, 10**4, 10**5, 10**6]
        population = next((size for size in sizes if size % least == 0), least)
        if population > sizes[-1]:  # too many to picture, so round
            rarest = min(cell for cell in cells if cell)
            population = sizes[-1]
            while population * rarest < 100:
                population *= 10
    tp, fn, fp, _, tp_again, fp_again = (
        (2 * top * population + bottom) // (2 * bottom) for top, bottom in ratios
    )
    tn = max(0, population - tp - fn - fp)
    return Counts(tp, fn, fp, tn, tp_again, fp_again, exact=population % least == 0)
