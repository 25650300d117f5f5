"""The commands that work with a topic model outside a crawl: train and score."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from topic_crawler import urls
from topic_crawler.app.cli.options import TOPIC_ARGUMENTS, stated
from topic_crawler.collection.export import json_line
from topic_crawler.crawl.steering import open_tracker
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.fetch.direct import fetch_pages
from topic_crawler.ingest.training_set import Sampler
from topic_crawler.inputs.job import Job, read_job
from topic_crawler.inputs.seeds import as_url, names_a_file
from topic_crawler.inputs.texts import read_document
from topic_crawler.model.dewey import dewey
from topic_crawler.model.explanation import cross_validate, telling_words
from topic_crawler.model.keywords import Required
from topic_crawler.model.page_fitting import TrainingTexts, fit
from topic_crawler.model.profile import Texts
from topic_crawler.model.relevance import THRESHOLD, logit, of_lone_texts
from topic_crawler.model.spec import example, profile_of
from topic_crawler.model.weights import sigmoid
from topic_crawler.outputs import replacing
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.store import Store
from topic_crawler.terminal import count, say, show


def _given(options: Namespace) -> tuple[Job, TrainingTexts]:
    """Fetches the seeds and examples that are URLs. Seeds count as positive examples."""
    job = read_job(stated(options, TOPIC_ARGUMENTS), say)
    given, wanted = job.topic, dict.fromkeys(job.seeds, True) | job.example_urls
    segmenter = Segmenter(given.dictionary)
    for url, page in fetch_pages(list(wanted), job).items():
        if isinstance(page, ExtractedPage):
            (given.positives if wanted[url] else given.negatives).append(
                example(page.title, page.text, segmenter)
            )
        else:
            say(f"Skipped {url}: {page}.")
    if not (given.positives or given.has_words):
        raise CrawlError(
            "Say what the topic is: give --keywords, --about, --positives, --seeds or --model."
        )
    return job, given.training_texts(segmenter)


def _threshold(job: Job) -> float:
    return THRESHOLD if job.arguments.threshold is None else job.arguments.threshold


def train(options: Namespace) -> None:
    job, training = _given(options)
    given = job.topic
    with replacing(Path(options.output)) as file:
        file.write(given.to_json().encode())
    segmenter = Segmenter(given.dictionary)
    said = segmenter.words(" ".join(given.terms(segmenter)))
    texts = [*(words["text"].split() for words in given.positives), said]
    precision, recall = cross_validate(
        training, lambda model, texts: of_lone_texts(model, texts) >= _threshold(job)
    )
    show(
        f"Learnt from {count(len(given.positives), 'positive')}, "
        f"{count(len(given.negatives), 'negative')} and {count(len(given.keywords), 'keyword')}."
    )
    show(f"Strongest words: {', '.join(telling_words(fit(training).model, texts))}")
    if recall is None:
        show("Cross-validation needs at least two positives.")
    else:
        measured = "unknown without negatives" if not given.negatives else f"{precision or 0:.2f}"
        show(f"Cross-validated (5 folds): precision {measured}, recall {recall:.2f}")
    show(f"Saved {options.output}; give it to a crawl as its model.")


def _page(name: str, job: Job) -> ExtractedPage:
    if names_a_file(name) or not (url := as_url(name)):
        return read_document(Path(name))
    page = fetch_pages([url], job)[url]
    if not isinstance(page, ExtractedPage):
        raise CrawlError(f"Could not fetch {url}: {page}.")
    return page


def _from_crawl(options: Namespace) -> tuple[CrawlState, ExtractedPage, float | None]:
    """A page that the crawl has is not fetched again, and has the relevance that it has there."""
    if stated(options, TOPIC_ARGUMENTS):
        raise CrawlError("Give either --crawl or a topic, not both.")
    with Store.open(options.crawl) as store:
        state, url = open_tracker(store).latest(), as_url(options.page)
        if state.snapshot is None:
            raise CrawlError(f"The crawl in {store.db.location} has not fetched its seeds yet.")
        if state.was_fitted_by_an_earlier_release:
            state = replace(state, snapshot=Sampler(store).gather(state).learn())
        if url and (row := store.pages.by_id(urls.identity(url))):
            text = store.pages.texts([row.number])[row.number]
            return state, ExtractedPage(row.url, row.title, text=text), row.relevance
    return state, _page(options.page, Job(state.arguments, set())), None


def score(options: Namespace) -> None:
    relevance = None
    if options.crawl:
        state, page, relevance = _from_crawl(options)
        assert state.snapshot is not None
        model, threshold = state.snapshot.topic, state.threshold
        segmenter, required = state.setup.segmenter(), state.setup.required
    else:
        job, training = _given(options)
        model, threshold = fit(training).model, _threshold(job)
        page, segmenter = _page(options.page, job), Segmenter(job.topic.dictionary)
        required = Required(job.topic.keywords)
    words = example(page.title, page.text, segmenter)
    profile, spelt = profile_of(words), [f"{words['title']} {words['text']}".split()]
    if relevance is None:
        texts = Texts([profile])
        relevance = float(sigmoid(logit(of_lone_texts(model, texts)) + model.corrections(texts))[0])
        relevance *= required.is_met(page.title, page.text)
    place = dewey().classify(profile.vector)
    good, bad = telling_words(model, spelt), telling_words(model, spelt, against=True)
    if options.json:
        record = {
            "relevance": round(relevance, 4),
            "relevant": relevance >= threshold,
            "dewey": place,
        }
        sys.stdout.buffer.write(
            json_line({"url": page.url, "title": page.title, **record, "for": good, "against": bad})
        )
        return
    show(page.title or page.url)
    show(
        f"Relevance: {relevance:.2f} ({'on' if relevance >= threshold else 'off'} topic, "
        f"at a threshold of {threshold:.2f})"
    )
    show(f"Dewey class: {place} {dewey().names[place]['en']}" if place else "Dewey class: none")
    show(f"For: {', '.join(good) or 'no word'}\nAgainst: {', '.join(bad) or 'no word'}")
