"""Markup to a tree, within limits on time and memory, and what CSS selectors take from it."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser, LexborNode

from topic_crawler.arguments import split_selector
from topic_crawler.extraction.layout import Layout
from topic_crawler.extraction.result import Rules, printable
from topic_crawler.extraction.walker import layout_of
from topic_crawler.reasons import FetchError, Reason

_VOID = "area base br col embed frame hr img input link meta param source track wbr".split()
_NEVER_NESTED = frozenset([*_VOID, *"a dd dt li nobr option p tbody td th thead tr".split()])
_FORMATTING = "b big code em font i s small strike strong tt u".split()
_MAX_CLONES = 500_000

# The commonest tags that bear on neither limit are passed over.
_TAG = re.compile(r"<(/?)(?!(?:a|option|img|br|tr)[\s>]|(?<=/)(?:li|p|d[dt])>)([a-zA-Z][\w:-]*)")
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


def selected(tree: LexborHTMLParser, rules: Rules) -> Layout | None:
    """What the user's selector matches, without the matches that lie within others."""
    parts, chosen = [], set()
    for node in tree.css(rules.selector) if rules.selector else ():
        outer = node.parent
        while outer is not None and outer.mem_id not in chosen:
            outer = outer.parent
        chosen.add(node.mem_id)
        if outer is None:
            parts.append(f"<div>{node.html}</div>")
    layout = layout_of(LexborHTMLParser("".join(parts))) if parts else None
    return layout if layout and layout.blocks else None


def users_fields(tree: LexborHTMLParser, rules: Rules) -> dict[str, str | None]:
    """Each is the text of its selector's first match, or with `::attr(name)` that attribute."""
    fields = {}
    for name, selector in rules.fields:
        css, attribute = split_selector(selector)
        value = None
        if node := tree.css_first(css):
            value = node.attributes.get(attribute) if attribute else _shown_text(node, rules)
        fields[name] = value and printable(value).strip()
    return fields


def _shown_text(node: LexborNode, rules: Rules) -> str:
    layout = layout_of(parse_markup(f"<table><td>{node.html}", rules.max_nesting))
    return "\n".join(block.text for block in layout.blocks) or node.attributes.get("content") or ""
