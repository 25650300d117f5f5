"""Which blocks of a page are its main text.

Prose counts for a box; links and boilerplate (navigation, footers, comments) count against it. The
box with the best balance holds the main text. A page with next to no prose is a list or a short
page, and keeps all that is not boilerplate.
"""

from itertools import accumulate

from topic_crawler.extract.layout import (
    BOILERPLATE,
    CONTENT,
    MAYBE_BOILERPLATE,
    NEVER_CONTENT,
    Block,
    Box,
    Layout,
)

_SENTENCE = 70  # bytes of UTF-8, which weighs a Chinese character about as much as its meaning
_ARTICLE = 250
_LINK_COST = 1.0
_BOILERPLATE_COST = 0.25
_SHORT_BLOCK_WORTH = 0.3
_MENUS = 3
_NEARLY_ALL = 0.88
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})


def _is_links(block: Block) -> bool:
    return block.linked > 0.7 * len(block.text)


def _boilerplate(layout: Layout, prose: list[float]) -> list[bool]:
    """Names such as `sidebar-layout` also sit on wrappers, so a box with most prose is spared."""
    flags = [False] * len(layout.blocks)

    def strike(box: Box) -> None:
        flags[box.start : box.end] = [True] * (box.end - box.start)

    anchors = [box for box in layout.boxes if box.hint == CONTENT or box.tag == "h1"][:20]
    total = sum(prose)
    for box in layout.boxes:
        if box.hint == NEVER_CONTENT and not any(box.start <= a.start < box.end for a in anchors):
            strike(box)
    left = [0.0, *accumulate(0 if flag else p for flag, p in zip(flags, prose, strict=True))]
    if total and not left[-1]:  # a page of nothing but comments, such as a forum thread
        flags, left = [False] * len(flags), [0.0, *accumulate(prose)]
    for box in layout.boxes:
        if box.hint in (MAYBE_BOILERPLATE, BOILERPLATE):
            held = left[box.end] - left[box.start]
            if held <= 0.6 * left[-1] or (box.hint == BOILERPLATE and held < 4 * _ARTICLE):
                strike(box)
    return flags


def main_blocks(layout: Layout) -> list[int]:
    """The numbers of the blocks that make up the main text, in order."""
    blocks = layout.blocks
    sizes = [len(block.text.encode(errors="replace")) for block in blocks]
    linked = [
        min(1.0, b.linked / len(b.text)) * size for b, size in zip(blocks, sizes, strict=True)
    ]
    prose = [
        size - link if size - link >= _SENTENCE and not _is_links(block) else 0.0
        for block, size, link in zip(blocks, sizes, linked, strict=True)
    ]
    boilerplate = _boilerplate(layout, prose)
    worth = [
        -_BOILERPLATE_COST * size
        if struck
        else own or _SHORT_BLOCK_WORTH * (size - link) - _LINK_COST * link
        for struck, own, size, link in zip(boilerplate, prose, sizes, linked, strict=True)
    ]
    running = [0.0, *accumulate(worth)]

    def balance(box: Box) -> float:
        return running[box.end] - running[box.start]

    rest = [n for n, struck in enumerate(boilerplate) if not struck]
    best = max(reversed(layout.boxes), key=balance)
    if balance(best) < _ARTICLE:
        listed, own = sum(linked[n] for n in rest), sum(prose[n] for n in rest)
        # A list gives each link a line; a menu with no telling name crowds them into a few.
        lines = sum(_is_links(blocks[n]) for n in rest)
        if (listed > 3 * own and lines > _MENUS) or not own:
            return rest or list(range(len(blocks)))
        return _without_link_lists(blocks, rest)

    if _is_plain_document(layout):
        return _without_link_lists(blocks, rest)
    for box in layout.boxes:
        inside = best.start <= box.start and box.end <= best.end and box.end - box.start > 1
        share = 0.6 if box.hint == CONTENT else _NEARLY_ALL
        if inside and balance(box) >= share * balance(best):
            best = box
            break
    chosen = _without_link_lists(blocks, [n for n in rest if best.start <= n < best.end])
    return chosen or rest


def _is_plain_document(layout: Layout) -> bool:
    """Whether the page's headline and prose are children of the body."""
    edge, tags = len(layout.blocks), set()
    for box in reversed(layout.boxes[:-1]):
        if box.end <= edge:
            edge = box.start
            tags.add(box.tag)
    return "h1" in tags and "p" in tags


def _without_link_lists(blocks: list[Block], numbers: list[int]) -> list[int]:
    """Drops rows of links, but not the linked terms and headings of a reference page."""
    kept = [
        n for n in numbers if not _is_links(blocks[n]) or blocks[n].tag in ("dt", "tr", "pre", "h1")
    ]
    while len(kept) > 1 and blocks[kept[-1]].tag in _HEADINGS:
        kept.pop()
    return kept
