"""A site's templates, which page belongs to which, and their stored form."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import mmh3

from topic_crawler.extraction.result import ARTICLE, LIST
from topic_crawler.extraction.template_samples import Place, Sample
from topic_crawler.extraction.threads import Markup
from topic_crawler.packing import compress, decompress

VERSION = 2  # the first lacks some fields, which have defaults
_OLD_NAMES = {"fringes": "boilerplate_boxes"}
MIN_SAMPLES, MAX_SAMPLES = 3, 10  # pages, from which a template is used, and is final
_SAME_PATTERN, _OTHER_PATTERN = 0.45, 0.8  # how alike two skeletons must be
_OTHER_DESIGN = 0.25  # by how much a younger template must be the more alike, to overrule an older
_ALL_LINKS, _MOSTLY_LINKS = 0.8, 0.7  # shares of a text
_OWN_TEXT = 300
_NEAR = 0.5  # of the longer of two texts, which the other must share


@dataclass(frozen=True)
class Template:
    """What the pages of one template share. A `path` of 0 leaves the text to the page model."""

    id: int
    example: str
    patterns: list[str]  # of its pages' URLs
    skeleton: list[int]
    samples: int = 0
    kind: str = ARTICLE
    path: int = 0  # of the box that holds the text
    selector: str = ""
    boilerplate_boxes: list[int] = field(default_factory=list)  # paths of those at its ends
    repeated: list[int] = field(default_factory=list)  # hashes of lines that most pages have
    asides: list[int] = field(default_factory=list)  # paths of boxes that are no text, if beside it
    headline: str = ""  # places, as in `Outline`
    date: str = ""
    # What its samples had, beyond which a page is checked by the page model
    max_size_outside: int = 0
    borrowed_shares: tuple[float, float] = (0.0, 1.0)
    labels: list[int] = field(default_factory=list)  # hashes of those whose values vary
    fixed_labels: list[int] = field(default_factory=list)  # and of the site's own; see `Labels`
    has_items: bool = False  # whether its pages often have facts, as products do
    markup: Markup | None = None  # for a forum's threads, which have one template on a host

    @property
    def is_usable(self) -> bool:
        return self.samples >= MIN_SAMPLES

    @property
    def forum_patterns(self) -> set[str]:
        """Those of the URLs that are read otherwise once a forum's template is usable."""
        if not self.markup or not self.is_usable:
            return set()
        return {*self.patterns, *self.markup.side_patterns}

    @property
    def is_final(self) -> bool:
        return self.samples >= MAX_SAMPLES


def outcome(template: Template | None, sample: Sample) -> int:
    """A hash of what a template, or else the page model, makes of a sampled page."""
    if sample.markup:
        markup = template.markup if template and template.is_usable else None
        return mmh3.hash(repr(replace(markup or sample.markup, side_patterns=[])))
    headlines = {place: text for place, text, _ in sample.headlines}
    title = max(sample.headlines, key=lambda headline: headline[2], default=("", ""))[1]
    if template is None or not template.is_usable:
        return mmh3.hash(repr((sample.kind, title, sample.chosen, [], [], "")))
    place = next((place for place in sample.places if place.path == template.path), None)
    lines = place.lines if place else [line for line, _ in sample.lines]
    neighbours = place.neighbours if place else []
    beside = sum(taken for path, _, taken, _ in neighbours if path not in template.asides)
    keys = {key for label, value, _ in sample.labelled for key in (label, label ^ value)}
    read = (
        template.kind,
        headlines.get(template.headline, title),
        place.size + beside if place else sample.chosen,
        sorted(set(lines).intersection(template.repeated)),
        [path for path, _, _ in place.boilerplate_boxes if path in template.boilerplate_boxes]
        if place
        else [],
        "" if template.date in sample.date_places else template.date,
    )
    labels = sorted(keys.intersection([*template.labels, *template.fixed_labels]))
    return mmh3.hash(repr((*read, labels) if labels else read))


def is_near_page_model(template: Template | None, sample: Sample) -> bool:
    """Whether a template reads a sampled page much as the page model did."""
    if template is None or not template.is_usable or sample.markup:
        return True
    place = next((place for place in sample.places if place.path == template.path), None)
    overlap = place.chosen / max(sample.chosen, place.size) if place else 1
    return template.kind == sample.kind and overlap >= _NEAR


def best_match(
    templates: Collection[Template],
    pattern: str,
    skeleton: frozenset[int],
    paths: Callable[[int], object],
    sure_kind: str = "",
) -> Template | None:
    """The template that a page belongs to. `paths` says whether its text can be at a path."""
    matches: list[tuple[Template, float]] = []
    for template in templates:
        if template.markup or sure_kind not in ("", template.kind):
            continue
        if template.path and not paths(template.path):
            continue
        shared = len(skeleton.intersection(template.skeleton))
        likeness = (shared + 1) / (len(skeleton) + len(template.skeleton) - shared + 1)
        # Markup without names says nothing, so there only the URL can speak for a template.
        if pattern in template.patterns:
            margin = likeness - _SAME_PATTERN
        else:
            margin = likeness - _OTHER_PATTERN if shared else 0.0
        if margin > 0:
            matches.append((template, margin))
    if not matches:
        return None
    best, most = max(matches, key=lambda match: match[1] + match[0].samples / (10 * MAX_SAMPLES))
    # A template that began with the pages which another did not fit must not take those that it
    # does. Final templates are listed in the order in which they became so.
    rivals = [
        template
        for template, margin in matches
        if template.kind == best.kind and template.path and margin > most - _OTHER_DESIGN
    ]
    oldest = max(rivals, key=lambda template: template.samples, default=best)
    return oldest if oldest.path != best.path and oldest.samples >= best.samples else best


def forum_of(templates: Collection[Template]) -> Template | None:
    return next((template for template in templates if template.markup), None)


def match_of(templates: Collection[Template], sample: Sample) -> Template | None:
    """For a page that the page model has read: a fair share of its text must be in the place."""
    if sample.markup:
        return forum_of(templates)
    paths = {place.path for place in sample.places}
    if not sample.own_text:  # on a list of one or two entries, the page model finds no text
        paths |= {t.path for t in templates if t.kind == LIST and sample.pattern in t.patterns}
    skeleton = frozenset(sample.skeleton)
    if sample.is_comments:  # then it is enough to have the place
        paths |= skeleton
    best = best_match(templates, sample.pattern, skeleton, paths.__contains__, sample.sure_kind)
    return None if best and _says_more_than(best, sample) else best


def _says_more_than(template: Template, sample: Sample) -> bool:
    """Whether a page has prose of its own where a template's lists have nothing but links."""
    least = template.borrowed_shares[0]
    if template.kind != LIST or least < _ALL_LINKS or sample.sure_kind or sample.quoted:
        return False
    return sample.kind == ARTICLE and any(
        place.borrowed_share < _MOSTLY_LINKS and place.size * (1 - place.borrowed_share) > _OWN_TEXT
        for place in sample.places
        if place.path == template.path
    )


def pack(record: object) -> bytes:
    """For a site's templates, and for a sample."""
    return compress(json.dumps([VERSION, record], default=vars).encode())


def _unpack(packed: bytes) -> Any:
    """What a later version wrote is learnt anew."""
    version, record = json.loads(decompress(packed)) if packed else (VERSION, None)
    return record if version <= VERSION else None


def _renamed(record: dict[str, Any]) -> dict[str, Any]:
    """With today's names for the fields of version 1."""
    return {_OLD_NAMES.get(name, name): value for name, value in record.items()}


def _with_markup(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"markup": Markup(**record["markup"])} if record.get("markup") else record


@lru_cache(maxsize=200)
def templates_of(packed: bytes) -> tuple[Template, ...]:
    records = (_with_markup(_renamed(record)) for record in _unpack(packed) or ())
    return tuple(Template(**{"asides": record["skeleton"]} | record) for record in records)


@lru_cache(maxsize=300)  # each is read again whenever its template gains another
def unpack_sample(packed: bytes) -> Sample:
    record = _with_markup(_unpack(packed))
    record["places"] = [Place(**_renamed(place)) for place in record["places"]]
    return Sample(**record)
