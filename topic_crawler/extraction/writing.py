"""Giving a page its text and its Markdown, from the blocks that were chosen."""

from collections.abc import Mapping, Sequence
from functools import partial

from topic_crawler.extraction.layout import Layout, pack_numbers
from topic_crawler.extraction.links import Resolver
from topic_crawler.extraction.markdown import MarkdownWriter, from_text, plain_text
from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.extraction.tables import data_tables
from topic_crawler.extraction.threads import Post
from topic_crawler.extraction.titles import letters
from topic_crawler.page import Details, PostSpan

_ENOUGH_PROSE = 20  # bytes


def write_text(
    page: ExtractedPage,
    layout: Layout,
    numbers: list[int],
    resolver: Resolver,
    defers: bool = False,
) -> None:
    blocks, tables = layout.blocks, data_tables(layout)
    if len(numbers) > 1:
        numbers = [n for n in numbers[:3] if blocks[n].text != page.title] + numbers[3:]
    numbers = [number for number in numbers if not _is_line_numbers(blocks[number].text)]
    page.text = plain_text(layout, numbers, tables)
    writer = MarkdownWriter(layout, resolver.with_fragment)
    page.markdown_writer = partial(writer.write, numbers, tables)
    if defers:
        page.blocks = pack_numbers(numbers)
    else:
        page.write_markdown()


def write_posts(
    page: ExtractedPage, layout: Layout, posts: Sequence[Post], resolver: Resolver
) -> list[PostSpan]:
    """The text has the posts alone. In the Markdown, each stands under its author and day."""
    written = {number for post in posts for number in post.blocks}
    tables = data_tables(layout, within=written)
    writer = MarkdownWriter(layout, resolver.with_fragment)
    texts, sections = [], []
    for post in posts:
        own = [t for t in tables if post.blocks and post.blocks[0] <= t.start <= post.blocks[-1]]
        texts.append(plain_text(layout, post.blocks, own))
        byline = from_text(", ".join(filter(None, (post.author, post.published))))
        sections += [
            f"## {byline}" if byline else "---",
            writer.write(post.blocks, own) if post.blocks else "",
        ]
    page.text = "\n".join(filter(None, texts))
    page.markdown, page.author = "\n\n".join(filter(None, sections)), posts[0].author
    return [
        PostSpan(post.author, post.published, len(text))
        for post, text in zip(posts, texts, strict=True)
    ]


def add_declared_facts(page: ExtractedPage, details: Details, declared: Mapping[str, str]) -> None:
    """What the page shows comes first. A value that its text lacks is added to that."""
    stated = {letters(said) for fact in details.facts.items() for said in fact}
    added = {k: v for k, v in declared.items() if not stated & {letters(k), letters(v)}}
    details.facts |= added
    text = letters(page.text) if added else ""
    if lines := "\n".join(f"{k}: {v}" for k, v in added.items() if letters(v) not in text):
        page.write_markdown()
        page.text = f"{page.text}\n{lines}".lstrip("\n")
        page.markdown = f"{page.markdown}\n\n{from_text(lines)}".lstrip("\n")


def prose(layout: Layout, main: list[int], page: ExtractedPage) -> str:
    """The text without its code, unless it has little else."""
    if page.text.isascii() or not any(box.tag == "pre" for box in layout.boxes):
        return page.text or page.title
    blocks = (layout.blocks[number] for number in main)
    prose = "\n".join(block.text for block in blocks if layout.boxes[block.box].tag != "pre")
    return f"{page.title}\n{prose}" if len(prose.encode()) > _ENOUGH_PROSE else page.text


def _is_line_numbers(text: str) -> bool:
    """The gutter beside a listing of code."""
    if not text.startswith("1\n2"):
        return False
    return all(line.strip() == str(n) for n, line in enumerate(text.split("\n"), 1))
