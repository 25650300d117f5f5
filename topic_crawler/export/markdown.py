"""Pages as Markdown files with front matter, and as passages for retrieval."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from topic_crawler import urls
from topic_crawler.extraction.markdown import from_text
from topic_crawler.page import Page

LONGEST_PASSAGE = 2000  # characters
_LONGEST_NAME = 100  # bytes
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_HEADING = re.compile(r"(#{1,6}) (.*)")
_FENCE = re.compile(r"(?:[ >]|- |\d+\. )*(`{3,})[^`]*")
_INLINE_MARKS = re.compile(r"\\(.)|\]\([^()]*\)|[\[*`]")
_BREAKS = ("\n", "。", ". ", " ")


def _yaml(value: Any) -> str:
    """JSON is YAML."""
    return _NOT_YAML.sub(lambda odd: f"\\u{ord(odd[0]):04x}", json.dumps(value, ensure_ascii=False))


def with_front_matter(facts: Mapping[str, Any], title: str, markdown: str) -> bytes:
    lines = [
        f"{name if name.isidentifier() else _yaml(name)}: {_yaml(value)}"
        for name, value in facts.items()
    ]
    heading = f"# {from_text(title)}\n\n" if title and not markdown.startswith("# ") else ""
    return "\n".join(["---", *lines, "---", "", heading + markdown, ""]).encode(errors="replace")


def markdown_file(page: Page) -> tuple[str, bytes]:
    """Its name is safe on any system, and the same in every export."""
    words = re.sub(r"[\W_]+", "-", unquote(urls.key(page.url))).encode()[:_LONGEST_NAME]
    name = f"{words.decode(errors='ignore').strip('-')}-{urls.identity(page.url) % 2**40:010x}.md"
    facts = {key: value for key, value in page.as_dict().items() if key not in ("text", "markdown")}
    return name, with_front_matter(facts, page.title, page.markdown)


def _blocks(markdown: str) -> Iterator[str]:
    """What lies between blank lines, outside code."""
    lines, fence = [], ""
    for line in [*markdown.split("\n"), ""]:
        if (found := _FENCE.fullmatch(line)) and len(found[1]) >= len(fence):
            fence = "" if fence else found[1]
        if line or fence:
            lines.append(line)
        elif lines:
            yield "\n".join(lines)
            lines = []
    yield from ["\n".join(lines)] * bool(lines)


def _within_limit(block: str) -> Iterator[str]:
    """Each piece of a long table has its header, and each piece of code has its fences."""
    opening = closing = ""
    if len(block) > LONGEST_PASSAGE:
        lines = block.split("\n")
        if block.startswith("```"):
            opening, closing, lines = f"{lines[0]}\n", f"\n{lines[-1]}", lines[1:-1]
        elif block.startswith("|"):
            opening, lines = f"{lines[0]}\n{lines[1]}\n", lines[2:]
        if len(opening + closing) < LONGEST_PASSAGE / 2 and lines:
            block = "\n".join(lines)
        else:
            opening = closing = ""
    room, start = LONGEST_PASSAGE - len(opening + closing), 0
    while start < len(block):
        end = start + room
        if end < len(block):
            ends = (block.rfind(mark, start + room // 4, end) + 1 for mark in _BREAKS)
            end = next(filter(None, ends), end)
        yield opening + block[start:end].rstrip() + closing
        start = end


def passages(markdown: str) -> Iterator[tuple[list[str], str]]:
    """Each passage, with the headings that it stands under."""
    path: list[tuple[int, str]] = []
    text = ""
    for block in _blocks(markdown):
        heading = _HEADING.fullmatch(block)
        for piece in [""] if heading else _within_limit(block):
            if text and (heading or len(text) + len(piece) + 2 > LONGEST_PASSAGE):
                yield [words for _, words in path], text
                text = ""
            text = f"{text}\n\n{piece}" if text else piece
        if heading:
            level, words = len(heading[1]), _INLINE_MARKS.sub(r"\1", heading[2])
            path = [*(above for above in path if above[0] < level), (level, words)]
    if text:
        yield [words for _, words in path], text


def chunks_of(page: Page) -> Iterator[dict[str, Any]]:
    for number, (headings, text) in enumerate(passages(page.markdown)):
        yield dict(page.fields) | {
            "id": f"{urls.identity(page.url) % 2**64:016x}-{number}",
            "url": page.url,
            "title": page.title,
            "headings": headings,
            "text": text,
            "lang": page.lang,
            "kind": page.kind,
            "published": page.published,
        }
