"""Whether a page is a thread, and its posts: each one's author, day and blocks."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from topic_crawler import urls
from topic_crawler.extraction.bylines import Bylines, Name, is_a_profile, stamps_of, tells_a_time
from topic_crawler.extraction.features import COMMENTS
from topic_crawler.extraction.layout import HEADINGS, Anchor
from topic_crawler.extraction.repeated_records import Record, Records
from topic_crawler.extraction.source import Source
from topic_crawler.extraction.titles import letters

_FORUM = re.compile(r"forum|thread|topic|discuss|community|bbs|论坛|社区|贴吧|форум", re.I)
_DECLARED = re.compile("Discussion|QAPage")
_NAMES_ON_A_FORUM = "forum", "thread", "topic", "discussion", "reply"
_BOXES_SAMPLED, _LONGEST_FOLDER = 300, 14
_A_SENTENCE = 30  # bytes
_OPENING = 120  # bytes of prose before the first record, which is then no first post
_HEADLINE_WORDS, _HEADLINE_CHARACTERS = 3, 9  # of a link that is no name; the second for Chinese
_SIGNATURE_RULE = re.compile(r"_{8,}|--")
_LONGEST_SIGNATURE = 10  # blocks
_IN_EACH_FRAME = 0.7  # of the posts
_LINES_OF_A_CARD = 4
_LONGEST_TOOLTIP = 200


@dataclass(frozen=True)
class Markup:
    """How a forum lays out its threads. The places are those of `Records`."""

    text: str = ""
    signatures: list[str] = field(default_factory=list)
    # The patterns of the links in each post's frame: to its author, to itself, to a form
    side_patterns: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Post:
    """`blocks` are those of its text."""

    author: str | None
    published: str | None
    blocks: list[int]


@dataclass(frozen=True)
class Thread:
    """One page of a thread."""

    title: str
    posts: list[Post]
    markup: Markup


def _speaks_of_a_forum(source: Source, headline: str = "") -> bool:
    """By its structured data, the start of its URL, or what its title says beside the headline."""
    if any(map(_DECLARED.search, source.head.values("@type"))):
        return True
    _, host, path, _ = urls.split(source.url)
    start, title = path[1:].partition("/")[0][:_LONGEST_FOLDER], source.head.title
    return bool(_FORUM.search(f"{host} {start} {title.replace(headline, '')}"))


def _may_be_a_thread(source: Source) -> bool:
    """A quick look, which spares most articles the search for records."""
    names = "".join([box.names for box in source.layout.boxes[:_BOXES_SAMPLED]]).lower()
    return _speaks_of_a_forum(source) or sum(map(names.count, _NAMES_ON_A_FORUM)) > 1


def find_thread(
    source: Source, known: Markup | None = None, is_expected: bool = False
) -> Thread | None:
    """`known` is its forum's markup. Where a thread `is_expected`, a single post will do."""
    if not known and not _may_be_a_thread(source):
        return None
    stamps = stamps_of(source.layout, source.head)
    if len(stamps) < (1 if is_expected else 2):
        return None
    records = Records(source.layout, stamps)
    if known and (run := records.at(known.text)):
        page = _Candidate(source, records, run, known)
        if page.is_thread(is_expected):
            return page.thread()
    runs = (records.at(place) for place in records.likely_places())
    for run in filter(None, runs):
        if (page := _Candidate(source, records, run, Markup())).is_thread(is_expected=False):
            return page.thread()
        if sum(record.stamp is not None for record in run) > 2:  # a list, or an article's comments
            break
    return None


class _Candidate:
    """A page with a run of records, which may be posts, comments, or the entries of a list."""

    def __init__(self, source: Source, records: Records, run: list[Record], known: Markup) -> None:
        self._source, self._layout, self._records = source, source.layout, records
        self._run, self._known, self._bylines = run, known, Bylines(source.layout)

    def _around(self, box: int) -> Iterator[int]:
        while box:
            yield box
            box = self._layout.boxes[box].parent

    @cached_property
    def _headline(self) -> tuple[str, int]:
        """The words before the first post that the page's title has too, and their block."""
        layout, head = self._layout, self._source.head
        title = letters(f"{head.title} {head.meta.get('og:title', '')}")
        best = 0.0, head.title, -1
        for number, block in enumerate(layout.blocks[: self._run[0].text.start]):
            runs = [run.strip() for run in layout.runs[block.start : block.end]]
            weight = 3 if layout.boxes[block.box].tag in HEADINGS else 1
            for text in (block.text, *runs):
                if (
                    (key := letters(text)).strip("0123456789")
                    and key in title
                    and not self._is_away(number, text)
                ):
                    best = max(best, (weight * len(key), text, number), key=lambda found: found[0])
        return " ".join(best[1].split()), best[2]

    def _is_away(self, block: int, text: str) -> bool:
        """Whether these words are a link to a page that is not this thread."""
        own = set(re.findall(r"\d+", self._source.url))
        for anchor in self._bylines.anchors(range(block, block + 1)):
            if self._bylines.words(anchor) == text and (url := self._source.resolver[anchor.href]):
                is_same = urls.key(url) == urls.key(self._source.url)
                return not (is_same or (own and own <= set(re.findall(r"\d+", url))))
        return False

    @cached_property
    def _opening(self) -> Record | None:
        """A text between the headline and the run, in a markup of its own."""
        headline, end = self._headline[1], self._run[0].frame.start
        held = self._records.held(range(headline + 1, end)).most_common(1)
        if not held or held[0][1] < (_OPENING if headline < 0 else _A_SENTENCE):
            return None
        box = self._layout.boxes[number := held[0][0]]
        text = range(max(box.start, headline + 1), min(box.end, end))
        record = self._records.record(number, max(0, headline), range(text.start, end))
        return Record(number, text, record.frame, record.stamp)

    def _is_a_headline(self, anchor: Anchor, author: Name | None) -> bool:
        """Of another page. A post's own links have its time or its author."""
        words = self._bylines.words(anchor)
        is_long = len(words.split()) >= _HEADLINE_WORDS or (
            len(words) >= _HEADLINE_CHARACTERS and not words.isascii()
        )
        blocks = self._layout.blocks
        tag = self._layout.boxes[blocks[min(anchor.block, len(blocks) - 1)].box].tag
        if not (is_long or tag in HEADINGS) or not any(map(str.isalpha, words)):
            return False
        is_the_author = author is not None and author.is_sure and words == author.text
        return not (is_the_author or tells_a_time(words)) and self._is_away(anchor.block, words)

    def _lists_other_pages(self) -> bool:
        """Whether most records have a headline, and each another one."""
        headlines = set()
        for record, name in zip(self._run, self._authors, strict=True):
            opening = self._bylines.anchors(range(record.frame.start, record.text.start + 1))
            if found := next((a for a in opening if self._is_a_headline(a, name)), None):
                headlines.add(self._bylines.words(found))
        return 2 * len(headlines) > len(self._run) and len(headlines) > 1

    def is_thread(self, is_expected: bool) -> bool:
        boxes, run = self._layout.boxes, self._run
        if len(run) > 1 and self._lists_other_pages():
            return False
        if is_expected:
            return len(run) > 1 or self._headline[1] >= 0
        own = self._records.own_sizes
        if max(sum(own[record.text.start : record.text.stop]) for record in run) < _A_SENTENCE:
            return False
        if len(run) < 2 or 2 * sum(name is not None for name in self._authors) < len(run):
            return False
        if _speaks_of_a_forum(self._source, self._headline[0]):
            return True
        if self._opening or any(COMMENTS.search(boxes[n].names) for n in self._around(run[-1].box)):
            return False
        is_timed = all(record.stamp and record.stamp.has_clock for record in run)
        return is_timed and all(name and name.score > 1 for name in self._authors)

    def _names(self, record: Record) -> list[Name]:
        stamp = record.stamp.block if record.stamp else record.text.start
        title = letters(self._headline[0])
        names = self._bylines.names(record.around, stamp)
        return [name for name in names if not title or title not in letters(name.text)]

    @cached_property
    def _authors(self) -> list[Name | None]:
        """What every post has is a button's label, unless the markup says that it is a name."""
        candidates = list(map(self._names, self._run))
        counts = Counter(text for names in candidates for text in {name.text for name in names})

        def score(name: Name) -> float:
            return name.score - (counts[name.text] == len(candidates))

        best = (max(names, key=score, default=None) for names in candidates)
        return [name if name and score(name) > 0 else None for name in best]

    def _first_author(self, run: list[Record], found: Name | None) -> Name | None:
        """A first post in a markup of its own may have its author's card apart from it."""
        stamps = (record.stamp for record in (run[0], run[-1]))
        places = {stamp and self._records.place_of(stamp.block) for stamp in stamps}
        is_like_the_rest = len(places) == 1 and (len(run) > 1 or (found and len(found.text) > 1))
        if is_like_the_rest or (found and found.is_sure):
            return found
        later = self._bylines.anchors(range(self._headline[1] + 1, len(self._layout.blocks)))
        apart = (a for a in later if not any(a.block in record.frame for record in run[1:]))
        card = [anchor.block for anchor in apart if is_a_profile(anchor.href)][:_LINES_OF_A_CARD]
        names = self._bylines.names(card, card[0]) if card else []
        return next((name for name in names if is_a_profile(name.href)), found)

    def _names_another_page(self, anchor: Anchor) -> bool:
        title, words = letters(self._headline[0]), letters(self._bylines.words(anchor))
        is_own = words.endswith(title) and 2 * len(title) > len(words)
        return not is_own and self._is_a_headline(anchor, None)

    def _side_patterns(self) -> list[str]:
        resolver, own = self._source.resolver, urls.pattern(self._source.url)
        counts, host = Counter[str](), urls.host(self._source.url)
        for record in self._run:
            frame = self._bylines.anchors(range(record.frame.start, record.frame.stop + 1))
            beside = (a for a in frame if a.block not in record.text[1:])
            targets = (resolver[a.href] for a in beside if not self._names_another_page(a))
            counts.update({urls.pattern(u) for u in targets if u and urls.host(u) == host})
        least = max(2, _IN_EACH_FRAME * len(self._run))
        found = {pattern for pattern, count in counts.items() if count >= least}
        profiles = (resolver[name.href] for name in self._authors if name and name.href)
        found |= {urls.pattern(url) for url in profiles if url and urls.host(url) == host}
        return sorted(found - {own, "/"})

    def _last_box(self, record: Record) -> int | None:
        """The named box with which a text ends, if that is not all of it."""
        inner = self._around(self._layout.blocks[record.text[-1]].box)
        named = [n for n in inner if n > record.box and self._layout.boxes[n].selector]
        box = self._layout.boxes[named[-1]] if named else None
        return named[-1] if box and box.start > record.text.start and box.tag == "div" else None

    def _signature_places(self) -> list[str]:
        """Where two posts end with the same words."""
        endings = Counter[tuple[str, str]]()
        for number in filter(None, map(self._last_box, self._run)):
            box = self._layout.boxes[number]
            said = " ".join(block.text for block in self._layout.blocks[box.start : box.end])
            endings[self._records.places[number], said] += 1
        return sorted({place for (place, _), count in endings.items() if count > 1})

    def _blocks(self, record: Record, signatures: Collection[str]) -> list[int]:
        """Without the signature, links that the site adds at the end, and what is not shown."""
        blocks, boxes, end = self._layout.blocks, self._layout.boxes, record.text.stop
        if last := self._last_box(record):
            own = sum(self._records.own_sizes[boxes[last].start : end])
            is_links = own < 0.2 * sum(len(block.text) for block in blocks[boxes[last].start : end])
            is_links &= any(block.linked for block in blocks[boxes[last].start : end])
            end = boxes[last].start if is_links or self._records.places[last] in signatures else end
        for number in reversed(range(max(record.text.start, end - _LONGEST_SIGNATURE), end - 1)):
            is_direct = blocks[number].box == record.box
            if is_direct and _SIGNATURE_RULE.fullmatch(blocks[number].text):
                end = number
                break

        def is_shown(number: int) -> bool:
            inner = (boxes[n] for n in self._around(blocks[number].box) if n > record.box)
            return len(blocks[number].text) > _LONGEST_TOOLTIP or not any(
                box.is_hidden or box.tag == "button" for box in inner
            )

        return list(filter(is_shown, range(record.text.start, end)))

    def thread(self) -> Thread:
        run, authors = self._run, self._authors
        if (opening := self._opening) and opening.stamp:
            run, authors = [opening, *run], [next(iter(self._names(opening)), None), *authors]
        authors = [self._first_author(run, authors[0]), *authors[1:]]
        signatures = sorted({*self._signature_places(), *self._known.signatures})
        posts = [
            Post(
                author=name.text if name else None,
                published=record.stamp.day if record.stamp else None,
                blocks=self._blocks(record, signatures),
            )
            for record, name in zip(run, authors, strict=True)
        ]
        place = self._records.places[self._run[0].box]
        return Thread(self._headline[0], posts, Markup(place, signatures, self._side_patterns()))
