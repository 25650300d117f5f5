"""Whether what a page says has changed, and not just its clock, its order or how we read it."""

import calendar
import re
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from rapidfuzz.distance import Indel

from topic_crawler import urls
from topic_crawler.doctypes import type_by_path
from topic_crawler.extraction.head import header_value
from topic_crawler.extraction.media import markdown_of, parse
from topic_crawler.extraction.result import ARTICLE, DOCUMENT, ExtractedPage, Rules
from topic_crawler.extraction.titles import letters
from topic_crawler.ingest import changed_numbers
from topic_crawler.page import PageMetadata, changed_facts
from topic_crawler.reasons import FetchError

_LINK = re.compile(r"(?<!!)\[((?:\\.|[^\[\]\\])+)\]\((https?://[^()\s]+)\)")
_BULLET = re.compile(r"^[ >]*- (.+)", re.M)
_ONE_TIME_VALUE = re.compile(r"=(?:[^&]{16,}|\d{10,})")  # a signature, a session or a time
_LINK_ALONE = re.compile(r"[-*#>\d. ]*\[(.*)\]\(\S*\)[\d\W]*")
_WEEKDAY_OR_TIME = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:星期|周).|\d\d?:\d\d", re.I
)


@dataclass(frozen=True)
class Version:
    """A page as it was at one visit, with its response if that is stored."""

    page: ExtractedPage
    at: float
    response: tuple[list[tuple[str, str]], bytes] | None = None

    def with_markdown(self) -> "Version":
        """Where that was deferred."""
        page = self.page
        if not page.blocks or self.response is None:
            return self
        headers, body = self.response
        content_type = header_value(headers, "content-type")
        markdown = markdown_of(page.url, content_type, body, page.blocks, page.text)
        return replace(self, page=replace(page, markdown=markdown, blocks=b""))

    def whole(self) -> ExtractedPage:
        """With all the text of its body, by today's extractor."""
        if self.response is None or self.page.kind == DOCUMENT:
            return self.page
        headers = {name.lower(): value for name, value in self.response[0]}
        try:
            return parse(self.page.url, self.response[1], headers, Rules(selector="body"))
        except FetchError:
            return self.page

    def said(self) -> set[str]:
        """The letters of its main text's lines, but for links at an article's ends."""
        lines = set(map(letters, self.page.text.splitlines())) - {""}
        marked = list(filter(None, self.page.markdown.splitlines()))
        for end in (marked, marked[::-1]) if self.page.kind == ARTICLE else ():
            links = takewhile(bool, map(_LINK_ALONE.fullmatch, end))
            lines -= {letters(link[1]) for link in links if link}
        return lines

    def bullets(self) -> set[str]:
        """The letters of the items of its unordered lists."""
        return {letters(_LINK.sub(r"\1", item)) for item in _BULLET.findall(self.page.markdown)}

    def days(self) -> list[datetime]:
        """Those that it may have been at the site."""
        moment = datetime.fromtimestamp(self.at, UTC)
        return [moment + timedelta(hours=hours) for hours in (-12, 0, 14)]

    def is_dated_today(self) -> bool:
        return self.page.published in {day.date().isoformat() for day in self.days()}

    def without_today(self, line: str) -> str:
        for day in self.days():
            month = rf"(?:0?{day.month}|{calendar.month_abbr[day.month]}[a-z]*)"
            number = rf"0?{day.day}(?:st|nd|rd|th|日)?"
            orders = (
                (day.year, month, number),
                (number, month, day.year),
                (month, number, day.year),
            )
            today = "|".join(r"\D{1,2}".join(map(str, order)) for order in orders)
            line, found = re.subn(rf"(?<!\d)(?:{today})(?!\d)", "\1", line, flags=re.I)
            if found:
                return _WEEKDAY_OR_TIME.sub("", line)
        return line


class DoubtfulLine(NamedTuple):
    """A line in which numbers have risen. The site's other pages must show if they are counters."""

    before: str
    after: str
    rises: changed_numbers.Rises


@dataclass(frozen=True)
class Difference:
    """The lines that a page has surely lost and gained, and those that are in doubt."""

    removed: list[str]
    added: list[str]
    doubts: list[DoubtfulLine]
    facts: list[list[str]] = field(default_factory=list)  # each label, old value and new value

    @property
    def is_sure(self) -> bool:
        return bool(self.removed or self.added)


def reads_the_same(page: ExtractedPage, stored: PageMetadata, text: str) -> bool:
    return (page.text, page.title, page.published) == (text, stored.title, stored.published)


def difference_between(old: Version, new: Version) -> Difference | None:
    """Both responses are read whole, so that a line which only we had missed is no change."""
    if old.response and new.response and old.response[1] == new.response[1]:
        return None
    if not (old.response and new.response):
        old, new = replace(old, response=None), replace(new, response=None)
    before, after = old.whole(), new.whole()
    removed, added = _lines_lost_and_gained(before.text.splitlines(), after.text.splitlines())
    removed, added = _without_shuffled(removed, added, old.bullets() & new.bullets())
    removed, added, doubts = _without_numbers(removed, added, old, new)
    was_said, is_said = old.said(), new.said()
    removed = [line for line in removed if letters(line) in was_said]
    added = [line for line in added if letters(line) in is_said]
    doubts = [doubt for doubt in doubts if letters(doubt.after) in is_said]
    is_clock = old.is_dated_today() and new.is_dated_today()
    for name in ("title",) if is_clock else ("published", "title"):
        was, now = getattr(old.page, name), getattr(new.page, name)
        if was and now and was != now and _has_changed(name, was, now, before, after):
            removed, added = [was, *removed], [now, *added]
    for anchor, was, now in moved_links(old, new):
        removed, added = [*removed, f"{anchor} <{was}>"], [*added, f"{anchor} <{now}>"]
    return (
        _with_facts(Difference(removed, added, doubts), old, new)
        if removed or added or doubts
        else None
    )


def _with_facts(found: Difference, old: Version, new: Version) -> Difference:
    """A fact that has risen, such as a price, is no counter unless it is a bare number."""
    changed = changed_facts(old.page.details, new.page.details)
    values = [now for _, now in changed.values() if not now.replace(",", "").isdigit()]
    sure = [doubt for doubt in found.doubts if any(value in doubt.after for value in values)]
    added = found.added + [doubt.after for doubt in sure]
    return Difference(
        found.removed + [doubt.before for doubt in sure],
        added,
        [doubt for doubt in found.doubts if doubt not in sure],
        [[k, was, now] for k, (was, now) in changed.items() if any(now in line for line in added)],
    )


def _has_changed(
    name: str, was: str, now: str, before: ExtractedPage, after: ExtractedPage
) -> bool:
    """Whether a title or a date that we read differently is different in the page."""
    is_replaced = was in before.text and was not in after.text and now not in before.text
    return is_replaced or getattr(before, name) != getattr(after, name)


def _lines_lost_and_gained(before: list[str], after: list[str]) -> tuple[list[str], list[str]]:
    steps = Indel.editops(before, after)
    return (
        [before[step.src_pos] for step in steps if step.tag == "delete"],
        [after[step.dest_pos] for step in steps if step.tag == "insert"],
    )


def _without_shuffled(
    removed: list[str], added: list[str], bullets: set[str]
) -> tuple[list[str], list[str]]:
    moved = {line for line in set(removed) & set(added) if letters(line) in bullets}
    return [x for x in removed if x not in moved], [x for x in added if x not in moved]


def _without_numbers(
    removed: list[str], added: list[str], old: Version, new: Version
) -> tuple[list[str], list[str], list[DoubtfulLine]]:
    """Takes out the pairs of lines in which only time has passed, or numbers have risen."""
    doubts = []
    for old_form, new_form in ((old.without_today, new.without_today), (str, str)):
        unpaired: defaultdict[str, deque[int]] = defaultdict(deque)
        for place, line in enumerate(removed):
            if len(line) <= changed_numbers.LONGEST_LINE:
                unpaired[changed_numbers.without_numbers(old_form(line))].append(place)
        paired, rest = set(), []
        for line in added:
            alike = len(line) <= changed_numbers.LONGEST_LINE and unpaired.get(
                changed_numbers.without_numbers(new_form(line))
            )
            earlier = removed[place := alike.popleft()] if alike else line
            rises = None
            if earlier != line:
                rises = changed_numbers.rises(old_form(earlier), new_form(line), new.at - old.at)
            if rises is None:
                rest.append(line)
                continue
            paired.add(place)
            doubts += [DoubtfulLine(earlier, line, rises)] if rises else []
        removed, added = [x for place, x in enumerate(removed) if place not in paired], rest
    return removed, added, doubts


def _destination(url: str) -> str:
    key = urls.key(url.partition("#")[0])
    return key.partition("?")[0] if _is_file(url) else _ONE_TIME_VALUE.sub("", key)


def _is_file(url: str) -> bool:
    return type_by_path(urls.split(url.partition("#")[0])[2]) is not None


def moved_links(old: Version, new: Version) -> list[tuple[str, str, str]]:
    """The links in an article that keep their words and lead elsewhere, with both targets."""
    if new.page.kind != ARTICLE or old.page.markdown == new.page.markdown:
        return []
    before, after = (_LINK.findall(version.page.markdown) for version in (old, new))
    were, are = ({_destination(url) for _, url in links} for links in (before, after))
    lost = {anchor: url for anchor, url in before if _destination(url) not in are}
    said = "\n".join(new.said())
    return [
        (anchor, lost[anchor], url)
        for anchor, url in after
        if anchor in lost and _destination(url) not in were
        if _is_file(url) or letters(anchor) in said
    ]
