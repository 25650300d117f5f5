"""Whether what a page says has changed, and not just its counters, its clock or how we read it."""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from rapidfuzz.distance import Indel

from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import ARTICLE, DOCUMENT, ExtractedPage, Rules
from topic_crawler.extraction.titles import letters
from topic_crawler.reasons import FetchError
from topic_crawler.store.events import Edit

_SHOWN_LINES, _SHOWN_LENGTH = 20, 1000
_LONGEST_BYLINE = 200  # characters; in a longer line, every number is the author's
_NUMBER = r"\d(?:[\d,.]*\d)?\s?[kmw万萬千]?\+?"
_COUNTED = (
    r"(?:page ?)?views?|viewed|reads?|readers|hits|visits|visitors?|clicks|likes?|downloads"
    r"|comments?|repl(?:y|ies)|responses|shared|online|aufrufe|kommentare|vues|visitas|vistas"
    r"|просмотр\w*|阅读|閱讀|浏览|瀏覽|点击|點擊|點閱|访问|訪問|访客|查看|人气|人氣|热度|评论|評論"
    r"|回复|点赞|收藏|下载|在线|围观|閲覧|조회"
)
_UNIT = r"(?:second|sec|minute|min|hour|day|week|month|year)s?"
_VOLATILE = re.compile(
    rf"(?<![a-z])(?:{_COUNTED})(?: ?count(?:er)?)?[次人总量数數수]{{0,2}}\W{{0,3}}{_NUMBER}"
    rf"|{_NUMBER}\s?[次人条條个位]{{0,2}}已?(?:{_COUNTED})(?![a-z])"
    rf"|(?:\d+|an?) {_UNIT} ago|just now|yesterday"
    r"|\d+\s?(?:秒|分[钟鐘]|小[时時]|天|周|个月|年)前|刚刚|昨天"
    r"|(?:generated|rendered|served|loaded|(?:current|server) time|today is"
    r"|当前时间|今天是|现在是|耗时)"
    r"(?: in| at| on| is)?\W{0,3}(?:\w+,? ){0,3}\d.*"
    r"|\d\d?:\d\d:\d\d[.\d]*",
    re.I,
)
_LINK_ALONE = re.compile(r"[-*#>\d. ]*\[(.*)\]\(\S*\)[\d\W]*")
_WEEKDAY_OR_TIME = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:星期|周).|\d\d?:\d\d", re.I
)


@dataclass(frozen=True)
class Version:
    """A page as it was at one visit, with its response if that is stored."""

    page: ExtractedPage
    at: float
    response: tuple[list[tuple[str, str]], bytes] | None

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
        lines = set(map(letters, self.page.text.splitlines()))
        marked = list(filter(None, self.page.markdown.splitlines()))
        for end in (marked, marked[::-1]) if self.page.kind == ARTICLE else ():
            links = takewhile(bool, map(_LINK_ALONE.fullmatch, end))
            lines -= {letters(link[1]) for link in links if link}
        return lines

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
            line, found = re.subn(rf"(?<!\d)(?:{today})(?!\d)", "\0", line, flags=re.I)
            if found:
                return _WEEKDAY_OR_TIME.sub("", line)
        return line


def edit_between(old: Version, new: Version) -> Edit | None:
    """Both responses are read whole, so that a line which only we had missed is no change."""
    if old.response and new.response and old.response[1] == new.response[1]:
        return None
    if not (old.response and new.response):
        old, new = replace(old, response=None), replace(new, response=None)
    before, after = old.whole(), new.whole()
    removed, added = _differences(before.text.splitlines(), after.text.splitlines())
    removed, added = _without_pairs(removed, added, _steady, _steady)
    removed, added = _without_pairs(
        removed,
        added,
        lambda line: _steady(old.without_today(line)),
        lambda line: _steady(new.without_today(line)),
    )
    removed, added = _of_main_text(removed, old), _of_main_text(added, new)
    is_clock = old.is_dated_today() and new.is_dated_today()
    for name in ("title",) if is_clock else ("published", "title"):
        was, now = getattr(old.page, name), getattr(new.page, name)
        if was and now and was != now and _has_changed(name, was, now, before, after):
            removed, added = [was, *removed], [now, *added]
    return Edit(_shown(removed), _shown(added)) if removed or added else None


def _has_changed(
    name: str, was: str, now: str, before: ExtractedPage, after: ExtractedPage
) -> bool:
    """Whether a title or a date that we read differently is different in the page."""
    is_replaced = was in before.text and was not in after.text and now not in before.text
    return _steady(was) != _steady(now) and (
        is_replaced or getattr(before, name) != getattr(after, name)
    )


def _differences(before: list[str], after: list[str]) -> tuple[list[str], list[str]]:
    steps = Indel.editops(before, after)
    return (
        [before[step.src_pos] for step in steps if step.tag == "delete"],
        [after[step.dest_pos] for step in steps if step.tag == "insert"],
    )


def _steady(line: str) -> str:
    return _VOLATILE.sub("\0", line) if len(line) <= _LONGEST_BYLINE else line


def _without_pairs(
    removed: list[str],
    added: list[str],
    old_form: Callable[[str], str],
    new_form: Callable[[str], str],
) -> tuple[list[str], list[str]]:
    """Leaves out the lines that differ only where their forms have a blank."""
    old, new = list(map(old_form, removed)), list(map(new_form, added))
    paired = {form for form in set(old) & set(new) if "\0" in form}
    return (
        [line for line, form in zip(removed, old, strict=True) if form not in paired],
        [line for line, form in zip(added, new, strict=True) if form not in paired],
    )


def _of_main_text(lines: list[str], version: Version) -> list[str]:
    said = version.said()
    return [line for line in lines if letters(line) in said and letters(_steady(line))]


def _shown(lines: list[str]) -> list[str]:
    return [line[:_SHOWN_LENGTH] for line in list(dict.fromkeys(lines))[:_SHOWN_LINES]]
