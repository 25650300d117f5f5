"""What an element's attributes say of it: its names, whether it shows, and what it stands for."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import count

from selectolax.lexbor import LexborNode

from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.layout import HEADINGS, LOWERED, RAISED, STRUCK, Attributes

LONGEST_NAMES = 200
TAGS_BY_ROLE = {"table": "table", "grid": "table", "row": "tr", "cell": "td", "gridcell": "td"}
TAGS_BY_ROLE |= {"columnheader": "th", "rowheader": "th", "tab": "label"}
_UNSEEN = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|font-size\s*:\s*0(?:px)?\s*(?:;|!|$)"
    r"|(?:left|text-indent)\s*:\s*-\d{4}",
    re.I,
)
_STYLES = {
    STRUCK: re.compile(r"line-through", re.I),
    RAISED: re.compile(r"vertical-align\s*:\s*super", re.I),
    LOWERED: re.compile(r"vertical-align\s*:\s*sub", re.I),
}
_AS_TYPED = re.compile(r"white-space\s*:\s*pre\s*(?:;|!|$)|mono.*pre-wrap|pre-wrap.*mono", re.I)
_SCRIPTED_LINK = re.compile(
    r"""(?:location(?:\.href)?\s*=|location\.(?:assign|replace)\s*\(|\bopen\s*\()\s*"""
    r"""(["'])([^"'\s]+)\1(?!\s*\+)"""
)
# The id of a heading or a section repeats its words, which may be any words at all.
_NAMED_BY_WORDS = frozenset({*HEADINGS, "section", "dt"})
_LASTING_NAME = re.compile(r"(?<!\S)[A-Za-z_][A-Za-z_-]{0,40}(?:(?<=[a-z])\d)?(?!\S)")
_FIRST_NAME = Memo(lambda names: found[0] if (found := _LASTING_NAME.search(names)) else "", 5000)
_NUMBERS = re.compile(r"[\d\s.:|]*")
_LONGEST_BUTTON, _LONGEST_OFFER = 20, 500
_CALL_TO_ACT = (
    'button, form, a[class*="btn"], a[class*="button"], a[href*="subscri"], a[href*="login"]'
)
_ROMAN = list(
    zip(
        "m cm d cd c xc l xl x ix v iv i".split(),
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        strict=True,
    )
)


class Purpose(Enum):
    """What the class of an element may show it to be."""

    CONTROL = auto()  # it is no part of the text
    OFFER = auto()  # it may ask the reader to pay or sign in
    TYPESET = auto()  # the drawing of a formula, which may follow its source
    GUTTER = auto()
    BUTTON = auto()
    LINE = auto()
    LISTING = auto()
    DENOMINATOR = auto()
    SPOKEN = auto()  # it is there for screen readers alone


_PURPOSES = {
    Purpose.CONTROL: r"editsection|(?<!\S)(?:MathJax(?:_[A-Z]\w+)?|jammer)(?!\S)",
    Purpose.OFFER: r"(?i:(?:pay|reg|login)[-_]?wall|subscri(?:be|ption)|(?<![a-z])(?:piano|meter))",
    Purpose.TYPESET: r"katex-html",
    Purpose.GUTTER: r"(?i:line-?no|line[-_]?num|gutter|blob-num|pre-numbering)|(?<!\S)lnt?(?!\S)",
    Purpose.BUTTON: r"(?i:copy(?!r)|clipboard)",
    Purpose.LINE: r"(?<!\S)(?:\w+[-_]){0,2}line(?!\S)",
    Purpose.LISTING: r"(?i:code|fragment|highlight|syntax)",
    Purpose.DENOMINATOR: r"(?<!\S)(?:den|denom|denominator)(?!\S)",
    Purpose.SPOKEN: r"(?i:sr-only|screen-?reader|visually-?hidden|assistive)",
}


def _purpose(classes: str) -> Purpose | None:
    classes = classes[:LONGEST_NAMES]
    return next((found for found, sign in _PURPOSES.items() if re.search(sign, classes)), None)


PURPOSES = Memo(_purpose, 10_000)
STYLES = Memo(lambda css: sum(flag for flag, sign in _STYLES.items() if sign.search(css)), 2000)


def scripted_targets(script: str) -> list[str]:
    """The addresses that a script plainly goes to or opens."""
    return [target.replace("\\/", "/") for _, target in _SCRIPTED_LINK.findall(script)]


def is_hidden(attributes: Attributes) -> bool:
    style = attributes.get("style")
    return "hidden" in attributes or bool(style and _UNSEEN.search(style))


def names(tag: str, attributes: Attributes) -> str:
    get = attributes.get
    own_id = "" if tag in _NAMED_BY_WORDS else get("id") or ""
    joined = f"{get('role') or ''} {get('itemprop') or ''} {own_id} {get('class') or ''}"
    return joined.strip()[:LONGEST_NAMES]


def selector(tag: str, attributes: Attributes) -> str:
    if name := _FIRST_NAME[attributes.get("class") or ""]:
        return f".{name}"
    name = "" if tag in _NAMED_BY_WORDS else _FIRST_NAME[attributes.get("id") or ""]
    # A long id is most likely made from a heading, and so is this page's alone.
    return f"#{name}" if name and name.count("-") < 2 and not name.isupper() else ""


def is_boilerplate(purpose: Purpose, node: LexborNode, in_code: bool) -> bool:
    """Whether it is a control, a paywall's offer, or the line numbers or Copy button of code."""
    if purpose is Purpose.OFFER:  # the text behind a paywall may have the same name
        asks = node.tag != "p" and node.css_first(_CALL_TO_ACT) is not None
        return asks and len(node.text(strip=True)) < _LONGEST_OFFER and not node.css_first("h1")
    if purpose is Purpose.GUTTER:
        return _NUMBERS.fullmatch(node.text()) is not None
    if purpose is Purpose.BUTTON:
        text = node.text().strip().lower()
        return (in_code and len(text) < _LONGEST_BUTTON) or text in ("copy", "复制", "复制代码")
    return purpose is Purpose.CONTROL


def keeps_spaces(css: str) -> bool:
    return "pre" in css and _AS_TYPED.search(css[:500]) is not None


def holds_lines(node: LexborNode) -> bool:
    """Whether it opens with a line of code that is an element of its own."""
    first = next(node.iter(), None)
    if node.tag == "table":
        first = node.css_first("td:last-child")
        return first is not None and "code" in (first.attributes.get("class") or "")
    if first is None or first.tag != "div":
        return False
    return PURPOSES[first.attributes.get("class") or ""] is Purpose.LINE


def _whole_number(text: str | None) -> int | None:
    return int(text) if text and len(text) < 10 and text.strip().isdecimal() else None


class Numbering:
    """Gives the items of an `<ol>` their numbers or letters."""

    def __init__(self, node: LexborNode, attributes: Attributes) -> None:
        self._kind, self._step = (
            attributes.get("type") or "1",
            -1 if "reversed" in attributes else 1,
        )
        start = _whole_number(attributes.get("start"))
        if start is None:
            start = sum(child.tag == "li" for child in node.iter()) if self._step < 0 else 1
        self._numbers: Iterator[int] = count(start, self._step)

    def next_label(self, value: str | None) -> str:
        if (stated := _whole_number(value)) is not None:
            self._numbers = count(stated, self._step)
        number, label = next(self._numbers), ""
        if self._kind not in ("a", "A", "i", "I") or not 0 < number < 4000:
            return str(number)
        while number and self._kind in "aA":
            number, letter = divmod(number - 1, 26)
            label = chr(ord("a") + letter) + label
        for numeral, worth in _ROMAN:
            times, number = divmod(number, worth)
            label += numeral * times
        return label.upper() if self._kind.isupper() else label
