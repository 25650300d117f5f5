"""From a template's samples to its kind, and its places for the text, headline and date."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import TypeVar

from topic_crawler import paging
from topic_crawler.extraction.outline import BODY, TRAIL
from topic_crawler.extraction.result import ARTICLE, LIST, THREAD
from topic_crawler.extraction.template_samples import Place, Sample
from topic_crawler.extraction.templates import MIN_SAMPLES, Template
from topic_crawler.extraction.threads import Markup

_T = TypeVar("_T")
_MAX_PATTERNS = 8
_WITH_FACTS = 2  # samples
_UNCHOSEN_COST = 0.25  # the page model leaves holes, so what it left out counts this much against
_AS_GOOD = 0.02  # of two places whose scores are this close, the smaller wins
_MIN_SCORE = 0.6
_WHOLE = 0.9
_NEARLY_ALL = 0.75  # of the samples
_MAX_TAKEN = 0.3  # of a box that is no part of the text
_OWN_TEXT = 300  # pages that mostly have this much prose of their own are no lists
_REPEATED_HEADLINE = 7.5  # log-odds against one that is the site's, and half if it has those words
_MISSING_HEADLINE = -10.0


def _common(groups: Iterable[Iterable[_T]], least: float) -> list[_T]:
    """What at least so many of the groups hold."""
    counts = Counter(member for group in groups for member in dict.fromkeys(group))
    return [member for member, count in counts.items() if count >= least]


def fit(identity: int, samples: Sequence[Sample]) -> Template:
    count = len(samples)
    patterns = list(dict.fromkeys(sample.pattern for sample in samples))[:_MAX_PATTERNS]
    if markups := [sample.markup for sample in samples if sample.markup]:
        markup = _markup(markups, patterns)
        return Template(
            identity,
            samples[0].url,
            patterns,
            [],
            count,
            THREAD,
            selector=markup.text,
            markup=markup,
        )
    labels, fixed_labels = _labels(samples)
    most = max(MIN_SAMPLES, 0.4 * count)
    lines = [
        [*(line for line, _ in sample.lines), *(line for p in sample.places for line in p.lines)]
        for sample in samples
    ]
    repeated = set(_common(lines, most))
    kind, places = _kind(samples, repeated), _best_place(samples, repeated)
    if places:
        repeated &= {line for place in places for line in place.lines}
    skeleton = _common((sample.skeleton for sample in samples), count / 2)
    shares = [place.borrowed_share for place in places]
    days = Counter(place for sample in samples for place in sample.date_places).most_common(1)
    return Template(
        id=identity,
        example=samples[0].url,
        patterns=patterns,
        skeleton=skeleton,
        samples=count,
        kind=kind,
        path=places[0].path if places else 0,
        selector=max((place.selector for place in places), key=len, default=""),
        boilerplate_boxes=_boilerplate_boxes(places),
        repeated=sorted(repeated - _varying(samples)),
        asides=_asides(places, skeleton),
        headline=_headline(samples),
        date=days[0][0] if days and days[0][1] >= count / 3 and kind != LIST else "",
        max_size_outside=max((place.size_outside for place in places), default=0),
        borrowed_shares=(min(shares, default=0.0), max(shares, default=1.0)),
        labels=labels,
        fixed_labels=fixed_labels,
        has_items=sum(len(sample.labelled) > 1 for sample in samples) >= _WITH_FACTS,
    )


def _markup(markups: Sequence[Markup], patterns: list[str]) -> Markup:
    text = Counter(markup.text for markup in markups).most_common(1)[0][0]
    alike = [markup for markup in markups if markup.text == text]
    side_patterns = _common((markup.side_patterns for markup in alike), 2)
    return Markup(
        text,
        sorted({place for markup in alike for place in markup.signatures}),
        sorted(set(side_patterns).difference(patterns)),
    )


def _labels(samples: Sequence[Sample]) -> tuple[list[int], list[int]]:
    """Those that stay while their values vary; and those beside the text whose values stay too."""
    values: defaultdict[int, list[int]] = defaultdict(list)
    in_text = set()
    for label, value, is_inside in (found for sample in samples for found in sample.labelled):
        values[label].append(value)
        in_text |= {label} if is_inside else set()
    usual = {k: set(v) for k, v in values.items() if len(v) >= max(MIN_SAMPLES, len(samples) / 2)}
    fixed = (k ^ min(v) for k, v in usual.items() if len(v) == 1 and k not in in_text)
    return sorted(k for k, v in usual.items() if len(v) > 1), sorted(fixed)


def _varying(samples: Sequence[Sample]) -> set[int]:
    """Lines of the text that some pages have and others lack, such as a warning or a verdict."""
    taken = Counter(line for sample in samples for line, _ in sample.lines)
    present = Counter(
        line
        for sample in samples
        for line in {line for place in sample.places for line in place.lines}.union(
            line for line, _ in sample.lines
        )
    )
    return {
        line
        for line, count in present.items()
        if count < _NEARLY_ALL * len(samples) and 2 * taken[line] > count
    }


def _neighbours(places: Sequence[Place]) -> Iterator[tuple[int, int, bool]]:
    """The boxes of prose beside the text: path, on how many pages, and whether it is the page's."""
    by_path: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for path, size, taken, line in (found for place in places for found in place.neighbours):
        by_path[path].append((size, taken, line))
    for path, seen in by_path.items():
        sizes, taken_sizes, lines = zip(*seen, strict=True)
        is_the_sites = max(Counter(lines).values()) >= _NEARLY_ALL * len(places)
        yield path, len(seen), 2 * sum(taken_sizes) >= sum(sizes) and not is_the_sites


def _asides(places: Sequence[Place], skeleton: list[int]) -> list[int]:
    """What is known to be no text: the template's own boxes, unless they mostly hold a lead."""
    asides = set(skeleton)
    for path, pages, is_text in _neighbours(places):
        if is_text and pages >= _NEARLY_ALL * len(places):
            asides.discard(path)
        elif not is_text and pages >= MIN_SAMPLES:
            asides.add(path)
    return sorted(asides)


def _repeated_size(sample: Sample, repeated: Iterable[int]) -> int:
    sizes = dict(sample.lines)
    return sum(sizes.get(line, 0) for line in repeated)


def _kind(samples: Sequence[Sample], repeated: set[int]) -> str:
    if sure := Counter(sample.sure_kind for sample in samples if sample.sure_kind).most_common(1):
        return sure[0][0]
    own_text = median(sample.own_text - _repeated_size(sample, repeated) for sample in samples)
    lists = sum(sample.kind == LIST or sample.quoted > _OWN_TEXT for sample in samples)
    return LIST if 2 * lists > len(samples) and own_text < _OWN_TEXT else ARTICLE


def _best_place(samples: Sequence[Sample], repeated: set[int]) -> list[Place]:
    """Where the page model's text mostly lies, and differs from page to page: in each sample."""
    by_path: defaultdict[int, list[Place]] = defaultdict(list)
    scores: defaultdict[int, float] = defaultdict(float)
    for sample in samples:
        wanted = sample.chosen - _repeated_size(sample, repeated)
        for place in sample.places:
            found = place.chosen - _repeated_size(sample, repeated.intersection(place.lines))
            given = place.chosen + _UNCHOSEN_COST * (place.size - place.chosen)
            by_path[place.path].append(place)
            scores[place.path] += 2 * max(0, found) / (max(wanted, 1) + given) / len(samples)
    # Nothing marks off the text in a body, so the page model must have taken nearly all of it.
    if by_path[BODY] and median(place.chosen / place.size for place in by_path[BODY]) < _WHOLE:
        del scores[BODY]
    best = max(scores.values(), default=0.0)
    if best < _MIN_SCORE:
        return []
    good = (by_path[path] for path, score in scores.items() if score >= best - _AS_GOOD)
    return min(good, key=lambda places: sum(place.size for place in places) / len(places))


def _boilerplate_boxes(places: Sequence[Place]) -> list[int]:
    """Boxes that most pages have at an end of the text, and that the page model leaves out."""
    sizes, taken = Counter[int](), Counter[int]()
    for path, size, chosen in (
        edge_box for place in places for edge_box in place.boilerplate_boxes
    ):
        sizes[path] += size
        taken[path] += chosen
    paths = ([path for path, _, _ in place.boilerplate_boxes] for place in places)
    usual = _common(paths, max(MIN_SAMPLES, 0.6 * len(places)))
    return sorted(path for path in usual if taken[path] < _MAX_TAKEN * sizes[path])


def _headline(samples: Sequence[Sample]) -> str:
    """The page model's favourite place, among those whose words differ from page to page."""
    pages: defaultdict[str, set[str]] = defaultdict(set)  # by text; a list's pages count as one
    for sample in samples:
        for place, text, _ in sample.headlines:
            if not place.startswith(TRAIL):
                pages[text].add(paging.list_key(sample.url))
    least = 2 if len(set().union(*pages.values())) == 2 else MIN_SAMPLES
    repeated = tuple(text for text, where in pages.items() if len(where) >= least)
    scores: defaultdict[str, float] = defaultdict(float)
    for place, text, score in (headline for sample in samples for headline in sample.headlines):
        if text.startswith(repeated) or text.endswith(repeated):
            score -= _REPEATED_HEADLINE * (1 if text in repeated else 0.5)
        scores[place] += max(0, score - _MISSING_HEADLINE)
    best = max(scores, key=lambda place: scores[place], default="")
    return _instead_of_a_name(best, samples)


def _instead_of_a_name(best: str, samples: Sequence[Sample]) -> str:
    """Where even the best place has only the site's name, breadcrumbs may name each page."""
    texts: defaultdict[str, set[str]] = defaultdict(set)  # by place
    for place, text, _ in (headline for sample in samples for headline in sample.headlines):
        texts[place].add(text)
    trails = [place for place in texts if place.startswith(TRAIL)]
    trail = max(trails, key=lambda place: len(texts[place]), default="")
    is_varied = len(texts[trail]) >= max(MIN_SAMPLES, len(samples) / 2)
    return trail if trail and is_varied and len(texts[best]) == 1 else best
