"""What the owner's routes answer. Marks and changes of topic are applied in the background."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from flask import abort, request

from topic_crawler import urls
from topic_crawler.app.web import page_view
from topic_crawler.app.web.parameters import Json, http_url, number, sent_json, sent_text
from topic_crawler.arguments import phrases
from topic_crawler.collection.search import Search
from topic_crawler.crawl import steering
from topic_crawler.crawl.status import overview, part_of_list, story, topic_words
from topic_crawler.inputs.seeds import parse_urls
from topic_crawler.page import no_details
from topic_crawler.reasons import Reason
from topic_crawler.store.crawl_state import StateTracker
from topic_crawler.store.pages import KEPT
from topic_crawler.store.store import Store

logger = logging.getLogger(__name__)
_EXCERPT = 1500
_LISTED, _DEEPEST_ROW = 20, 1_000_000


@dataclass(frozen=True)
class Effect:
    """The numbers of the pages that came into the collection, and of those that left it."""

    came: list[int] = field(default_factory=list)
    left: list[int] = field(default_factory=list)


class Relearner:
    """Changes that come quickly share one pass, and one effect."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._lock = threading.Lock()
        self._wanted = self.busy = False
        self.effect: Effect | None = None

    def change(self, store: Store, make: Callable[[], None]) -> None:
        with self._lock:
            before = None if self.busy else (store.pages.last(), store.pages.kept_numbers())
            make()
            self._wanted = True
            if before is not None:
                self.busy, self.effect = True, None
                threading.Thread(target=self._work, args=before).start()

    def _work(self, last: int, before: set[int]) -> None:
        """Pages after `last` have been crawled meanwhile, and are no effect of the change."""
        effect = None
        while True:
            with self._lock:
                if not self._wanted:
                    self.busy, self.effect = False, effect
                    return
                self._wanted = False
            try:
                with Store.open(self._location) as store:
                    steering.relearn(store, steering.open_tracker(store))
                    now = {number for number in store.pages.kept_numbers() if number <= last}
                effect = Effect(sorted(now - before), sorted(before - now))
            except Exception as error:  # the change is stored, and whoever comes next applies it
                logger.warning("Could not apply the change: %s", error)


class OwnerViews:
    """Stored pages, the crawl's state, and steering."""

    def __init__(self, store: Store, tracker: StateTracker, index: Search, location: str) -> None:
        self._store, self._tracker, self._index = store, tracker, index
        self._relearner = Relearner(location)

    def _known(self, text: object) -> str:
        """A view of a rendered application keeps its fragment."""
        url = http_url(text)
        view = urls.with_fragment(url, f"#{str(text).partition('#')[2]}")
        return view if self._store.queue.get(urls.identity(view)) else url

    def page(self) -> Json:
        url = self._known(request.args.get("url"))
        if self._store.queue.get(urls.identity(url)) is None:
            abort(404, "The crawl has not met that URL.")
        told = story(self._store, self._tracker.read(), url)
        if page := told["page"]:
            if page["standing"] == Reason.NOINDEX:
                page |= {"text": "", "markdown": "", **no_details()}
            wanted = []
            if text := request.args.get("q"):
                self._index.catch_up()
                wants_all, as_typed = (bool(request.args.get(name)) for name in ("all", "exact"))
                wanted = self._index.interpreter.read(text, wants_all, as_typed).wanted()
            page["formatted"] = page_view.formatted(
                page["markdown"], wanted, page["lang"], page["posts"] or ()
            )
            page["is_cut"] = len(page["markdown"]) > page_view.LONGEST
        return told

    def status(self) -> Json:
        return overview(self._store, self._tracker.read())

    def rows(self) -> Json:
        """One page of a long list."""
        name, start = request.args.get("name", ""), number("offset", 0, _DEEPEST_ROW)
        limit, effect = number("limit", _LISTED, 100), self._relearner.effect or Effect()
        end = start + limit + 1
        if name in ("in", "out"):
            rows = self._named((effect.came if name == "in" else effect.left)[start:end])
        else:
            rows = part_of_list(self._store, self._tracker.read(), name, start, end)
        return {"rows": rows[:limit], "has_more": len(rows) > limit}

    def _named(self, numbers: list[int]) -> list[Json]:
        rows = self._store.pages.shown(self._store.pages.by_number(numbers).values())
        return [{"url": row.url, "title": row.title, "number": row.number} for row in rows]

    def effect(self) -> Json:
        """How the latest marks, or change of topic, have changed the collection."""
        is_busy, effect = self._relearner.busy, self._relearner.effect
        sides = {"in": effect.came, "out": effect.left} if effect and not is_busy else {}
        return {
            "learning": is_busy,
            "marked": len(self._store.metadata.marks()),
            "on_topic": self._tracker.read().counters.relevant,
            "kept": self._store.pages.count(KEPT),
            "effect": {
                side: {"count": len(numbers), "pages": self._named(numbers[:_LISTED])}
                for side, numbers in sides.items()
            },
        }

    def review(self) -> Json:
        progress, pages = self.effect(), self._store.pages
        doubtful = pages.publish(
            pages.least_sure(self._tracker.latest().threshold, number("limit", 10, 1000))
        )
        cut = [
            page.as_dict() | {"text": page.text[:_EXCERPT], "markdown": page.markdown[:_EXCERPT]}
            for page in doubtful
        ]
        return progress | {"pages": cut}

    def marks(self) -> Json:
        marks = self._store.metadata.marks()
        return {
            "marks": [
                page | {"on_topic": marks[page["number"]]} for page in self._named(list(marks))
            ]
        }

    def mark(self) -> Json:
        body, store = sent_json(), self._store
        if not isinstance(body, dict) or not isinstance(body.get("on_topic", 0), bool | None):
            abort(400, "Send a url, and on_topic as true, false or null.")
        if (row := store.pages.by_id(urls.identity(self._known(body.get("url"))))) is None:
            abort(404, "That is not a page of this crawl.")
        previous = store.metadata.marks().get(row.number)
        self._relearner.change(store, partial(steering.mark, store, {row.number: body["on_topic"]}))
        return {"marked": len(store.metadata.marks()), "previous": previous}

    def topic(self) -> Json:
        state = self._tracker.read()
        spec = state.setup.topic
        return {
            "keywords": spec.keywords,
            "about": spec.about,
            "not_about": spec.not_about,
            "strongest": topic_words(self._store, state),
        }

    def _topic_edit(self) -> steering.TopicEdit:
        keywords, about, not_about = map(sent_text, ("keywords", "about", "not_about"))
        listed = None if keywords is None else phrases(keywords)
        return steering.TopicEdit(listed, about, not_about)

    def check_topic(self) -> Json:
        """What the owner should be asked before these words are saved."""
        setup = self._tracker.read().setup
        edited = self._topic_edit().applied_to(setup.topic)
        is_new = edited != setup.topic
        return {
            "fits_no_page": is_new and steering.fits_no_page(self._store, setup, edited),
            "marks": len(self._store.metadata.marks()) if is_new else 0,
        }

    def change_topic(self) -> Json:
        edit, forgets = self._topic_edit(), sent_text("marks") == "forget"
        change = partial(steering.change_topic, self._store, edit, forgets)
        self._relearner.change(self._store, change)
        return self.topic()

    def add_seeds(self) -> Json:
        """The text is never taken for the name of a file."""
        seeds, bad = parse_urls(sent_text("seeds") or "")
        if bad or not seeds:
            abort(400, "Each seed must be an http or https URL.")
        added = steering.add_seeds(self._store, seeds)
        told = {"added": added.queued, "unblocked": added.unblocked, "blocked": added.skipped}
        known = len(set(seeds)) - added.queued - len(added.skipped)
        return told | {"known": known} | self._outlook()

    def _outlook(self) -> Json:
        store = self._store
        return {"running": store.is_running(), "budget_spent": steering.is_budget_spent(store)}

    def unblock(self) -> Json:
        if not (domains := phrases(sent_text("domains") or "")):
            abort(400, "Name a domain to unblock.")
        return {"queued": steering.unblock(self._store, domains)} | self._outlook()

    def block(self) -> Json:
        if not (domains := phrases(sent_text("domains") or "")):
            abort(400, "Name a domain to block.")
        return {"skipped": steering.block(self._store, domains)}

    def retry(self) -> Json:
        sent_json()
        failed, hosts = steering.retry(self._store)
        return {"queued": failed, "woken": hosts} | self._outlook()
