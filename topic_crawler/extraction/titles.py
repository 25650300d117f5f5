"""A page's headline: the best of the parts of its declared titles, and of its likely blocks."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

from topic_crawler import urls
from topic_crawler.extraction.features import Blocks
from topic_crawler.extraction.head import Head
from topic_crawler.extraction.trained import Model, Table

_SEPARATOR = re.compile(
    r"(\s+(?:[-–—·•»«>/]|::|--|//)\s+|\s*[|｜]\s*|:\s|(?<=[^\x00-\x7f])\s?[-–—_]+\s?|[-–—_]+(?=[^\x00-\x7f]))"
)
_NOT_LETTERS = re.compile(r"[\W_]+")
_TITLE_NAMES = re.compile("tit|head|subject|bt", re.I)
_SOURCES = (
    "title; title start; title end; title middle; og; og start; og end; og middle; "
    "headline; name; h1; h2; h3; block"
).split("; ")
_LONGEST = 300
_MAX_PARTS, _MAX_HEADINGS = 5, 12
_BEFORE, _AFTER = 8, 3  # blocks round the start of the main text


@dataclass(slots=True)
class Candidate:
    """A possible headline, and the places where it was found."""

    text: str
    sources: set[str] = field(default_factory=set)
    block: int | None = None
    names: str = ""


def letters(text: str) -> str:
    """What two spellings of one headline have in common."""
    return _NOT_LETTERS.sub("", text).lower()


def _parts(title: str, source: str) -> list[tuple[str, str]]:
    pieces = _SEPARATOR.split(title[:_LONGEST], _MAX_PARTS - 1)
    cuts = range(1, len(pieces), 2)
    return [
        (title, source),
        *(("".join(pieces[:cut]), f"{source} start") for cut in cuts),
        *(("".join(pieces[cut + 1 :]), f"{source} end") for cut in cuts),
        *((piece, f"{source} middle") for piece in pieces[2:-1:2]),
    ]


def declared_titles(head: Head) -> list[tuple[str, str]]:
    """The titles in the metadata and their parts, each with its source."""
    declared = _parts(head.title, "title")
    declared += _parts(head.meta.get("og:title") or head.meta.get("twitter:title", ""), "og")
    return declared + [(text, "headline") for text in head.values("headline")[:1]]


def site_name(url: str, head: Head, headline: str) -> str:
    """What a page calls its site and its section. A home page also says what the site is about."""
    named = head.meta.get("og:site_name", "")
    if urls.is_home(url):
        said = [head.title, named, head.meta.get("description", ""), head.meta.get("keywords", "")]
    else:
        own = letters(headline)
        parts = _SEPARATOR.split(head.title[:_LONGEST])[::2]
        others = [part for part in parts if letters(part) not in own and own not in letters(part)]
        said = [*others, named]
    return "\n".join(part[:_LONGEST] for part in said if part)


def text_start(blocks: Blocks, probabilities: Table) -> int:
    """The block at which the main text is under way."""
    mass = (np.maximum(probabilities - 0.2, 1e-4) * blocks.sizes).cumsum()
    return int(mass.searchsorted(min(0.05 * mass[-1], 100)))


def candidates(blocks: Blocks, start: int) -> dict[str, Candidate]:
    """By their letters. One that is on the page is spelt as it is there."""
    head, layout, found = blocks.head, blocks.layout, dict[str, Candidate]()
    tags = [layout.boxes[block.box].tag for block in layout.blocks]
    shown = [n for n, tag in enumerate(tags) if tag in ("h1", "h2", "h3")]
    shown.sort(key=lambda n: (tags[n] != "h1", abs(n - start)))
    near = range(max(0, start - _BEFORE), min(blocks.count, start + _AFTER))
    quoted = [n for n, text in enumerate(blocks.texts) if len(text) > 5 and text in head.title]
    for number in dict.fromkeys([*shown[:_MAX_HEADINGS], *near, *quoted[:_MAX_HEADINGS]]):
        block = layout.blocks[number]
        box, text = layout.boxes[block.box], block.text
        if box.tag == "h1" and box.end - box.start > 1:  # it has line breaks
            text = " ".join(blocks.texts[box.start : box.end])
        if len(text) <= _LONGEST:
            names = f"{block.names} {box.names} {layout.boxes[box.parent].names}"
            candidate = found.setdefault(letters(text), Candidate(text, block=number, names=names))
            candidate.sources.add(box.tag if box.tag in _SOURCES else "block")
    for text, source in declared_titles(head):
        found.setdefault(letters(text), Candidate(" ".join(text.split()))).sources.add(source)
    for key in found.keys() & map(letters, head.values("name")[:_MAX_HEADINGS]):
        found[key].sources.add("name")
    found.pop("", None)
    return found


def title_features(
    url: str,
    blocks: Blocks,
    probabilities: Table,
    start: int,
    found: dict[str, Candidate],
    model: Model,
) -> list[list[float]]:
    head, (_, host, path, _) = blocks.head, urls.split(url)
    title, slug, host = letters(head.title), letters(path), letters(host)
    site = letters(head.meta.get("og:site_name", ""))
    h1s = [key for key, candidate in found.items() if "h1" in candidate.sources]
    is_quoted = any(
        candidate.block is not None and key in title for key, candidate in found.items()
    )
    page = [
        min(len(h1s), 3),
        any(key in title for key in h1s),
        is_quoted,
        math.log1p(len(title.encode())),
        bool(_SEPARATOR.search(head.title)),
    ]
    rows = []
    for key, candidate in found.items():
        shown = [0.0] * 8
        if candidate.block is not None:
            ahead = start - candidate.block
            shown = [
                1,
                ahead >= 0,
                math.log1p(abs(ahead)),
                ahead == 0,
                probabilities[candidate.block],
                blocks.link_share[candidate.block],
                candidate.block / blocks.count,
                bool(_TITLE_NAMES.search(candidate.names)),
            ]
        size = len(key.encode())
        rows.append(
            [
                *(source in candidate.sources for source in _SOURCES),
                *shown,
                *model.cues["title names"][candidate.names],
                *page,
                math.log(size),
                size < 12,
                size > 120,
                len(key) / len(title) if key in title else 0,
                title.startswith(key),
                len(_SEPARATOR.findall(candidate.text)),
                "|" in candidate.text or "_" in candidate.text,
                candidate.text.endswith((".", "。", ":", "：")),
                sum(map(str.isdigit, key)) / len(key),
                key in host or key == site,
                bool(site and site in key) or host.removeprefix("www")[:6] in key,
                key[:15] in slug,
                key[-10:] in slug,
                h1s[:1] == [key],
                any(key != other and other in key for other in h1s),
                any(key != other and key in other for other in h1s),
            ]
        )
    return rows


def headlines(
    url: str, blocks: Blocks, probabilities: Table, model: Model
) -> list[tuple[Candidate, float]]:
    """Every candidate, with its log-odds."""
    start = text_start(blocks, probabilities)
    found = candidates(blocks, start)
    if all(candidate.sources == {"block"} for candidate in found.values()):
        return []
    scores = model.networks["title"].log_odds(
        title_features(url, blocks, probabilities, start, found, model)
    )
    return list(zip(found.values(), scores.tolist(), strict=True))
