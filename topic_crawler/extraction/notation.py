"""Raised, lowered and struck text, written so that plain text keeps its meaning."""

import re
from itertools import groupby

from topic_crawler.extraction.layout import LOWERED, RAISED, STRUCK, Layout

_SIGNS = "0123456789+-−–="
_FORMS = {
    RAISED: (str.maketrans(_SIGNS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼"), "^"),
    LOWERED: (str.maketrans(_SIGNS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌"), "_"),
}
_NUMBER = re.compile(r"[\d+−–=-]+(?:, ?\d+)*")
# Citations in brackets, the ends of ordinals, signs such as ®, and whole remarks in small type
_CLEAR_AS_IT_IS = re.compile(r"[\[(［【（].*[\])］】）]|st|nd|rd|th|er|re|ème|TM|\W*|.{25,}", re.S)


def rewrite(layout: Layout, start: int) -> None:
    """Changes the runs from `start` on, and keeps their number."""
    runs, marks = layout.runs, layout.marks
    for flag in (RAISED, LOWERED, STRUCK):
        # Markdown's marks for struck text cannot reach into a link.
        groups = groupby(
            range(start, len(runs)),
            lambda n: (marks[n][1] & flag, flag == STRUCK and id(marks[n][0])),  # noqa: B023
        )
        for (is_marked, _), group in groups:
            if is_marked and (places := [n for n in group if runs[n].strip()]):
                _rewrite(runs, places[0], places[-1], flag)


def _rewrite(runs: list[str], first: int, last: int, flag: int) -> None:
    whole = "".join(runs[first : last + 1]).strip()
    if flag == STRUCK:
        runs[first] = f" ~~{runs[first].lstrip()}"
        runs[last] = f"{runs[last].rstrip()}~~ "
        return
    forms, sign = _FORMS[flag]
    if _NUMBER.fullmatch(whole):
        runs[first : last + 1] = [run.translate(forms) for run in runs[first : last + 1]]
    elif not _CLEAR_AS_IT_IS.fullmatch(whole):
        opening, closing = ("(", ")") if len(whole) > 1 else ("", "")
        runs[first] = f"{sign}{opening}{runs[first].lstrip()}"
        runs[last] = runs[last].rstrip() + closing + " " * runs[last][-1].isspace()
