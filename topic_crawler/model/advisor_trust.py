"""How far to trust an advisor: by how well its grades agree with what the crawl believed anyway.

An advisor that knows the subject agrees with the crawl in the main, and where it differs is worth
hearing. One whose grades are noise agrees no more than chance would, and is ignored.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topic_crawler.model.weights import Values

_FULL_TRUST = 0.2  # a correlation
_MARGIN = 2.0  # standard errors, which are taken off it
_LINK_ON_PAGE, _PAGE_ON_PAGE = 1.2, 2.0  # log-odds that a trusted top grade adds to a page


@dataclass
class Agreement:
    """Running sums over pairs of a grade and a belief."""

    count: float = 0.0
    grades: float = 0.0
    beliefs: float = 0.0
    grade_squares: float = 0.0
    belief_squares: float = 0.0
    products: float = 0.0

    def add(self, grade: float, belief: float) -> None:
        self.count += 1
        self.grades += grade
        self.beliefs += belief
        self.grade_squares += grade**2
        self.belief_squares += belief**2
        self.products += grade * belief

    @property
    def trust(self) -> float:
        """From 0 to 1."""
        spread = (self.count * self.grade_squares - self.grades**2) * (
            self.count * self.belief_squares - self.beliefs**2
        )
        if spread <= 1e-9:
            return 0.0
        correlation = (self.count * self.products - self.grades * self.beliefs) / math.sqrt(spread)
        return min(max((correlation - _MARGIN / math.sqrt(self.count)) / _FULL_TRUST, 0), 1)


def centred_grades(grades: Sequence[float | None]) -> Values:
    """From -1 for the lowest grade to 1 for the highest, and 0 for none."""
    return np.array([0.0 if grade is None or grade < 0 else 2 * grade - 1 for grade in grades])


def page_shifts(
    links: Sequence[float | None], pages: Sequence[float | None], trust: float
) -> Values:
    """What the advisor adds to each page's log-odds. A page's grade replaces its link's."""
    is_graded = [grade is not None and grade >= 0 for grade in pages]
    return trust * np.where(
        is_graded, _PAGE_ON_PAGE * centred_grades(pages), _LINK_ON_PAGE * centred_grades(links)
    )
