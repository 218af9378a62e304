"""Ratios of paired measurements, with confidence intervals."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# Student's t at 97.5%, by degrees of freedom. Between entries the lower one is used, which errs wide.
_T = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 6: 2.447, 7: 2.365, 8: 2.306, 10: 2.228, 14: 2.145, 29: 2.045}


@dataclass(frozen=True)
class Ratio:
    value: float
    interval: tuple[float, float] | None  # 95%; None after a single round

    def __str__(self) -> str:
        if self.interval is None:
            return f"{self.value:.2f}"
        return f"{self.value:.2f} ({self.interval[0]:.2f} to {self.interval[1]:.2f})"


def ratio(measured: Sequence[float], baseline: Sequence[float]) -> Ratio:
    """The geometric mean of the ratios within each round, which cancels the machine's slow drifts."""
    logs = [math.log(a / b) for a, b in zip(measured, baseline, strict=True)]
    mean = statistics.fmean(logs)
    if len(logs) == 1:
        return Ratio(math.exp(mean), None)
    margin = margin_of_mean(logs)
    return Ratio(math.exp(mean), (math.exp(mean - margin), math.exp(mean + margin)))


def margin_of_mean(values: Sequence[float]) -> float:
    """Half the width of the mean's 95% confidence interval. Needs two values or more."""
    t = _T[max(freedom for freedom in _T if freedom < len(values))]
    return t * statistics.stdev(values) / math.sqrt(len(values))
