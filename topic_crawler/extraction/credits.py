"""Who wrote a page, whom it credits, and how it describes itself, all as the page states them."""

import re

from topic_crawler.extraction.head import Head
from topic_crawler.extraction.layout import Block, Layout
from topic_crawler.extraction.result import printable

_SOURCE = re.compile(
    r"(?:来源|來源|转载自|轉載自|\bsource)\s*[:：]\s*([^\s|，。,;；)）]{2,40})"
    r"|\boriginally (?:published|appeared) (?:on|in|at|by) ([^\s,;]{2,40})",
    re.I,
)
_BYLINE = re.compile(
    r"(?:^|[\s|(（【])(?:作者|撰稿人?|撰文)\s?[:：/]\s?([^\s|，。,;；:：)）】]{2,20})(?![^\s|，。,;；)）】])"
    r"|^(?:Written by |Posted by |By |Author: ?)"
    r"([A-Z][\w.'’-]+(?: [A-Z][\w.'’-]*){0,3})"
    r"(?:$| on | in |,| [|·•–—-])"
)
_AUTHOR_META = ("author", "article:author", "dc.creator", "citation_author", "og:article:author")
_DESCRIPTION_META = ("description", "og:description", "twitter:description", "dc.description")
_LONGEST, _LONGEST_LINE = 1000, 300


def stated(*values: str) -> str | None:
    """The first that says anything, on one line."""
    tidy = (printable(" ".join(value[: 2 * _LONGEST].split()))[:_LONGEST] for value in values)
    return next(filter(None, tidy), None)


def _near(layout: Layout, main: list[int]) -> list[Block]:
    """The short lines round the start and the end of the text."""
    numbers = [*range(max(0, main[0] - 12), main[0]), *main[:4], *main[-3:]] if main else []
    return [layout.blocks[n] for n in numbers if len(layout.blocks[n].text) < _LONGEST_LINE]


def credited_source(layout: Layout, main: list[int]) -> str | None:
    credit = _SOURCE.search("\n".join(block.text for block in _near(layout, main)))
    return (credit[1] or credit[2]).rstrip(".") if credit else None


def author(head: Head, layout: Layout, main: list[int]) -> str | None:
    """From the structured data, the head, or a byline. The address of a profile is no name."""
    declared = [", ".join(head.authors), *(head.meta.get(name, "") for name in _AUTHOR_META)]
    bylines = filter(None, (_BYLINE.search(block.text) for block in _near(layout, main)))
    names = (name for name in declared if "://" not in name)
    return stated(*names) or next((found[1] or found[2] for found in bylines), None)


def description(head: Head) -> str | None:
    in_head = (head.meta.get(name, "") for name in _DESCRIPTION_META)
    return stated(*in_head, *head.values("description"))
