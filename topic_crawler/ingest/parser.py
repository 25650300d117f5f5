"""From responses to pages: the costly part of a crawl, which its child processes do."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from topic_crawler import paging, urls
from topic_crawler.arguments import product_token
from topic_crawler.dedup.detector import Detector, Document
from topic_crawler.dedup.finder import sketch_of
from topic_crawler.extraction.gates import needs_javascript
from topic_crawler.extraction.head import sharable
from topic_crawler.extraction.language.detection import language
from topic_crawler.extraction.language.lexicon import Numberer, lexicon
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.extraction.listings import is_listing, parse_listing
from topic_crawler.extraction.media import STATED, parse
from topic_crawler.extraction.multipage import multipage_of
from topic_crawler.extraction.result import DOCUMENT, LIST, ExtractedPage, Link, Rules, printable
from topic_crawler.extraction.site_reader import SiteReader
from topic_crawler.extraction.templates import templates_of
from topic_crawler.ingest.parse_results import ParseResult, RawResponse
from topic_crawler.model.dewey import dewey
from topic_crawler.model.link_evidence import LinkDescriber
from topic_crawler.model.profile import Profile
from topic_crawler.model.strategies import STRATEGIES
from topic_crawler.packing import compress
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.store.setup import Setup

_HEADERS_FOR_EXTRACTION = ("content-type", "x-robots-tag", "refresh", *STATED.values())
_CONTENTS = 0.45  # the share of anchors in the text of a table of contents
_CALENDAR_WORDS = (
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep oct nov dec "
    "monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun "
    "星期一 星期二 星期三 星期四 星期五 星期六 星期日 周一 周二 周三 周四 周五 周六 周日"
)
Judge = Callable[[list[tuple[RawResponse, ParseResult]]], None]


@dataclass(frozen=True)
class ParserOptions:
    """What a parser needs of a crawl's setup."""

    rules: Rules
    detector: Detector
    dictionary: tuple[str, ...]
    lexicon: int  # the version of the word numbers
    keeps_responses: bool
    keeps_contexts: bool
    may_defer_markdown: bool  # it needs the stored response, read by the default rules

    @classmethod
    def of(cls, setup: Setup, needs_responses: bool = False) -> Self:
        arguments = setup.arguments
        rules = Rules(
            selector=arguments.selector,
            fields=arguments.fields,
            max_links=arguments.max_links,
            max_nesting=arguments.max_nesting,
            max_url_length=arguments.max_url_length,
            documents=arguments.documents,
            agent=product_token(arguments.user_agent),
        )
        has_usual_rules = rules == Rules(
            fields=rules.fields, documents=rules.documents, agent=rules.agent
        )
        return cls(
            rules=rules,
            detector=setup.detector,
            dictionary=tuple(setup.topic.dictionary),
            lexicon=setup.lexicon,
            keeps_responses=arguments.raw != "none" or needs_responses,
            keeps_contexts=bool(arguments.advisor) or arguments.strategy not in STRATEGIES,
            may_defer_markdown=arguments.raw == "all" and has_usual_rules,
        )


class Parser:
    """Turns responses into pages, with their words, fingerprints and link evidence."""

    def __init__(self, options: ParserOptions) -> None:
        self._options = options
        self._numberer = Numberer(Segmenter(options.dictionary, options.lexicon))
        self._describe = LinkDescriber(self._numberer)
        self._identities = Memo(urls.identity, 20_000)
        self._is_calendar = np.zeros(lexicon().size, dtype=bool)
        self._is_calendar[self._numberer(_CALENDAR_WORDS)] = True

    def parse_all(
        self, batch: Sequence[RawResponse], judge: Judge | None = None
    ) -> list[ParseResult | FetchError]:
        """Takes each step for all before the next, which keeps its tables in the CPU's cache.

        `judge` gives the pages their verdicts. The last step writes the Markdown that is needed.
        """
        outcomes: dict[int, ParseResult | FetchError] = {}
        under_way = dict(enumerate(map(self._steps, batch)))
        while under_way:
            unjudged = []
            for place, steps in list(under_way.items()):
                try:
                    if parsed := next(steps):
                        unjudged.append((batch[place], parsed))
                    continue
                except StopIteration as end:
                    outcomes[place] = end.value
                except FetchError as error:
                    outcomes[place] = error
                except MemoryError:
                    outcomes[place] = FetchError(Reason.TOO_COMPLEX, "it takes too much memory")
                except Exception as error:  # no page may stop a crawl; the log keeps the cause
                    outcomes[place] = FetchError(Reason.BROKEN, repr(error))
                del under_way[place]
            if judge and unjudged:
                judge(unjudged)
        return [outcomes[place] for place in range(len(batch))]

    def _steps(self, response: RawResponse) -> Generator[ParseResult | None, None, ParseResult]:
        """It yields between steps, and yields the page itself when that is ready to be judged."""
        content_type = response.header("content-type")
        if not response.body and not response.header("refresh"):
            raise FetchError(Reason.BLANK)
        plain_list = response.listing and response.body.lstrip(b"\xef\xbb\xbf \r\n")[:4] == b"http"
        if plain_list or is_listing(response.body, content_type):
            listing = parse_listing(
                response.url, response.body, content_type, self._options.rules.max_url_length
            )
            lang = language(printable(" ".join(link.anchor for link in listing.links[:50])))
            parsed = ParseResult(
                ExtractedPage(response.url, lang=lang, feeds=listing.sitemaps), is_listing=True
            )
            return self._finish(response, parsed, listing.links)
        if response.listing:
            raise FetchError(Reason.BAD_XML, "neither a sitemap nor a feed")
        if re.fullmatch(r"\w+/(?!xhtml)[\w.+-]*xml\s*(?:;.*)?", content_type):
            raise FetchError(Reason.NOT_HTML, content_type)
        headers = {name: response.header(name) for name in _HEADERS_FOR_EXTRACTION}
        rules = replace(
            self._options.rules,
            views=response.is_rendered,
            defers_markdown=self._options.may_defer_markdown and not response.needs_markdown,
        )
        stored = response.lease and response.lease.stored
        reader = SiteReader(templates_of(response.templates), stored.text if stored else "")
        page = parse(response.url, response.body, headers, rules, reader)
        if page.forward and urls.key(page.forward) == urls.key(page.url):
            page.forward = None
        if page.gate:
            page.text, page.markdown, page.details = "", "", None
            page.blocks, page.markdown_writer = b"", None
        elif not page.forward and page.kind != DOCUMENT and needs_javascript(page):
            raise FetchError(Reason.NEEDS_JAVASCRIPT)
        yield None
        links, page.links = page.links, []
        document = Document(page.title, page.text, self._numberer, page.lang, page.kind)
        title, words = self._numberer(page.title, page.lang), document.words
        parsed = self._finish(
            response, ParseResult(page, multipage=multipage_of(page, links), use=reader.use), links
        )
        yield None
        labels, link_share = self._numberer(page.labels, page.lang), _link_share(page.text, links)
        site_name = self._numberer(page.site_name, page.lang)
        profile = Profile.of(title, words, link_share, labels, site_name)
        used = profile.words[~self._is_calendar[profile.words]]
        if page.kind == LIST:  # it is known by its name and its entries, and not by what it quotes
            listed = "\n".join(links[place].anchor for place in _entries(page, links))
            entries = self._numberer(listed, page.lang)
            profile = Profile.of(self._name(page), entries, link_share, site_name=site_name)
        parsed.profile, page.dewey = profile.pack(), dewey().classify(profile.vector)
        parsed.word_hash = urls.number(used.astype("<i4").tobytes().hex())
        yield None
        parsed.sketch = sketch_of(self._options.detector, document)
        yield parsed
        if response.lease and parsed.verdict.needs_markdown:
            page.write_markdown()
        page.markdown_writer = None
        if self._options.keeps_responses or parsed.use.sample:
            head = "".join(f"{name}: {value}\r\n" for name, value in sharable(response.headers))
            parsed.response = compress(f"{head}\r\n".encode("latin-1") + response.body)
        return parsed

    def _name(self, page: ExtractedPage) -> list[int]:
        """A list's title and the end of its path, without a label such as "Category"."""
        segment = paging.list_key(page.url).partition("/")[2].rpartition("/")[2]
        in_path = self._numberer(urls.path_words(f"http://site/{segment}"), page.lang)
        in_title = self._numberer(page.title, page.lang)
        others = set(in_title) - set(in_path)
        is_labelled = (
            in_path
            and set(in_path) <= set(in_title)
            and (len(others) == 1 or in_title.index(in_path[0]) == 1)
        )
        return in_path if is_labelled else in_title + in_path

    def _finish(self, response: RawResponse, parsed: ParseResult, links: list[Link]) -> ParseResult:
        parsed.etag = _validator(response.header("etag"))
        parsed.last_modified = _validator(response.header("last-modified"))
        distinct: dict[int, Link] = {}
        for link in links:
            distinct.setdefault(self._identities[link.url], link)
        distinct.pop(self._identities[parsed.page.url], None)
        parsed.identities = list(distinct)
        parsed.targets = [link.url for link in distinct.values()]
        parsed.anchors = [link.anchor for link in distinct.values()]
        if self._options.keeps_contexts:
            parsed.contexts = [
                printable(" ".join(link.context.split())) for link in distinct.values()
            ]
        page, links = parsed.page, list(distinct.values())
        entries = _entries(page, links)
        parsed.entries = [parsed.identities[place] for place in entries]
        parsed.evidence = self._describe(page.url, page.lang, links, entries).tobytes()
        return parsed


def _entries(page: ExtractedPage, links: list[Link]) -> list[int]:
    """The places of the links that a list, or a text that is largely a table of contents, lists."""
    main = [place for place, link in enumerate(links) if link.in_main]
    is_linked = sum(len(links[place].anchor) for place in main) > _CONTENTS * len(page.text)
    if page.kind != LIST:
        return main if is_linked else []
    # The page model may take only some of a run of like headings.
    alike = {links[place].place for place in main if links[place].in_heading}
    headed = [place for place, link in enumerate(links) if link.place in alike]
    # Where entries quote their pages, the links in the quotes are not the list's.
    return sorted({*main, *headed}) if is_linked else headed or main


def _link_share(text: str, links: list[Link]) -> float:
    """How much of what the page says is its links' anchors, as against its own prose."""
    anchors = sum(len(link.anchor) for link in links)
    prose = max(0, len(text) - sum(len(link.anchor) for link in links if link.in_main))
    return anchors / max(1, anchors + prose)


def _validator(value: str) -> str:
    return value if value.isascii() and value.isprintable() else ""
