"""The labelled values of a product, a job or a notice: its facts.

A page alone shows them by standing together, or by being a price under the headline. A template
also knows the labels whose values differ from page to page, and those that are only the site's.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from html import unescape
from typing import Any

from topic_crawler.extraction.credits import stated
from topic_crawler.extraction.dates import find_date
from topic_crawler.extraction.head import Head
from topic_crawler.extraction.layout import CELLS, HEADINGS, Layout
from topic_crawler.extraction.result import line_hash

PRICE = "price"
_LONGEST_VALUE, _LABEL_WORDS, _LABEL_BYTES = 300, 4, 42
_LONGEST_LOOSE_VALUE = 80  # one that no table or list of definitions ties to its label
_ABOVE, _BELOW = 20, 8  # blocks round the text
_MAX_FACTS, _SEARCHED = 60, 400  # the second in blocks
_LABEL = r"[^\W\d_][\w .&/()（）'’*°%-]{0,40}?"
_LABELLED = re.compile(
    rf"[•·*-]?\s?(?:[一二三四五六七八九十\d]{{1,2}}[、.．]\s?)?({_LABEL})\s?[:：](?![:/\\=])(?:(?<!\d.)|(?!\d))\s?(.*)"
)
_ONLY_A_LABEL = re.compile(rf"({_LABEL})\s?[:：]?")
_ANOTHER_LABEL = re.compile(r"\s[^\W\d_]{2,8}：|\|")
_FIRST_ITEM = re.compile(r"([•·●▪◆■➢✓]|[*-] )|①|[(（]?[1一][、.．)）](?!\d)")
_SECOND_ITEM = re.compile(r"②|[(（]?[2二][、.．)）]")
_AMOUNT = r"(?:[A-Z]{0,3}\s?[$€£¥￥₹₽]\s?\d[\d., ]*|\d[\d., ]*\s?(?:[$€£元円₽]|zł|kr|EUR|USD|CHF))"
_PRICE = re.compile(rf"(?:~~.{{1,20}}~~ ?)?({_AMOUNT}(?:\s?[-–]\s?{_AMOUNT})?)(?: [^\d]{{1,20}})?")
_SPEECH = re.compile(r'^[“"].*[”"]$|[!?！？]$')
_SENTENCE = re.compile(r"[^\x00-\x7f]{20}.*[。；;]|(?:\S+ ){6}.*[.;]|.{150}")
# These tell of the page itself, and a repost has others.
_CREDIT = re.compile(
    r"来源|來源|作者|编辑|編輯|责编|供稿|撰[稿文写]|摄影|记者|审核|点击|浏览|阅读|访问|字[号体]|分享|标签|关键[词字]"
    r"|发..?[时日]|更新|分类|摘要|[上下前后]一[篇条页]|原标题|位置$|按$|^编者|^[文图注问答]$"
    r"|\b(?:source|authors?|by|photos?|credits?|posted|published|updated|modified|views|hits|share"
    r"|tag(?:s|ged)?|categor\w+|filed|version \d|"
    r"next|previous|notes?|warning|examples?|see also|edit|update|[qa])\b",
    re.I,
)
_ITEM = re.compile(r"Product(?:Group)?$|JobPosting$|Event$")
_PROPERTIES = (
    "sku gtin13 mpn brand color material availability "
    "hiringOrganization jobLocation employmentType baseSalary validThrough "
    "startDate endDate location performer organizer"
).split()
# What a value that is an object of its own is told by, in this order
_PARTS = (
    "name address streetAddress addressLocality addressRegion value minValue maxValue "
    "price lowPrice highPrice currency priceCurrency unitText"
).split()
_DEEPEST = 4


@dataclass(frozen=True)
class Labels:
    """What a template knows of labels, by their hashes."""

    varying: Collection[int] = ()
    fixed: Collection[int] = ()  # the site's own, beside the text: each XOR its value's hash


@dataclass(frozen=True, slots=True)
class Labelled:
    """A label and its value, in `blocks`."""

    label: str
    value: str
    blocks: range

    @property
    def key(self) -> int:
        return line_hash(self.label)


def _tidy(label: str) -> str:
    """Chinese labels are spaced out to one width."""
    label = label.strip()
    return (
        label
        if label.isascii() or any(map(str.isascii, label.replace(" ", "")))
        else label.replace(" ", "")
    )


def _is_a_row(layout: Layout, number: int) -> bool:
    """Whether a block and the next are a row's two cells, in a table with no row of headings."""
    boxes, cells = layout.boxes, list[int]()
    for block in layout.blocks[number : number + 2]:
        cells.append(boxes[block.box].parent if boxes[block.box].tag == "p" else block.box)
    row = boxes[boxes[cells[0]].parent]
    if cells[0] == cells[1] or any(boxes[cell].tag not in CELLS for cell in cells):
        return False
    first = boxes[row.parent].start
    is_headed = boxes[layout.blocks[min(first + 1, number + 1)].box].tag == "th"
    is_alone = (row.start, row.end) == (number, number + 2)
    return is_alone and not is_headed and not layout.blocks[number].linked


def _beside(layout: Layout, number: int) -> Labelled | None:
    """For a label that has a block to itself, before that of its value."""
    blocks, boxes = layout.blocks, layout.boxes
    if number + 1 == len(blocks) or not (found := _ONLY_A_LABEL.fullmatch(blocks[number].text)):
        return None
    box, after = boxes[blocks[number].box], boxes[blocks[number + 1].box]
    is_defined = box.tag == "dt" and after.tag == "dd" and after.end == number + 2
    is_marked_up = is_defined or _is_a_row(layout, number)
    value = blocks[number + 1].text
    has_colon = blocks[number].text.endswith((":", "：")) and box.tag not in HEADINGS
    is_short = len(value) < _LONGEST_LOOSE_VALUE and after.tag not in ("pre", "li")
    is_pair = is_marked_up or (has_colon and is_short and not _LABELLED.match(value))
    if not is_pair or value.endswith((":", "：")):
        return None
    return Labelled(_tidy(found[1]), value, range(number, number + 2))


def _at(layout: Layout, number: int) -> Labelled | None:
    block = layout.blocks[number]
    text, tag = block.text, layout.boxes[block.box].tag
    if ":" in text or "：" in text:
        is_label = tag != "pre" and block.linked < len(text.replace(" ", ""))
        if not is_label or not (found := _LABELLED.fullmatch(text)):
            return None
        if not found[2]:
            return _beside(layout, number)
        if tag not in HEADINGS[:3] and not _ANOTHER_LABEL.search(found[2]):
            return Labelled(_tidy(found[1]), found[2], range(number, number + 1))
    elif len(text) < _LABEL_BYTES and tag in ("td", "th", "dt", "p"):
        return _beside(layout, number)
    return None


def _window(layout: Layout, main: Sequence[int], title: str) -> tuple[range, bool]:
    """From the headline to a little after the text, and whether the headline was found."""
    above = range(main[0], max(-1, main[0] - _ABOVE), -1)
    headline = next((n for n in above if layout.blocks[n].text == title), None)
    start = main[0] if headline is None else headline + 1
    end = min(main[-1] + 1 + _BELOW, len(layout.blocks), start + _SEARCHED)
    return range(start, end), headline is not None


def labelled(layout: Layout, main: Sequence[int], title: str) -> list[Labelled]:
    """All that may be facts, in and round the `main` text."""
    if not main:
        return []
    (window, has_headline), found = _window(layout, main, title), list[Labelled]()
    for number in window:
        text = layout.blocks[number].text
        if len(text) > _LONGEST_VALUE or (found and number in found[-1].blocks):
            continue
        if (pair := _at(layout, number)) and _is_a_fact(pair):
            found.append(pair)
        elif has_headline and number < window.start + _BELOW and (price := _PRICE.fullmatch(text)):
            found.append(Labelled(PRICE, price[1].strip(), range(number, number + 1)))
    return found


def _is_a_fact(pair: Labelled) -> bool:
    label = pair.label
    is_short = len(label.encode()) <= (_LABEL_BYTES if label.isascii() else 30)
    is_brief = is_short and label.count(" ") < _LABEL_WORDS and len(pair.value) <= _LONGEST_VALUE
    return is_brief and not _CREDIT.search(label) and not _SPEECH.search(pair.value)


def _runs(pairs: Sequence[Labelled]) -> Iterator[list[Labelled]]:
    """Those that stand together, with at most one other block between two."""
    run: list[Labelled] = []
    for pair in pairs:
        if run and pair.blocks.start > run[-1].blocks.stop + 1:
            yield run
            run = []
        run.append(pair)
    yield run


def _stand_out(run: Sequence[Labelled], once: Sequence[Labelled]) -> bool:
    """Whether they are facts by themselves, and no dialogue or glossary."""
    brief = sum(not _SENTENCE.match(pair.value) for pair in once)
    return len(once) > 1 and 2 * len(once) > len(run) and 2 * brief > len(once)


def facts_among(
    pairs: Sequence[Labelled], main: Sequence[int], known: Labels, published: str | None
) -> list[Labelled]:
    """A label that comes again is a speaker's, or that of one item among several.

    But the text may well repeat a label that its template has above it.
    """
    labels, in_main, facts = Counter(pair.label for pair in pairs), set(main), list[Labelled]()
    above = Counter(pair.label for pair in pairs if pair.blocks.start < main[0])

    def comes_once(pair: Labelled) -> bool:
        is_the_templates = pair.key in known.varying and pair.blocks.start < main[0]
        return (above if is_the_templates else labels)[pair.label] == 1

    for run in _runs(pairs):
        once = list(filter(comes_once, run))
        stand_out = _stand_out(run, once)
        for pair in once:
            is_inside = pair.blocks.start in in_main
            if published and not (is_inside and stand_out) and find_date(pair.value) == published:
                continue  # it is the byline's
            is_the_sites = pair.key ^ line_hash(pair.value) in known.fixed
            is_placed = is_inside or (pair.blocks.start < main[0] and not is_the_sites)
            if pair.key in known.varying or (is_placed and (stand_out or pair.label == PRICE)):
                facts.append(pair)
    return facts[:_MAX_FACTS]


def is_cut_short(layout: Layout, pair: Labelled) -> bool:
    """Whether its value is only the first item of a list, or the first of several lines."""
    blocks, boxes = layout.blocks, layout.boxes
    last = pair.blocks[-1]
    if last + 1 == len(blocks):
        return False
    following = blocks[last + 1]
    if item := _FIRST_ITEM.match(pair.value):
        bullet = item[1]
        if following.text.startswith(bullet) if bullet else _SECOND_ITEM.match(following.text):
            return True
    box, after = boxes[blocks[last].box], boxes[following.box]
    continued_lists = [each.parent for each in (after, boxes[after.parent]) if each.tag == "dd"]
    while box.start > pair.blocks.start:  # the boxes that hold the value without its label
        if box.end > last + 1 or box.parent in continued_lists:
            return True
        box = boxes[box.parent]
    return False


def declares_an_item(head: Head) -> bool:
    return any(map(_ITEM.search, head.values("@type")))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _items(source: str) -> Iterator[dict[str, Any]]:
    """Those at the top. Any that lie deeper are listed by the page, and are not its subject."""
    try:
        nodes = _listed(json.loads(source, strict=False))
    except (ValueError, RecursionError):
        return
    for node in (node for node in nodes if isinstance(node, dict)):
        for item in (node, *_listed(node.get("@graph")), node.get("mainEntity")):
            types = _listed(item.get("@type")) if isinstance(item, dict) else []
            if item and any(_ITEM.search(str(kind)) for kind in types):
                yield item


def _text(value: Any, depth: int = 0) -> str:
    if value is None or depth > _DEEPEST:
        return ""
    if isinstance(value, list):
        return ", ".join(filter(None, (_text(part, depth + 1) for part in value)))
    if isinstance(value, dict):
        return " ".join(filter(None, (_text(value.get(name), depth + 1) for name in _PARTS)))
    return re.sub(r"^https?://schema\.org/", "", unescape(str(value)))


def declared_facts(head: Head) -> dict[str, str]:
    """By schema.org's names. A page with several items has none of its own."""
    items = [item for data in head.data for item in _items(data)] if declares_an_item(head) else []
    if not items or len({str(item.get("name")) for item in items}) > 1:
        return {}
    item = items[0]
    offer = next((offer for offer in _listed(item.get("offers")) if isinstance(offer, dict)), {})
    amounts = (
        {k: v for k, v in offer.items() if "price" in k.lower()},
        offer.get("priceSpecification"),
    )
    prices = (_text(_listed(amount)[:1]) for amount in amounts)
    found = {PRICE: next((price for price in prices if re.search("[1-9]", price)), "")}
    found |= {name: _text(item.get(name, offer.get(name))) for name in _PROPERTIES}
    return {name: text for name, value in found.items() if (text := stated(value))}
