"""Which blocks of a page are its main text.

One network judges each block by its features, and a second judges it again by the first one's
verdicts on the blocks round it. The blocks that give the best expected F1 are kept.
"""

import re
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.features import Blocks
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.layout import HEADINGS
from topic_crawler.extraction.tables import DataTable
from topic_crawler.extraction.trained import Model, Table

_REPEAT = 60  # characters; a longer block that comes again is a copy for another size of screen
_COMMENT_SHARE = 0.2  # the labelled sets disagree on comments, and we leave them out
_SET_ASIDE_SHARE = 0.02
_LONGEST_FOOTER = 1000
_NOTICE = 80
_DIALOG = re.compile(r"^(?:alert)?dialog\b|gdpr|consent|cookie.?(?:notic|banner|bar|law|pop)", re.I)
_IS_DIALOG = Memo(lambda names: bool(_DIALOG.search(names)), 20_000)
_LONG_TEXT, _MANY_HOLES = 30, 8  # paragraphs
_CAPTIONS = ("label", "figcaption", "caption", "summary")  # of tabs, figures, tables and folds
_MOST_TABS = 10
_IN_ONE_BOX = 0.98
_THRESHOLD_SHARE = 0.55  # of the best expected F1


def content_probabilities(blocks: Blocks, model: Model) -> Table:
    """For each block, the probability that it is content."""
    first = model.networks["blocks"].probability(blocks.features(model))
    probabilities = model.networks["context"].probability(blocks.context_features(first))
    return np.where(blocks.follows_article, _COMMENT_SHARE * probabilities, probabilities)


def _is_set_aside(blocks: Blocks) -> NDArray[np.bool_]:
    """What the markup itself calls a footer, a menu or a dialog, unless it holds the page's text.

    A missing end tag can put all in a footer, and a wrapper may be named after its dialog.
    """
    flags, prose = np.zeros(blocks.count, dtype=bool), blocks.in_boxes(blocks.prose).tolist()
    boxes = blocks.layout.boxes
    headline = next((box.start for box in boxes if box.tag == "h1"), -1)
    for box, held in zip(boxes, prose, strict=True):
        if box.tag in ("footer", "nav"):
            flags[box.start : box.end] |= held < max(_LONGEST_FOOTER, prose[0] / 2)
        elif held and (box.tag == "dialog" or (box.names and _IS_DIALOG[box.names])):
            is_beside = prose[0] - held > _NOTICE and not box.start <= headline < box.end
            flags[box.start : box.end] |= is_beside
    return flags


def _rest_of_long_text(blocks: Blocks, is_chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The networks saw few long manuals, and grow doubtful far down one.

    So a long text runs on, within its box, to the last paragraph that is marked up like its others.
    """
    flags, is_prose = np.zeros(blocks.count, dtype=bool), blocks.prose > 0
    chosen = np.flatnonzero(is_chosen & is_prose)
    if len(chosen) < _LONG_TEXT or blocks.forum_signs > 1:
        return flags
    held = blocks.in_boxes(is_chosen & is_prose)
    box = np.flatnonzero(held >= _IN_ONE_BOX * len(chosen))[-1]
    sorts = blocks.sorts[blocks.box]
    is_alike = is_prose & (np.bincount(sorts[chosen], minlength=sorts.max() + 1)[sorts] >= 3)
    alike = np.flatnonzero((is_alike & ~blocks.follows_article)[: blocks.ends[box]])
    if box and len(alike) and (~is_chosen[alike]).sum() >= _MANY_HOLES:
        flags[max(chosen[0], blocks.starts[box]) : alike[-1] + 1] = True
    return flags


def choose(blocks: Blocks, probabilities: Table, tables: list[DataTable]) -> list[int]:
    """The numbers of the blocks that make up the main text, in order."""
    sizes, layout = blocks.sizes, blocks.layout
    is_set_aside = _is_set_aside(blocks)
    probabilities = np.where(is_set_aside, _SET_ASIDE_SHARE * probabilities, probabilities)
    for number in reversed(range(blocks.count - 1)):
        if layout.boxes[layout.blocks[number].box].tag == "dt":  # a term goes with its definition
            probabilities[number] = max(probabilities[number], probabilities[number + 1])
    for table in tables:  # a table with holes would be worse than none
        cells = slice(table.start, table.end)
        probabilities[cells] = probabilities[cells] @ sizes[cells] / sizes[cells].sum()
    order = np.argsort(-probabilities)
    found = (probabilities * sizes)[order].cumsum()
    best = (2 * found / (sizes[order].cumsum() + found[-1])).max()
    is_chosen = probabilities >= min(_THRESHOLD_SHARE * best, probabilities.max())
    if sizes @ is_chosen < _NOTICE:  # a few words say too little to part them from their neighbours
        for box in filter(None, blocks.levels[:, probabilities.argmax()]):
            near = slice(blocks.starts[box], blocks.ends[box])
            is_chosen[near] |= sizes[near].sum() < _NOTICE
    is_chosen |= _rest_of_long_text(blocks, is_chosen) & ~is_set_aside
    gaps = np.flatnonzero(is_chosen[:-2] & ~is_chosen[1:-1] & is_chosen[2:]) + 1
    for number in gaps.tolist():  # a heading within the text belongs to it
        is_chosen[number] = layout.boxes[layout.blocks[number].box].tag in HEADINGS
    for before, after in pairwise(np.flatnonzero(is_chosen).tolist()):
        if 1 < after - before <= _MOST_TABS + 1:
            between = (layout.boxes[block.box] for block in layout.blocks[before + 1 : after])
            is_chosen[before + 1 : after] = all(box.tag in _CAPTIONS for box in between)
    for table in tables:  # so does a table of values, however small
        cells = slice(table.start, table.end)
        is_within = table.start > 0 and table.end < blocks.count
        if is_within and is_chosen[table.start - 1] and is_chosen[table.end]:
            is_chosen[cells] |= blocks.link_share[cells] @ sizes[cells] < sizes[cells].sum() / 2
    numbers = np.flatnonzero(is_chosen).tolist()
    while len(numbers) > 1 and layout.boxes[layout.blocks[numbers[-1]].box].tag in HEADINGS:
        numbers.pop()

    chosen, seen = [], set()
    for number in numbers:
        block = layout.blocks[number]
        box = layout.boxes[block.box]
        is_definition = "dd" in (box.tag, layout.boxes[box.parent].tag)
        if block.text not in seen or box.tag in ("pre", "td") or is_definition:
            chosen.append(number)
        if len(block.text) > _REPEAT:
            seen.add(block.text)
    return chosen
