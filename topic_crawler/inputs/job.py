"""From raw arguments to all that a crawl is asked to do, with every file read and checked."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from topic_crawler import urls
from topic_crawler.arguments import Arguments, split_selector
from topic_crawler.doctypes import type_by_content
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.detection import language_code
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.inputs.cookies import read_cookies
from topic_crawler.inputs.files import Warn, read_bytes, read_text, read_toml
from topic_crawler.inputs.packed import Format
from topic_crawler.inputs.seeds import names_a_file, parse_urls, read_urls
from topic_crawler.inputs.texts import read_document, read_folder
from topic_crawler.model.dewey import dewey
from topic_crawler.model.keywords import Query
from topic_crawler.model.spec import Example, TopicSpec, example
from topic_crawler.page import DETAILS, is_users
from topic_crawler.scope import about_a_path

_TOPIC_FILE_VERSION = 1
_PATHS = ("seeds", "whole", "positives", "negatives", "model", "dictionary", "cookies")


@dataclass
class Job:
    """All that one run is asked to do."""

    arguments: Arguments
    stated: set[str]  # the arguments that the user gave this time
    seeds: list[str] = field(default_factory=list)
    topic: TopicSpec = field(default_factory=TopicSpec)
    example_urls: dict[str, bool] = field(default_factory=dict)
    logins: dict[str, str] = field(default_factory=dict)  # by origin, as its URLs had them
    default_headers: Mapping[str, str] = field(default_factory=dict)  # from Scrapy's settings
    user_code: tuple[str, ...] = ()  # the classes of the user's that each kept page must pass
    whole: list[str] = field(default_factory=list)  # those of the seeds that are taken whole
    is_import: bool = False

    @property
    def names_a_subject(self) -> bool:
        """By words or by examples, other than the seeds."""
        examples = self.topic.positives or any(self.example_urls.values())
        return self.topic.names_a_subject or bool(examples)

    def take_logins(self, given: Iterable[str]) -> list[str]:
        """The URLs without their passwords, which only this object keeps."""
        pairs = list(map(urls.split_login, given))
        self.logins |= {urls.origin(url): login for url, login in pairs if login}
        return [url for url, _ in pairs]

    @property
    def has_a_start(self) -> bool:
        has_a_search = self.arguments.search_engine and self.topic.has_words
        return bool(self.seeds or has_a_search or self.is_import)

    @property
    def location(self) -> str:
        """The store's URL or folder."""
        if location := self.arguments.store or self.arguments.out:
            return location
        if self.has_a_start and not self.seeds:
            words = " ".join([*self.topic.keywords, self.topic.about, self.topic.dewey])
            name = "-".join(re.findall(r"\w+", words))[:30]
            return str(Path("crawls", f"{name}-{urls.number(words) & 0xFFFFFF:06x}"))
        if not self.seeds:
            raise CrawlError(
                "Give seeds, which are the URLs to start from, or the folder of a crawl to resume."
            )
        site = re.sub(r"[^\w.-]", "_", urls.host(min(self.seeds)))
        digest = urls.number(" ".join(sorted(map(urls.key, self.seeds))))
        return str(Path("crawls", f"{site[:60]}-{digest & 0xFFFFFF:06x}"))


def read_topic_file(path: Path) -> dict[str, Any]:
    """Paths in it are relative to the file."""
    values = read_toml(path, "topic file", _TOPIC_FILE_VERSION)
    for name, value in values.items():
        entries = value if isinstance(value, list) else [value]
        if name not in ("headers", "fields") and any(isinstance(entry, dict) for entry in entries):
            raise CrawlError(
                f"The topic file {path} has a table '{name}', and takes none: "
                "write each argument as name = value, with no [heading] above it."
            )
    if "topic" in values:
        raise CrawlError(
            f"The topic file {path} sets 'topic', which names such a file: use keywords or about."
        )

    def beside(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(beside, value))
        near = path.expanduser().parent / str(value)
        is_path = value and "://" not in str(value) and (names_a_file(str(value)) or near.exists())
        return str(near) if is_path and not str(value).startswith("~") else value

    return {name: beside(value) if name in _PATHS else value for name, value in values.items()}


def read_topic(path: str | os.PathLike[str]) -> TopicSpec:
    return TopicSpec.from_json(read_text(Path(path), "model"), os.fspath(path))


def read_job(raw: Mapping[str, Any], warn: Warn, fallbacks: Mapping[str, Any] | None = None) -> Job:
    """An argument that `raw` lacks comes from its topic file, or else from `fallbacks`."""
    raw = {name.replace("-", "_"): value for name, value in raw.items() if value is not None}
    from_file = read_topic_file(Path(raw["topic"])) if raw.get("topic") else {}
    raw = {**(fallbacks or {}), **from_file, **raw}
    arguments = Arguments.read(raw)
    codes = (language_code(name) for part in arguments.languages for name in part.split())
    arguments = replace(arguments, languages=tuple(dict.fromkeys(codes)))
    if arguments.store and "://" not in arguments.store:
        raise CrawlError(
            "The store must be a URL that starts with postgresql://; for a folder, use out."
        )
    check_selector(arguments.selector)
    check_fields(arguments.fields)
    if arguments.cookies:  # a later run may start in another folder
        read_cookies(arguments.cookies)
        arguments = replace(arguments, cookies=str(Path(arguments.cookies).expanduser().absolute()))
    for name in ("allowed_domains", "blocked_domains"):
        for text in getattr(arguments, name):
            if remark := about_a_path(name, text):
                warn(remark)
    job = Job(arguments, set(raw))
    job.whole = job.take_logins(read_urls(arguments.whole, "seed", warn))
    seeds = job.take_logins(read_urls(arguments.seeds, "seed", warn))
    job.seeds = list(dict.fromkeys(job.whole + seeds))

    if arguments.model:
        job.topic = read_topic(arguments.model)
    given = job.topic
    given.keywords = list(dict.fromkeys([*given.keywords, *arguments.keywords]))
    given.dewey = dewey().listed(arguments.dewey) if arguments.dewey else given.dewey
    if arguments.dictionary:
        lines = map(str.strip, read_text(Path(arguments.dictionary), "dictionary").split("\n"))
        given.dictionary += [" ".join(line.split()) for line in lines if line and line[0] != "#"]
    given.about = arguments.about.strip() or given.about
    given.not_about = arguments.not_about.strip() or given.not_about
    check_words(given)
    for name in ("advisor", "search_engine"):
        if re.search(r"://[^/]*@|[?&](?:api[-_]?)?key=", getattr(arguments, name), re.I):
            raise CrawlError(
                f"The argument {name} is saved with the crawl, so it may hold no password or key."
            )
    if arguments.search_engine and not (
        given.has_words or job.seeds or arguments.out or arguments.store
    ):
        raise CrawlError("A search engine needs words to search for: give keywords or about.")
    for value in arguments.positives:
        given.positives += _examples(value, True, job, warn)
    for value in arguments.negatives:
        given.negatives += _examples(value, False, job, warn)
    return job


def check_selector(selector: str) -> None:
    try:
        LexborHTMLParser("<p>").css(selector or "p")
    except SelectolaxError as error:
        raise CrawlError(f"'{selector}' is not a CSS selector.") from error


def check_fields(fields: Iterable[tuple[str, str]]) -> None:
    for name, selector in fields:
        check_selector(split_selector(selector)[0] or selector)
        if not is_users(name) or name in DETAILS:
            raise CrawlError(f"Every page has a field '{name}' already: give yours another name.")


def check_words(topic: TopicSpec) -> None:
    segmenter = Segmenter(topic.dictionary)
    has_wanted = topic.about or topic.wanted_keywords
    if has_wanted and not len(Query.of(topic.terms(segmenter), segmenter)):
        raise CrawlError(
            "The keywords are all stop words or numbers: give words that name the subject."
            if topic.keywords
            else "No word of `about` names a subject: say what the pages should be about."
        )


def _examples(value: str, positive: bool, job: Job, warn: Warn) -> list[Example]:
    """Reads a folder or one page. URLs are noted in the request, for the crawl to fetch."""
    path = Path(value).expanduser()
    if names_a_file(value) and not path.exists():
        raise CrawlError(f"The examples {value} do not exist.")
    if names_a_file(value) and path.is_dir():
        if not (pages := list(read_folder(path, warn))):
            raise CrawlError(
                f"The folder {value} has no usable examples: each must be HTML, text or a document."
            )
    elif names_a_file(value) and not _lists_urls(path):
        pages = [read_document(path)]
    else:
        found = job.take_logins(read_urls([value], "example", warn))
        job.example_urls |= dict.fromkeys(found, positive)
        return []
    segmenter = Segmenter(job.topic.dictionary)
    return [example(page.title, page.text, segmenter) for page in pages]


def _lists_urls(path: Path) -> bool:
    if type_by_content(read_bytes(path, "example file", takes=[Format.JSON])):
        return False
    found, bad = parse_urls(read_text(path, "example file"))
    return "htm" not in path.suffix.lower() and len(found) >= max(1, len(bad))
