"""Reading a page by its site's templates."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from topic_crawler import urls
from topic_crawler.extraction.catalogues import board_rows, board_title, catalogue_tiles
from topic_crawler.extraction.facts import Labels
from topic_crawler.extraction.outline import BODY, Outline
from topic_crawler.extraction.reading import Judgement, Reading
from topic_crawler.extraction.result import LIST, THREAD
from topic_crawler.extraction.source import Source
from topic_crawler.extraction.template_samples import Sample, sample_of, sample_of_thread
from topic_crawler.extraction.templates import Template, best_match, forum_of, match_of, outcome
from topic_crawler.extraction.threads import Markup, find_thread
from topic_crawler.extraction.trained import shipped_model

_NEVER_TEXT = ("nav", "button", "dialog", "noscript")
_OUTSIDE_MARGIN = 1.5, 200  # a page may have so many times its samples' text outside, and so much
_HALF = 0.5
_STILL_THERE = 0.6  # of a stored text's lines


@dataclass(frozen=True)
class TemplateUse:
    """How a page was read. It has a `sample` unless a final template read it alone."""

    template: int = 0  # the one that it fits, usable or not
    sample: Sample | None = None
    outcome: int = 0
    is_known_to_forum: bool = False  # whether its host's forum knew its URL's pattern


class SiteReader:
    """Reads one page. The page model runs only where no template is sure to fit."""

    def __init__(self, templates: Collection[Template], stored_text: str = "") -> None:
        """`stored_text` is what a template once read from this page."""
        self._templates, self._stored_lines = templates, set(stored_text.splitlines())
        self.use = TemplateUse()

    def __call__(self, source: Source) -> Reading:
        forum, pattern = forum_of(self._templates), urls.pattern(source.url)
        markup = forum.markup if forum and forum.is_usable else None
        if not forum or not markup:
            reading = self._by_template(source, pattern)
            tiles = catalogue_tiles(source) if reading.kind == LIST else []
            return replace(reading, main=tiles) if tiles else reading
        thread = self._as_thread(source, markup, is_expected=pattern in forum.patterns)
        reading = thread or self._by_template(source, pattern, may_be_a_thread=False)
        self.use = replace(self.use, is_known_to_forum=pattern in forum.forum_patterns)
        if reading.kind != THREAD and pattern in markup.side_patterns:  # such as a member's page
            reading = replace(reading, kind=LIST, published=None)
        elif reading.kind != THREAD and (rows := board_rows(source, reading, forum.patterns)):
            reading = Reading(rows, board_title(source, reading.title), LIST)
        return replace(reading, side_patterns={*reading.side_patterns, *markup.side_patterns})

    def _as_thread(
        self, source: Source, known: Markup | None = None, is_expected: bool = False
    ) -> Reading | None:
        if (thread := find_thread(source, known, is_expected)) is None:
            return None
        forum, sample = forum_of(self._templates), sample_of_thread(source.url, thread)
        is_settled = forum is not None and forum.is_final
        self.use = TemplateUse(
            forum.id if forum else 0, None if is_settled else sample, outcome(forum, sample)
        )
        return Reading.of_thread(thread)

    def _by_template(self, source: Source, pattern: str, may_be_a_thread: bool = True) -> Reading:
        outline = Outline(source)
        template = best_match(self._templates, pattern, outline.skeleton, outline.has)
        if template and template.is_final and _is_usual(outline, template):
            self.use = TemplateUse(template.id)
            return _read(outline, template, Reading([], ""))
        if may_be_a_thread and (thread := self._as_thread(source)):
            return thread

        judgement = Judgement(source, shipped_model())
        sample = sample_of(outline, judgement)
        alone = judgement.reading
        alone = replace(alone, kind=LIST, published=None) if sample.kind == LIST else alone
        template = match_of(self._templates, sample)
        self.use = TemplateUse(template.id if template else 0, sample, outcome(template, sample))
        if template and template.is_usable:
            return _read(outline, template, alone)
        return replace(alone, main=self._round_stored_text(outline) or alone.main)

    def _round_stored_text(self, outline: Outline) -> list[int]:
        """After a redesign, the box that has the stored text is a better guess than the model's."""
        known = self._stored_lines
        found = [number for number, block in enumerate(outline.blocks) if block.text in known]
        if not found or len({outline.blocks[n].text for n in found}) < _STILL_THERE * len(known):
            return []
        prose = [n for n in found if outline.unlinked[n] > _HALF * outline.sizes[n]] or found
        for box in outline.ancestors(outline.blocks[prose[0]].box):
            if prose[-1] in outline.span(box) and outline.boxes[box].tag != "p":
                return list(outline.span(box))
        return []


def _is_usual(outline: Outline, template: Template) -> bool:
    """Whether a page is so like the template's samples that the page model need not check it."""
    box = outline.only(template.path)
    if box is None or (template.headline and not outline.headline_at(template.headline)):
        return False
    times, more = _OUTSIDE_MARGIN
    if outline.size_outside(box) > times * template.max_size_outside + more:
        return False
    if _beside(outline, box, template):
        return False
    share, (least, most) = outline.borrowed_share(box), template.borrowed_shares
    return share >= min(least, 0.8) if template.kind == LIST else share <= max(most, _HALF)


def _read(outline: Outline, template: Template, alone: Reading) -> Reading:
    """What the template has no place for is taken from the page model's reading."""
    box = outline.only(template.path)
    title = outline.headline_at(template.headline) or alone.title
    numbers = alone.main if box is None else _shown(outline, box)
    day = outline.dates(template.date).get(template.date) if template.date else None
    published = None if template.kind == LIST else day or alone.published
    main = _trimmed(outline, numbers, template, title)
    if box is not None:
        main = sorted({*main, *set(alone.main).intersection(_beside(outline, box, template))})
    if not main and template.has_items and template.kind != LIST:  # it has its name alone
        main = [n for n, block in enumerate(outline.blocks) if block.text == title][-1:]
    labels = Labels(template.labels, template.fixed_labels)
    return Reading(main, title, template.kind, published, labels=labels)


def _beside(outline: Outline, box: int, template: Template) -> list[int]:
    """The prose beside an article's text that may belong to it, such as a correction."""
    if template.kind == LIST:
        return []
    neighbours = outline.neighbours(box).items()
    return [n for path, blocks in neighbours if path not in template.asides for n in blocks]


def _shown(outline: Outline, box: int) -> list[int]:
    numbers, boxes = set(outline.span(box)), outline.boxes
    for inner in range(box + 1, len(boxes)):
        if boxes[inner].parent < box:
            break
        if boxes[inner].tag in _NEVER_TEXT:
            numbers.difference_update(outline.span(inner))
    return sorted(numbers)


def _trimmed(outline: Outline, numbers: list[int], template: Template, title: str) -> list[int]:
    """Without what the site adds at each end. Between the ends, all is kept."""

    # No box parts a text in the body from the links round it.
    prose = (n for n in numbers if outline.unlinked[n] and not outline.is_heading(n))
    is_in_body = template.path == BODY and template.kind != LIST and next(prose, None) is not None

    def in_boilerplate(number: int) -> bool:
        around = outline.ancestors(outline.blocks[number].box)
        return any(outline.paths[box] in template.boilerplate_boxes for box in around)

    def is_text(number: int) -> bool:
        is_repeated = outline.line(number) in template.repeated
        if is_in_body and outline.leads_away(number):
            return False
        return not (is_repeated or outline.blocks[number].text == title or in_boilerplate(number))

    places = range(len(numbers))
    start = next((place for place in places if is_text(numbers[place])), None)
    if start is None:
        return []
    end = next(place for place in reversed(places) if is_text(numbers[place]))
    end -= is_in_body and end > start and outline.is_heading(numbers[end])  # that of the links
    # A heading that many pages open with, such as "Syntax", is still the text's.
    if start and outline.is_heading(before := numbers[start - 1]) and not in_boilerplate(before):
        start -= outline.blocks[before].text != title
    return numbers[start : end + 1]
