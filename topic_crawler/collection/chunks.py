"""A page's Markdown cut into chunks for retrieval."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import mmh3

from topic_crawler.collection.markdown_files import blocks_of, with_targets
from topic_crawler.errors import CrawlError
from topic_crawler.page import Page

SMALLEST_SIZE = 100
_SCRAP = 0.15  # of the size; a shorter section joins its neighbour
_LONGEST_LEAD_IN = 300
_HEADING = re.compile(r"(#{1,6}) (.*)")
_INLINE_MARKS = re.compile(r"\\(.)|\]\([^()]*\)|[\[*`]")
_BREAKS = ("\n", "。", ". ", "；", "; ", "，", " ")
_SENTENCE_START = re.compile(r"[。！？\n]|[.!?] ")


@dataclass(frozen=True)
class Chunking:
    """`size` is the most characters in a chunk, of which `overlap` may repeat the chunk before."""

    size: int = 2000
    overlap: int = 0
    links: bool = True

    def __post_init__(self) -> None:
        if self.size < SMALLEST_SIZE:
            raise CrawlError(f"The size of a chunk must be at least {SMALLEST_SIZE} characters.")
        if self.overlap > self.size // 2:
            raise CrawlError("The overlap of chunks can be at most half their size.")


@dataclass
class _Passage:
    headings: list[str]
    text: str
    title_line: str = ""  # of the section that it opens


def _sections(markdown: str, links: bool) -> Iterator[tuple[list[str], str, list[str]]]:
    """The headings that each stands under, the line of the last, and its blocks."""
    path: list[tuple[int, str]] = []
    line, blocks = "", list[str]()
    for block in blocks_of(markdown):
        block = block if links else with_targets(block, lambda _: None)
        if not (heading := _HEADING.fullmatch(block)):
            blocks += [block] * bool(block.strip())
            continue
        level, words = len(heading[1]), _INLINE_MARKS.sub(r"\1", heading[2])
        if blocks or (path and path[-1][0] >= level):
            yield [above for _, above in path], line, blocks
        path = [*(above for above in path if above[0] < level), (level, words)]
        line, blocks = block, []
    if blocks or path:
        yield [above for _, above in path], line, blocks


def _leads_in(block: str) -> bool:
    """A signature, a term or an image belongs with what follows it."""
    if block.startswith(("```", "|", "- ")):
        return block.startswith("```") and block.count("\n") == 2
    words = with_targets(block, lambda _: None).rstrip("*")
    return len(words) < _LONGEST_LEAD_IN and not words.endswith(tuple('.!?。！？”"'))


def _pieces(block: str, size: int, first_size: int) -> Iterator[str]:
    """Each piece of a long table has its header, and each piece of code has its fences."""
    opening = closing = ""
    if len(block) > first_size:
        lines = block.split("\n")
        if block.startswith("```"):
            opening, closing, lines = f"{lines[0]}\n", f"\n{lines[-1]}", lines[1:-1]
        elif block.startswith("|") and len(lines) > 2:
            opening, lines = f"{lines[0]}\n{lines[1]}\n", lines[2:]
        if len(opening + closing) < first_size * 0.9 and lines:
            block = "\n".join(lines)
        else:
            opening = closing = ""
    start = 0
    while start < len(block):
        room = (size if start else first_size) - len(opening + closing)
        end = start + room
        if end < len(block):
            least = start + (1 if opening else room // 4)
            ends = (block.rfind(mark, least, end) + 1 for mark in _BREAKS)
            end = next(filter(None, ends), end)
        yield (
            opening + (block[start:end].rstrip() if opening else block[start:end].strip()) + closing
        )
        start = end


def _packed(blocks: list[str], size: int) -> list[str]:
    """As many whole blocks in each text as fit. What leads in moves on with its block."""
    texts, held, length = list[str](), list[str](), 0
    for block in blocks:
        if held and length + len(block) > size:
            carried: list[str] = []
            while held and _leads_in(held[-1]) and sum(map(len, [*carried, held[-1]])) < size / 3:
                carried.insert(0, held.pop())
            if held and length < _SCRAP * size:
                held, carried = [], held + carried
            texts += ["\n\n".join(held)] * bool(held)
            held, length = carried, sum(len(part) + 2 for part in carried)
        *whole, last = _pieces(block, size, size - length)
        for piece in whole:
            texts.append("\n\n".join([*held, piece]))
            held, length = [], 0
        held.append(last)
        length += len(last) + 2
    return texts + ["\n\n".join(held)] * bool(held)


def _join(first: _Passage, second: _Passage) -> _Passage:
    """It stands under the headings that they share, and the others become lines of its text."""
    pairs = zip(first.headings, second.headings, strict=False)
    shared = [words for words, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    own_line = first.title_line if first.headings != shared else ""
    parts = (own_line, first.text, second.title_line, second.text)
    return _Passage(shared, "\n\n".join(filter(None, parts)), "" if own_line else first.title_line)


def _tail(text: str, most: int) -> str:
    """The end of some prose, from the start of a sentence if there is one."""
    last = text.rpartition("\n\n")[2]
    if last.endswith(("```", "|")) or most < 1:
        return ""
    if len(last) <= most:
        return last
    start = _SENTENCE_START.search(last, len(last) - most, len(last) - 1)
    return last[start.end() if start else last.find(" ", -most) + 1 or -most :].strip()


def passages(markdown: str, chunking: Chunking) -> Iterator[tuple[list[str], str]]:
    """Each passage, with the headings that it stands under."""
    size, found = chunking.size - chunking.overlap, list[_Passage]()
    for headings, line, blocks in _sections(markdown, chunking.links):
        for number, text in enumerate(_packed(blocks, size) or [""]):
            passage = _Passage(headings, text, "" if number else line)
            is_scrap = found and min(len(found[-1].text), len(text)) < _SCRAP * size
            if is_scrap and len((joined := _join(found[-1], passage)).text) <= size:
                found[-1] = joined
            else:
                found.append(passage)
    before = ""
    for passage in found:
        tail = _tail(before, chunking.overlap - 2)
        if before := passage.text:
            yield passage.headings, f"{tail}\n\n{before}" if tail else before


def chunks_of(page: Page, chunking: Chunking) -> Iterator[dict[str, Any]]:
    """A chunk's id depends on its page and its text, and not on its place."""
    times: Counter[str] = Counter()
    for headings, text in passages(page.markdown, chunking):
        digest = mmh3.hash_bytes(text.encode(errors="replace"))[:6].hex()
        times[digest] += 1
        facts = {"author": page.author, "description": page.description, "page_id": page.id}
        yield (
            facts
            | dict(page.fields)
            | {
                "id": f"{page.id}-{digest}{times[digest] if times[digest] > 1 else ''}",
                "url": page.url,
                "title": page.title,
                "headings": headings,
                "text": text,
                "lang": page.lang,
                "kind": page.kind,
                "published": page.published,
            }
        )
