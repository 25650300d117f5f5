"""Finding seeds with SearXNG's JSON API."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlencode

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.extraction.result import printable
from topic_crawler.fetch.service_calls import complaint_of, json_of, request
from topic_crawler.fetch.statuses import redirect_target
from topic_crawler.model.page_fitting import fit
from topic_crawler.model.profile import Texts
from topic_crawler.model.sentence import split_sentence
from topic_crawler.model.spec import TopicSpec, example, profile_of
from topic_crawler.model.weights import sigmoid
from topic_crawler.reasons import FetchError

PAGES = 3  # of results, for each query
WORTH_FETCHING = 0.35  # relevance, by a result's title and snippet alone
_TIMEOUT = 30.0
_MAX_RESULTS = 100  # on a page
_KEYWORDS = 6


@dataclass
class Candidate:
    """A search engine's result, which may become a seed."""

    url: str
    title: str
    snippet: str
    relevance: float = 1.0


def first_query(topic: TopicSpec, segmenter: Segmenter) -> str:
    if topic.about and not topic.keywords:
        return split_sentence(topic.about)[0][:300]
    return " ".join(topic.terms(segmenter)[:_KEYWORDS])


def _page(address: str, query: str, number: int) -> Iterator[Candidate]:
    if (base := urls.resolve(address if "://" in address else f"http://{address}")) is None:
        raise CrawlError(f"The search engine '{address}' is not an http or https URL.")
    base = base.partition("?")[0].rstrip("/").removesuffix("/search")
    # A leading ! or : would choose an engine or a language.
    words = " ".join(word.lstrip("!:<") for word in query.split())
    url = f"{base}/search?{urlencode({'q': words, 'format': 'json', 'pageno': number})}"
    try:
        reply = request(url, _TIMEOUT, {})
    except FetchError as error:
        raise CrawlError(f"Cannot reach the search engine at {base}: {error}.") from None
    if target := redirect_target(url, reply):
        raise CrawlError(
            f"The search engine at {base} has moved to {target.partition('?')[0]}: "
            "give that address."
        )
    causes = {
        403: "has JSON switched off: add json to search.formats in its settings.yml",
        429: "has its limiter on, which blocks programs: set server.limiter to false in its "
        "settings.yml, or add this machine to pass_ip in its limiter.toml",
    }
    answer = json_of(reply)
    if not isinstance(results := answer.get("results"), list):
        cause = causes.get(
            reply.status, f"does not answer as SearXNG does ({complaint_of(reply)[:300]})"
        )
        raise CrawlError(f"The search engine at {base} {cause}.")
    if not results and isinstance(failed := answer.get("unresponsive_engines"), list) and failed:
        named = (
            ": ".join(map(str, pair)) if isinstance(pair, list) else str(pair) for pair in failed
        )
        raise CrawlError(
            f"The search engine at {base} found nothing, as its engines failed "
            f"({printable('; '.join(named))[:300]}): the next run will ask again."
        )
    for result in results[:_MAX_RESULTS]:
        if isinstance(result, dict) and (found := urls.resolve(str(result.get("url")))):
            title, snippet = (
                " ".join(printable(str(result.get(n) or "")).split()) for n in ("title", "content")
            )
            yield Candidate(found, title[:300], snippet[:1000])


def search(address: str, query: str, delay: float, pages: int = PAGES) -> list[Candidate]:
    """Raises `CrawlError` if even the first page fails. Paging ends when nothing new comes."""
    found: dict[str, Candidate] = {}
    for number in range(1, pages + 1):
        time.sleep(delay * (number > 1))
        try:
            results = {urls.key(result.url): result for result in _page(address, query, number)}
        except CrawlError:
            if not found:
                raise
            break
        if results.keys() <= found.keys():
            break
        found |= {key: result for key, result in results.items() if key not in found}
    return list(found.values())


def judge(candidates: list[Candidate], topic: TopicSpec, segmenter: Segmenter) -> list[Candidate]:
    """The most relevant first."""
    if candidates and topic.has_words:
        model = fit(topic.training_texts(segmenter)).model
        profiles = [
            profile_of(
                example(candidate.title, f"{candidate.title} {candidate.snippet}", segmenter)
            )
            for candidate in candidates
        ]
        for candidate, relevance in zip(
            candidates, sigmoid(model.log_odds(Texts(profiles))).tolist(), strict=True
        ):
            candidate.relevance = relevance
    return sorted(candidates, key=lambda candidate: -candidate.relevance)
