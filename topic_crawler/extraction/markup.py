"""Markup to a tree, within limits on the parser's time and memory."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser

from topic_crawler.reasons import FetchError, Reason

_VOID = "area base br col embed frame hr img input link meta param source track wbr".split()
_NEVER_NESTED = frozenset([*_VOID, *"a dd dt li nobr option p tbody td th thead tr".split()])
_FORMATTING = "b big code em font i s small strike strong tt u".split()
_MAX_CLONES = 500_000

_TAG = re.compile(r"<(/?)([a-zA-Z][\w:-]*)")
_FORMATTING_TAG = re.compile(rf"<(/?)(?:{'|'.join(_FORMATTING)})[\s>]", re.I)
_SELF_CLOSED = r"<({})(\s[^<>]*+(?<=/)|/)>"
# Left open, one of these would swallow the rest of the page.
_SWALLOWING = re.compile(
    _SELF_CLOSED.format(
        "(?=[stinc])(?:script|style|title|textarea|iframe|noscript|select|template|canvas)"
    ),
    re.I,
)
_ANY_SELF_CLOSED = re.compile(
    _SELF_CLOSED.format(rf"(?!(?:{'|'.join(_VOID)})\b)[a-z][\w:-]*"), re.I
)


def parse_markup(markup: str, max_nesting: int, is_xml: bool = False) -> LexborHTMLParser:
    """Raises `FetchError` for markup that would take the parser too long."""
    tags = markup.count("<")
    is_large = tags > 2 * max_nesting
    markup = (_ANY_SELF_CLOSED if is_xml or is_large else _SWALLOWING).sub(_with_end_tag, markup)
    if is_large or _may_clone_much(markup, tags):
        _check_shape(markup, max_nesting)
    return LexborHTMLParser(markup)


def _with_end_tag(tag: re.Match[str]) -> str:
    return f"<{tag[1]}{tag[2][:-1]}></{tag[1]}>"


def _may_clone_much(markup: str, tags: int) -> bool:
    if tags * tags < 4 * _MAX_CLONES:
        return False
    slashes = _FORMATTING_TAG.findall(markup)
    return abs(len(slashes) - 2 * slashes.count("/")) * tags > _MAX_CLONES


def _check_shape(markup: str, max_nesting: int) -> None:
    """Parsing time is quadratic in depth, and open formatting is cloned into each paragraph."""
    depths: Counter[str] = Counter()
    depth = formatting = clones = 0
    for closing, name in _TAG.findall(markup):
        name = name.lower()
        if name not in _NEVER_NESTED:
            change = -min(1, depths[name]) if closing else 1
            depths[name] += change
            depth += change
            formatting += change * (name in _FORMATTING)
        if name in ("td", "th"):  # a cell starts afresh
            formatting = 0
        elif not closing and name in ("p", "div", "li", "dd", "dt"):
            clones += max(0, formatting)
        if depth > max_nesting:
            raise FetchError(Reason.TOO_COMPLEX, f"elements nest more than {max_nesting} deep")
        if clones > _MAX_CLONES:
            raise FetchError(Reason.TOO_COMPLEX, "too many formatting elements are left open")
