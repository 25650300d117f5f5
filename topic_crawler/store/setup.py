"""A crawl's lasting settings: made from a job, saved in the store, and merged on a resume."""

import json
import uuid
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.dedup import finder
from topic_crawler.dedup.detector import Detector
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language import words
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.inputs.job import Job
from topic_crawler.model.caching import Caching
from topic_crawler.model.keywords import Required
from topic_crawler.model.ranker import Ranker
from topic_crawler.model.spec import TopicSpec
from topic_crawler.model.strategies import load_strategy
from topic_crawler.scope import Scope
from topic_crawler.store.store import Store
from topic_crawler.store.whole_folders import Whole

_SCOPE = (
    "allowed_domains",
    "blocked_domains",
    "allow",
    "deny",
    "max_depth",
    "max_tunnel",
    "max_host_pages",
    "allow_private",
    "trap_budget",
    "render",
    "documents",
)
WORDS = ("keywords", "about", "not_about")
# A crawl from before these arguments goes on as it did, until it is told otherwise.
_AS_FIRST_RELEASED = {"documents": False, "lists": True}


@dataclass(frozen=True)
class Setup(Caching):
    """A crawl's settings, as its store has them. Its examples are in the store, not in `topic`."""

    name: str  # unique to the crawl, wherever it is moved
    arguments: Arguments
    topic: TopicSpec
    examples_digest: int
    detector: Detector
    named_hosts: frozenset[str]  # of seeds and examples
    seed_origins: frozenset[str]
    user_code: tuple[str, ...] = ()  # the spider and pipelines that each kept page must pass
    blocked: tuple[str, ...] = ()
    lexicon: int = words.VERSION  # of the word numbers
    # The topic's words as a run was last given them, if they have been edited since
    before_edit: dict[str, Any] = field(default_factory=dict)
    whole: Whole = field(default_factory=Whole)

    @classmethod
    def load(cls, store: Store) -> Self:
        if not (saved := store.metadata.get("setup")):
            raise CrawlError(f"There is no crawl in {store.db.location}.")
        named, homes, is_confined = saved.get("whole", astuple(Whole()))
        return cls(
            saved["name"],
            Arguments.read(_AS_FIRST_RELEASED | saved["arguments"]),
            TopicSpec(**saved["given"]),
            saved["examples_digest"],
            finder.restore(saved["detector"]),
            frozenset(saved["own_hosts"]),
            frozenset(saved["seed_origins"]),
            tuple(saved["user_code"]),
            tuple(saved["blocked"]),
            saved["lexicon"],
            saved.get("before_edit", {}),
            Whole(tuple(named), tuple(homes), is_confined),
        )

    def save(self, store: Store) -> None:
        given = self.topic
        saved = {
            "name": self.name,
            "lexicon": self.lexicon,
            "arguments": self.arguments.saved(),
            "given": {
                "keywords": given.keywords,
                "about": given.about,
                "not_about": given.not_about,
                "dewey": given.dewey,
                "dictionary": given.dictionary,
            },
            "examples_digest": self.examples_digest,
            "detector": finder.parameters(self.detector),
            "own_hosts": sorted(self.named_hosts),
            "seed_origins": sorted(self.seed_origins),
            "user_code": self.user_code,
            "blocked": self.blocked,
            "before_edit": self.before_edit,
            "whole": astuple(self.whole),
        }
        store.metadata.put("setup", saved)
        store.metadata.count({"setups": 1})

    @cached_property
    def required(self) -> Required:
        return Required(self.topic.keywords)

    @cached_property
    def whole_folders(self) -> frozenset[str]:
        """Once the topic has words, home pages are only where the crawl started."""
        return frozenset(self.whole.named + self.whole.homes * (not self.topic.names_a_subject))

    def scope(self) -> Scope:
        within = self.whole.named if self.whole.is_confined else ()
        return Scope(self.arguments, self.named_hosts, self.seed_origins, self.blocked, within)

    def segmenter(self) -> Segmenter:
        return Segmenter(self.topic.dictionary, self.lexicon)

    def same_judgement(self, other: "Setup") -> bool:
        """Whether the stored verdicts and scores still stand."""
        ours, theirs = self.arguments, other.arguments
        names = ("threshold", "languages", "lists", "strategy", "without")
        return all(getattr(ours, name) == getattr(theirs, name) for name in names)

    def same_scope(self, other: "Setup") -> bool:
        if self.whole != other.whole and other.whole.is_confined:
            return False
        if any(urls.is_private(urls.hostname(h)) for h in self.named_hosts - other.named_hosts):
            return False
        return all(
            getattr(self.arguments, name) == getattr(other.arguments, name) for name in _SCOPE
        )


def new_setup(job: Job) -> Setup:
    """Raises `CrawlError` for whatever can be found wrong without a store."""
    arguments, given = job.arguments, job.topic
    Ranker(arguments.strategy, arguments.without)
    load_strategy(arguments.strategy)
    examples = [given.positives, given.negatives, sorted(job.example_urls.items())]
    setup = Setup(
        uuid.uuid4().hex,
        arguments,
        replace(given, positives=[], negatives=[]),
        urls.number(json.dumps(examples)) if any(examples) else 0,
        finder.choose(arguments.dedup),
        frozenset(map(urls.host, [*job.seeds, *job.example_urls])),
        frozenset(map(urls.origin, job.seeds)),
        job.user_code,
        whole=Whole.of(job),
    )
    setup.scope()
    return setup


def resumed_setup(store: Store, saved: Setup, job: Job) -> Setup:
    """What was stated now overrides what was saved. The topic's words may change, but no more.

    Words that are the same as a run was last given do not undo an edit made since.
    """
    asked, place = new_setup(job), store.db.location
    differences = {
        "Dewey class": asked.topic.dewey not in ("", saved.topic.dewey),
        "dictionary": asked.topic.dictionary not in ([], saved.topic.dictionary),
        "examples": asked.examples_digest not in (0, saved.examples_digest),
        "seeds": job.seeds and saved.seed_origins and not _shares_a_seed(store, job.seeds),
    }
    for name, differs in differences.items():
        if differs:
            raise CrawlError(
                f"The crawl in {place} is on another topic (different {name}): "
                "choose another folder or store."
            )
    if "dedup" in job.stated and asked.arguments.dedup != saved.arguments.dedup:
        raise CrawlError(
            f"The crawl in {place} uses dedup={saved.arguments.dedup}: "
            "change that with `topic-crawler dedup`."
        )
    remembered = {k: v for k, v in saved.arguments.saved().items() if k not in job.stated}
    stated = stated_words(job)
    words = {name: value for name, value in stated.items() if value != saved.before_edit.get(name)}
    if words:  # a new topic also clears what it states to be empty
        words |= {name: value for name, value in stated.items() if not value}
    topic = replace(saved.topic, **words)
    arguments = replace(job.arguments, **remembered)
    if "secrets" in arguments.forget and "cookies" not in job.stated:
        arguments = replace(arguments, cookies="")
    if "keywords" not in words:
        arguments = replace(arguments, keywords=saved.arguments.keywords)
    return replace(
        saved,
        arguments=arguments,
        topic=topic,
        named_hosts=saved.named_hosts | asked.named_hosts,
        seed_origins=saved.seed_origins | asked.seed_origins,
        user_code=job.user_code,
        whole=saved.whole.resumed(job),
        before_edit={name: value for name, value in saved.before_edit.items() if name not in words},
    )


def stated_words(job: Job) -> dict[str, Any]:
    values = {name: getattr(job.topic, name) for name in WORDS}
    return {name: value for name, value in values.items() if value or name in job.stated}


def _shares_a_seed(store: Store, seeds: list[str]) -> bool:
    """A crawl that has no page yet has no topic to lose, so mistyped seeds can be put right."""
    known = store.queue.known([urls.identity(seed) for seed in seeds]).values()
    return any(record.depth == 0 for record in known) or not store.pages.last()
