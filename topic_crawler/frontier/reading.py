"""All that can be made of a response without knowing the crawl: the costly, parallel part."""

import re
import zlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

import numpy as np

from topic_crawler.dedup.detector import Detector, Document
from topic_crawler.dedup.finder import sketch
from topic_crawler.page import urls
from topic_crawler.page.decoding import is_binary
from topic_crawler.page.html import Link, Page, Rules, parse
from topic_crawler.page.lexicon import Numberer, lexicon
from topic_crawler.page.listings import is_listing, parse_listing
from topic_crawler.page.symptoms import symptom
from topic_crawler.page.words import Memo, Segmenter
from topic_crawler.rank.evidence import Describer
from topic_crawler.reasons import Reason, Refusal
from topic_crawler.topic.dewey import dewey
from topic_crawler.topic.profile import Profile

_CALENDAR_WORDS = (
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep oct nov dec "
    "monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun "
    "星期一 星期二 星期三 星期四 星期五 星期六 星期日 周一 周二 周三 周四 周五 周六 周日"
)


@dataclass(frozen=True, slots=True)
class Fetched:
    """A successful response. The body is decompressed; header values are Latin-1 text."""

    url: str
    headers: list[tuple[str, str]]
    body: bytes
    listing: bool = False  # a sitemap or a feed was expected

    def header(self, name: str) -> str:
        return "\n".join(value for key, value in self.headers if key.lower() == name)


@dataclass(slots=True)
class Reading:
    """A page, or a listing's entries. The links are in parallel lists, which cross pipes fast."""

    page: Page
    identities: list[int] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    evidence: bytes = b""
    is_listing: bool = False
    profile: bytes = b""
    sketch: bytes = b""
    wording: int = 0  # a hash of the words used, blind to their order, numbers and dates
    dewey: str | None = None
    etag: str = ""
    last_modified: str = ""
    response: bytes = b""  # headers, a blank line and the body, compressed


class Reader:
    def __init__(
        self, rules: Rules, detector: Detector, dictionary: tuple[str, ...], keep_raw: bool
    ) -> None:
        self._rules, self._detector, self._keep_raw = rules, detector, keep_raw
        self._numberer = Numberer(Segmenter(dictionary))
        self._describe = Describer(self._numberer)
        self._identities = Memo(urls.identity, 20_000)
        self._is_calendar = np.zeros(lexicon().size, dtype=bool)
        self._is_calendar[self._numberer(_CALENDAR_WORDS)] = True

    def read_all(self, batch: Sequence[Fetched]) -> list[Reading | Refusal]:
        """Takes each step for all before the next, which keeps its tables in the CPU's cache."""
        outcomes: dict[int, Reading | Refusal] = {}
        under_way = dict(enumerate(map(self._steps, batch)))
        while under_way:
            for place, steps in list(under_way.items()):
                try:
                    next(steps)
                    continue
                except StopIteration as end:
                    outcomes[place] = end.value
                except Refusal as refusal:
                    outcomes[place] = refusal
                except Exception as error:  # no page may stop a crawl; the log keeps the cause
                    outcomes[place] = Refusal(Reason.BROKEN, repr(error))
                del under_way[place]
        return [outcomes[place] for place in range(len(batch))]

    def _steps(self, fetched: Fetched) -> Generator[None, None, Reading]:
        content_type = fetched.header("content-type")
        plain_list = fetched.listing and fetched.body.lstrip(b"\xef\xbb\xbf \r\n")[:4] == b"http"
        if plain_list or is_listing(fetched.body):
            listing = parse_listing(fetched.url, fetched.body, content_type)
            reading = Reading(Page(fetched.url, feeds=listing.sitemaps), is_listing=True)
            return self._finish(fetched, reading, listing.links)
        if fetched.listing:
            raise Refusal(Reason.BAD_XML, "neither a sitemap nor a feed")
        if is_binary(fetched.body) or re.match(r"\w+/(?!xhtml)[\w.+-]*xml", content_type):
            raise Refusal(Reason.NOT_HTML, content_type)
        robots = fetched.header("x-robots-tag")
        page = parse(fetched.url, fetched.body, content_type, robots, self._rules)
        if page.forward and urls.key(page.forward) == urls.key(page.url):
            page.forward = None
        if not page.forward and (reason := symptom(page)):
            raise Refusal(reason)
        yield
        links, page.links = page.links, []
        document = Document(page.title, page.text, self._numberer)
        title, words = self._numberer(page.title), document.words
        reading = self._finish(fetched, Reading(page), links)
        yield
        profile = Profile.of(title, words)
        used = profile.words[~self._is_calendar[profile.words]]
        reading.profile, reading.dewey = profile.pack(), dewey().classify(profile.vector)
        reading.wording = urls.number(used.astype("<i4").tobytes().hex())
        yield
        reading.sketch = sketch(self._detector, document)
        yield
        if self._keep_raw:
            head = "".join(f"{name}: {value}\r\n" for name, value in fetched.headers)
            reading.response = zlib.compress(f"{head}\r\n".encode("latin-1") + fetched.body, 1)
        return reading

    def _finish(self, fetched: Fetched, reading: Reading, links: list[Link]) -> Reading:
        reading.etag = _validator(fetched.header("etag"))
        reading.last_modified = _validator(fetched.header("last-modified"))
        distinct: dict[int, Link] = {}
        for link in links:
            distinct.setdefault(self._identities[link.url], link)
        distinct.pop(self._identities[reading.page.url], None)
        reading.identities = list(distinct)
        reading.targets = [link.url for link in distinct.values()]
        reading.anchors = [link.anchor for link in distinct.values()]
        reading.evidence = self._describe(list(distinct.values())).tobytes()
        return reading


def _validator(value: str) -> str:
    return value if value.isascii() and value.isprintable() else ""
