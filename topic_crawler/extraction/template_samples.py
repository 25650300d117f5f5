"""A page's vote on its template: what the page model made of it, in terms of paths."""

from collections import Counter
from dataclasses import dataclass, field

from topic_crawler import urls
from topic_crawler.extraction.catalogues import is_catalogue
from topic_crawler.extraction.facts import labelled
from topic_crawler.extraction.outline import Outline
from topic_crawler.extraction.reading import Judgement, Reading
from topic_crawler.extraction.result import ARTICLE, LIST, THREAD, line_hash
from topic_crawler.extraction.threads import Markup, Thread
from topic_crawler.extraction.titles import letters

EDGE = 12  # blocks at each end of a text
_MAX_LINES, _MAX_HEADLINES = 80, 12
_MIN_SHARE = 0.3  # of the main text, that a box must hold to be its place
_QUOTED = 0.6  # of the main text, in an index page
_SURE = 0.1  # how near to 0 or 1 the probability of a list must be
_OWN_TEXT = 400  # the size from which a page surely has a text of its own
_TRAIL = -20.0  # log-odds, so low that breadcrumbs win no vote by them
_DIGITS = str.maketrans("", "", "0123456789")
_TWIN = 0.7  # of the main text
_MAX_TIMES_QUOTED = 5
_NO_PLACE = frozenset("p li ul ol tr pre blockquote dl dd dt figure h1 h2 h3 h4 h5 h6".split())


@dataclass(frozen=True)
class Place:
    """A box that may be where the template has its text."""

    path: int
    selector: str
    size: int
    chosen: int  # how much of it the page model took
    size_outside: int
    borrowed_share: float
    lines: list[int]  # hashes of the page's `lines` that it holds, and of those at its ends
    # Boxes at its ends, which may be no text: path, size, and how much was taken
    boilerplate_boxes: list[tuple[int, int, int]]
    # Boxes of prose beside it: path, size, how much was taken, and the hash of the first line
    neighbours: list[tuple[int, int, int, int]] = field(default_factory=list)


@dataclass(frozen=True)
class Sample:
    """What one page shows of its template. `sure_kind` is empty where the page alone cannot say."""

    url: str
    skeleton: list[int]
    kind: str
    sure_kind: str
    chosen: int  # the size of the main text,
    quoted: int  # of its part in entries,
    own_text: int  # and of its prose that is neither linked nor quoted
    lines: list[tuple[int, int]]  # hash and size of the main text's longest and outer lines
    places: list[Place]  # outer before inner
    headlines: list[tuple[str, str, float]]  # place, letters and log-odds
    date_places: list[str]  # those that have the page model's date
    is_comments: bool = False  # whether the page model found nothing better than readers' comments
    labelled: list[tuple[int, int, bool]] = field(default_factory=list)  # see `_labelled`
    markup: Markup | None = None  # if it is a thread

    @property
    def pattern(self) -> str:
        return urls.pattern(self.url)

    def is_twin_of(self, other: "Sample") -> bool:
        """Whether it is the same text with other facts. Its lines are then not the site's own."""
        known = {line for line, _ in other.lines}
        shared = sum(size for line, size in self.lines if line in known)
        return bool(self.labelled) and shared > _TWIN * self.chosen


def sample_of(outline: Outline, judgement: Judgement) -> Sample:
    reading, sizes = judgement.reading, outline.sizes
    main = [n for n in reading.main if outline.blocks[n].text != reading.title]
    chosen = sum(sizes[n] for n in main)
    quoted = sum(sizes[n] for n in main if outline.in_entries[n])
    own_text = int(sum(judgement.blocks.prose[n] for n in main if not outline.in_entries[n]))
    is_index = quoted > _QUOTED * chosen or is_catalogue(outline.source)
    kind, sure_kind = LIST if is_index else reading.kind, ""
    # A post may be nothing but links too, though to other sites.
    is_inward = 2 * sum(map(outline.leads_away, main[:_MAX_LINES])) > len(main[:_MAX_LINES])
    if is_index or (judgement.list_probability > 1 - _SURE and not own_text and is_inward):
        sure_kind = LIST
    elif judgement.list_probability < _SURE and own_text > _OWN_TEXT + _MAX_TIMES_QUOTED * quoted:
        sure_kind = ARTICLE
    longest = sorted(main, key=lambda n: -sizes[n])[:_MAX_LINES]
    noted = {*longest, *main[:EDGE], *main[-EDGE:]}
    in_comments = sum(sizes[n] for n in main if judgement.blocks.in_comments[n])
    days = outline.dates() if reading.published else {}
    return Sample(
        url=outline.source.url,
        skeleton=sorted(outline.skeleton),
        kind=kind,
        sure_kind=sure_kind,
        chosen=chosen,
        quoted=quoted,
        own_text=own_text,
        lines=sorted({(outline.line(n), sizes[n]) for n in noted}),
        places=_places(outline, main, noted),
        headlines=_headlines(outline, judgement),
        date_places=[place for place, day in days.items() if day == reading.published],
        is_comments=2 * in_comments > chosen and not judgement.blocks.is_thread,
        labelled=_labelled(outline, reading) if kind != LIST else [],
    )


def sample_of_thread(url: str, thread: Thread) -> Sample:
    return Sample(url, [], THREAD, THREAD, 0, 0, 0, [], [], [], [], markup=thread.markup)


def _labelled(outline: Outline, reading: Reading) -> list[tuple[int, int, bool]]:
    """The hashes of each label that comes once and of its value, and whether it is in the text."""
    pairs, main = labelled(outline.source.layout, reading.main, reading.title), set(reading.main)
    counts = Counter(pair.label for pair in pairs)
    once = [pair for pair in pairs if counts[pair.label] == 1][:_MAX_LINES]
    return [(pair.key, line_hash(pair.value), pair.blocks.start in main) for pair in once]


def _places(outline: Outline, main: list[int], noted: set[int]) -> list[Place]:
    boxes, taken = outline.boxes, [0] * len(outline.boxes)
    for number in main:
        taken[outline.blocks[number].box] += outline.sizes[number]
    for number in reversed(range(1, len(boxes))):
        taken[boxes[number].parent] += taken[number]
    places, is_main = [], set(main)
    for number, box in enumerate(boxes):
        is_container = box.tag not in _NO_PLACE or bool(box.selector and box.tag == "p")
        if taken[number] <= _MIN_SHARE * taken[0] or not is_container:
            continue
        if not outline.has(outline.paths[number]):
            continue
        span = outline.span(number)
        ends = {*span[:EDGE], *span[-EDGE:]}
        around = {outer for n in ends for outer in outline.ancestors(outline.blocks[n].box)}
        boilerplate_boxes = [
            (outline.paths[inner], outline.size(inner), taken[inner])
            for inner in sorted(around)
            if inner > number and (boxes[inner].selector or outline.borrowed_share(inner) > _QUOTED)
        ]
        place = Place(
            path=outline.paths[number],
            selector=outline.selector(number),
            size=outline.size(number),
            chosen=taken[number],
            size_outside=outline.size_outside(number),
            borrowed_share=round(outline.borrowed_share(number), 2),
            lines=sorted({outline.line(n) for n in noted | ends if n in span}),
            boilerplate_boxes=boilerplate_boxes,
            neighbours=[
                (
                    path,
                    sum(outline.sizes[n] for n in blocks),
                    sum(outline.sizes[n] for n in blocks if n in is_main),
                    outline.line(blocks[0]),
                )
                for path, blocks in outline.neighbours(number).items()
            ],
        )
        places.append(place)
    return places


def _headlines(outline: Outline, judgement: Judgement) -> list[tuple[str, str, float]]:
    """Each place whose text is among the page model's best candidates, and the breadcrumbs."""
    best = sorted(judgement.headlines, key=lambda pair: -pair[1])[:_MAX_HEADLINES]
    scores = {letters(candidate.text): score for candidate, score in best}
    for number, is_quoted in enumerate(outline.in_entries):  # a list is not named by an entry
        if is_quoted and outline.is_heading(number):
            scores.pop(letters(outline.blocks[number].text), None)
    texts = outline.headlines()
    shown = [candidate.block for candidate, _ in best if candidate.block is not None]
    # A text may open by repeating its headline, and then both places are in the running.
    headings = filter(outline.is_heading, range(max(shown, default=0)))
    shown += [number for number in headings if letters(outline.blocks[number].text) in scores]
    for place in dict.fromkeys(str(outline.paths[outline.blocks[n].box]) for n in shown):
        texts = {place: outline.headline_at(place)} | texts
    found = ((place, letters(text)) for place, text in texts.items())
    # Without its numbers, a last crumb such as "12 entries" is seen to repeat.
    crumbs = ((place, letters(text).translate(_DIGITS)) for place, text in outline.trails().items())
    trails = [(place, key, _TRAIL) for place, key in crumbs if key]
    return [(place, key, round(scores[key], 2)) for place, key in found if key in scores] + trails
