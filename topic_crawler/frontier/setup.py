"""Starting a crawl in a store, or resuming the one that is there."""

import json
import uuid
from dataclasses import dataclass, replace
from typing import Self

from topic_crawler.arguments import Arguments
from topic_crawler.dedup import finder
from topic_crawler.dedup.detector import Detector
from topic_crawler.errors import CrawlError
from topic_crawler.frontier.reading import Reader
from topic_crawler.frontier.scope import Scope
from topic_crawler.inputs.request import Request
from topic_crawler.page import lexicon, urls
from topic_crawler.page.html import Rules
from topic_crawler.rank.ranker import Ranker
from topic_crawler.store.store import Store
from topic_crawler.topic.given import Given

_SCOPE = ("allowed_domains", "blocked_domains", "allow", "deny", "max_depth", "max_tunnel",
          "max_host_pages", "allow_private", "trap_budget", "render")  # fmt: skip


@dataclass(frozen=True)
class Setup:
    """A crawl's settings, as its store has them. Its examples are in the store, not in `given`."""

    name: str  # unique to the crawl, wherever it is moved
    arguments: Arguments
    given: Given
    examples_digest: int
    detector: Detector
    own_hosts: frozenset[str]  # of seeds and examples
    blocked: tuple[str, ...] = ()

    @classmethod
    def load(cls, store: Store) -> Self:
        if not (saved := store.notes.get("setup")):
            raise CrawlError(f"There is no crawl in {store.db.location}.")
        return cls(
            saved["name"],
            Arguments.read(saved["arguments"]),
            Given(**saved["given"]),
            saved["examples_digest"],
            finder.restore(saved["detector"]),
            frozenset(saved["own_hosts"]),
            tuple(saved["blocked"]),
        )

    def save(self, store: Store) -> None:
        given = self.given
        saved = {
            "name": self.name,
            "lexicon": lexicon.VERSION,
            "arguments": self.arguments.saved(),
            "given": {
                "keywords": given.keywords,
                "dewey": given.dewey,
                "dictionary": given.dictionary,
            },
            "examples_digest": self.examples_digest,
            "detector": finder.parameters(self.detector),
            "own_hosts": sorted(self.own_hosts),
            "blocked": self.blocked,
        }
        store.notes.put("setup", saved)
        store.notes.next("setups")

    def scope(self) -> Scope:
        return Scope(self.arguments, self.own_hosts, self.blocked)

    def reader_recipe(self) -> tuple[Rules, Detector, tuple[str, ...], bool]:
        """The arguments of this crawl's `Reader`."""
        own = self.arguments
        rules = Rules(own.selector, own.max_links, own.max_nesting, own.max_url_length)
        return rules, self.detector, tuple(self.given.dictionary), own.raw != "none"

    def reader(self) -> Reader:
        return Reader(*self.reader_recipe())

    def same_scope(self, other: "Setup") -> bool:
        return all(
            getattr(self.arguments, name) == getattr(other.arguments, name) for name in _SCOPE
        )


def new_setup(request: Request) -> Setup:
    """Raises `CrawlError` for whatever can be found wrong without a store."""
    arguments, given = request.arguments, request.given
    Ranker(arguments.strategy, arguments.without)
    examples = [given.positives, given.negatives, sorted(request.example_urls.items())]
    setup = Setup(
        uuid.uuid4().hex,
        arguments,
        replace(given, positives=[], negatives=[]),
        urls.number(json.dumps(examples)) if any(examples) else 0,
        finder.choose(arguments.dedup),
        frozenset(map(urls.host, [*request.seeds, *request.example_urls])),
    )
    setup.scope()
    return setup


def resumed_setup(store: Store, saved: Setup, request: Request) -> Setup:
    """What was stated now overrides what was saved, but the topic must be the same."""
    asked, place = new_setup(request), store.db.location
    differences = {
        "keywords": asked.given.keywords and set(asked.given.keywords) != set(saved.given.keywords),
        "Dewey class": asked.given.dewey not in ("", saved.given.dewey),
        "dictionary": asked.given.dictionary not in ([], saved.given.dictionary),
        "examples": asked.examples_digest not in (0, saved.examples_digest),
        "seeds": request.seeds and not _shares_a_seed(store, request.seeds),
    }
    for name, differs in differences.items():
        if differs:
            raise CrawlError(
                f"The crawl in {place} is on another topic (different {name}): "
                "choose another folder or store."
            )
    if "dedup" in request.stated and asked.arguments.dedup != saved.arguments.dedup:
        raise CrawlError(
            f"The crawl in {place} uses dedup={saved.arguments.dedup}: "
            "change that with `topic-crawler dedup`."
        )
    remembered = {k: v for k, v in saved.arguments.saved().items() if k not in request.stated}
    arguments = replace(request.arguments, **remembered)
    return replace(saved, arguments=arguments, own_hosts=saved.own_hosts | asked.own_hosts)


def _shares_a_seed(store: Store, seeds: list[str]) -> bool:
    """A crawl that has no page yet has no topic to lose, so mistyped seeds can be put right."""
    known = store.queue.known([urls.identity(seed) for seed in seeds]).values()
    return any(entry.depth == 0 for entry in known) or not store.pages.last()
