"""The date of publication: the best of the dates in a page's metadata, its URL and its text."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import accumulate, islice

from topic_crawler import urls
from topic_crawler.extraction.features import Blocks, declared_types
from topic_crawler.extraction.head import Head
from topic_crawler.extraction.layout import Layout
from topic_crawler.extraction.trained import Model, Table

_LANGUAGES = ("en", "de", "de_AT", "fr", "es", "pt", "it", "nl", "ru")  # whose months are known
_YEAR = re.compile(r"(?:19[89]|20[0-4])\d")
_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_AFTER_YEAR = re.compile(
    r" ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)|[-/]?(?P<packed>[01]\d[0-3]\d)"
)
_BEFORE_YEAR = [
    re.compile(rf"{pattern}$")
    for pattern in (
        rf"(?<!\d){_DAY}\.?[ -](?:de |of )?{_NAME},?[ -](?:de )?",
        rf"{_NAME} {_DAY},? ",
        r"(?<![\d.])(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)[-/.] ?",
    )
]
_SOURCES = ("url", "meta", "structured", "script", "time", "text")
_CUE = 30  # characters before a date
_MAX_IN_TEXT = 40
_MIN_PROBABILITY = 0.3


@dataclass(frozen=True, slots=True)
class Mention:
    """A date, and where in the page it was found."""

    day: date
    source: str
    names: str = ""
    cue: str = ""  # the words before it
    block: int | None = None


@cache
def _months() -> dict[str, int]:
    """Each month's number by its names, and by their beginnings of three letters or more."""
    from babel import Locale

    names = (
        (name.lower().rstrip("."), number)
        for language in reversed(_LANGUAGES)
        for context in Locale.parse(language).months.values()
        for width in ("wide", "abbreviated")
        for number, name in context[width].items()
    )
    return {name[:end]: number for name, number in names for end in range(3, len(name) + 1)}


def _day(text: str, year: re.Match[str], month_first: bool) -> tuple[date, int] | None:
    """The date that this year is part of, and where in the text it starts."""
    at = year.start()
    found = _AFTER_YEAR.match(text, year.end()) if not text[at - 1 : at].isdigit() else None
    if not found and not text[year.end() : year.end() + 1].isdigit():
        found = next(
            filter(None, (p.search(text, max(0, at - 25), at) for p in _BEFORE_YEAR)), None
        )
    if not found:
        return None
    parts = found.groupdict()
    if packed := parts.get("packed"):
        month, day = int(packed[:2]), int(packed[2:])
    elif name := parts.get("name", "").lower():
        month, day = _months().get(name, 0), int(parts["day"])
    else:
        month, day = int(parts["month"]), int(parts["day"])
        if parts.get("mark") and (
            month > 12 or (month_first and parts["mark"] != "." and day < 13)
        ):
            month, day = day, month
    try:
        return date(int(year[0]), month, day), min(at, found.start())
    except ValueError:
        return None


def _days(text: str, month_first: bool = False) -> Iterator[tuple[date, int]]:
    return filter(None, (_day(text, year, month_first) for year in _YEAR.finditer(text)))


def find_date(text: str, month_first: bool = False) -> str | None:
    """The first real calendar date in a text, in ISO form."""
    return next((day.isoformat() for day, _ in _days(text, month_first)), None)


def is_month_first(head: Head) -> bool:
    return head.lang.lower() in ("", "en", "en-us")


def declared_mentions(url: str, head: Head, layout: Layout) -> list[Mention]:
    """The dates that the URL and the markup state for machines."""
    blocks = layout.blocks
    declared: list[tuple[str, str, str, int | None]] = [(urls.split(url)[2], "url", "", None)]
    declared += [(value[:200], "meta", name, None) for name, value in head.meta.items()]
    dated = [pair for pair in head.structured if "date" in pair[0].lower()]
    declared += [(value, "structured", key, None) for key, value in dated[:_MAX_IN_TEXT]]
    declared += [(value, "script", key, None) for key, value in head.scripted_dates]
    for number, names, value in layout.times[:_MAX_IN_TEXT]:
        declared.append((value, "time", names, min(number, len(blocks) - 1)))
    return [
        Mention(day, source, names, "" if at is None else blocks[at].text[:_CUE], at)
        for value, source, names, at in declared
        for day, _ in islice(_days(value, is_month_first(head)), 1)
    ]


def mentions(url: str, blocks: Blocks, start: int) -> list[Mention]:
    """`start` is the block at which the main text begins."""
    layout, month_first = blocks.layout, is_month_first(blocks.head)
    found = declared_mentions(url, blocks.head, layout)
    text, ends = "\n".join(blocks.texts), list(accumulate(len(text) + 1 for text in blocks.texts))
    years = [(bisect_right(ends, year.start()), year) for year in _YEAR.finditer(text)]
    years.sort(key=lambda pair: (blocks.sizes[pair[0]] > 200, abs(pair[0] - start)))
    for number, year in years[:_MAX_IN_TEXT]:
        if parsed := _day(text, year, month_first):
            block = layout.blocks[number]
            box = layout.boxes[block.box]
            names = f"{block.names} {box.names or layout.boxes[box.parent].names}"
            found.append(
                Mention(
                    parsed[0], "text", names, text[max(0, parsed[1] - _CUE) : parsed[1]], number
                )
            )
    return found


def date_features(
    url: str, blocks: Blocks, probabilities: Table, start: int, found: list[Mention], model: Model
) -> list[list[float]]:
    days = sorted({mention.day for mention in found})
    counts, sources = Counter(m.day for m in found), {(m.day, m.source) for m in found}
    cues = [(*model.cues["date names"][m.names], *model.cues["date words"][m.cue]) for m in found]
    best_cue = max(cue[0] for cue in cues)
    nearest = min((abs(m.block - start) for m in found if m.block is not None), default=0)
    page = [
        math.log(len(days)),
        *(any(m.source == source for m in found) for source in _SOURCES),
        *declared_types(blocks.head),
        best_cue,
    ]
    rows, seen = [], set()
    for mention, cue in zip(found, cues, strict=True):
        day, number, shown = mention.day, mention.block, [0.0] * 8
        if number is not None:
            distance = abs(number - start)
            shown = [
                number <= start,
                math.log1p(distance),
                distance == nearest,
                probabilities[number],
                math.log(blocks.sizes[number]),
                blocks.link_share[number],
                number / blocks.count,
                ":" in blocks.texts[number],
            ]
        rows.append(
            [
                *(mention.source == source for source in _SOURCES),
                *((day, source) in sources for source in _SOURCES),
                *cue,
                *shown,
                *page,
                mention.source not in seen,
                math.log(counts[day]),
                day == days[0],
                day == days[-1],
                math.log1p((days[-1] - day).days),
                str(day.year) in url,
                f"{day.year}/{day.month:02}" in url,
            ]
        )
        seen.add(mention.source)
    return rows


def published(
    url: str, blocks: Blocks, probabilities: Table, start: int, model: Model
) -> str | None:
    if not (found := mentions(url, blocks, start)):
        return None
    scores = model.networks["date"].probability(
        date_features(url, blocks, probabilities, start, found, model)
    )
    return found[int(scores.argmax())].day.isoformat() if scores.max() >= _MIN_PROBABILITY else None
