"""What to ask an advisor, and what its answers change."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Real

from topic_crawler.fetch.advisor import Question
from topic_crawler.frontier.link_scores import LinkScorer
from topic_crawler.model.advisor_trust import Agreement
from topic_crawler.reasons import State
from topic_crawler.store.crawl_state import CrawlState, StateTracker
from topic_crawler.store.link_columns import LinkColumns
from topic_crawler.store.records import UNANSWERED, Tier, UrlRecord
from topic_crawler.store.store import Store

QUESTIONS_A_PAGE = 4
# A grade is worth most early on, so a crawl with a page budget may spend its questions sooner.
_PACE, _HEAD_START = 11, 200
_SMALLEST_BATCH = 30
_TOP = 600  # waiting links that are looked at, beyond a batch
_PAGES_SHARE, _DOUBT = 0.08, 0.25  # of a batch; and how near to the threshold they must be
_CONTROL_SHARE, _CONTROLLED = 0.25, 300  # of the first so many questions are on random links
_RECENT_PAGES = 500
_OPENING = 600  # characters of a page
_MIN_TRUST = 0.05  # the least trust, once so many grades are in:
_TRIAL_GRADES = 1000


@dataclass(frozen=True)
class Asked:
    """Questions that are under way, each with its URL's id and the crawl's own belief."""

    topic: str
    questions: list[Question]
    identities: list[int]
    beliefs: list[float]


def budget(state: CrawlState) -> int:
    arguments = state.arguments
    if arguments.advisor_budget is not None:
        return arguments.advisor_budget
    return QUESTIONS_A_PAGE * (arguments.max_pages or state.counters.pages)


class Questioner:
    """Chooses the questions for an advisor, and stores its grades."""

    def __init__(self, store: Store, tracker: StateTracker, scorer: LinkScorer) -> None:
        self._store, self._tracker, self._scorer = store, tracker, scorer

    def _topic(self, state: CrawlState) -> str:
        spec, store = state.setup.topic, self._store
        parts = {
            "": spec.about,
            "Keywords: ": ", ".join(spec.wanted_keywords),
            "Not wanted: ": ", ".join(
                filter(None, [spec.not_about, *(w[1:] for w in spec.keywords if w.startswith("-"))])
            ),
        }
        if not (spec.about or spec.keywords) and (snapshot := state.snapshot):
            seeds = store.pages.by_number(snapshot.example_seeds[:10].tolist()).values()
            titles = [row.title for row in seeds] + [
                e["title"] for e in store.metadata.examples(True)[:10]
            ]
            parts["The subject of these pages: "] = "; ".join(filter(None, titles))
        return "\n".join(label + text for label, text in parts.items() if text)

    def _room(self, state: CrawlState, most: int) -> int:
        counters = state.counters
        if state.snapshot is None or (counters.graded > _TRIAL_GRADES and state.trust < _MIN_TRUST):
            return 0
        left = budget(state) - counters.questions
        due = _PACE * counters.pages + _HEAD_START - counters.questions
        return min(left, due, most) if due >= min(_SMALLEST_BATCH, left) else 0

    def ask(self, most: int) -> Asked | None:
        """Takes the next questions, so that no other worker or later run asks them."""
        if self._room(self._tracker.latest(), most) <= 0:
            return None
        store = self._store
        with self._tracker.batch() as (batch, state):
            if (room := self._room(state, most)) <= 0 or not state.snapshot:
                return None
            pages = self._doubtful_pages(state, int(room * _PAGES_SHARE))
            links = self._links(state, room - len(pages))
            beliefs = (
                self._scorer.links(state, LinkColumns.of(links))["prediction"].tolist()
                if links
                else []
            )
            questions = [Question("link", link.url, _about(link)) for link in links]
            for link in links:
                link.link_grade = UNANSWERED
            for record, text, relevance in pages:
                record.page_grade = UNANSWERED
                questions.append(Question("page", record.url, text))
                beliefs.append(relevance)
            records = [*links, *(record for record, _, _ in pages)]
            store.queue.save_grades(records)
            batch.count(questions=len(records))
        return (
            Asked(self._topic(state), questions, [record.id for record in records], beliefs)
            if records
            else None
        )

    def _links(self, state: CrawlState, room: int) -> list[UrlRecord]:
        """The best that have no grade. At first also some at random, to judge the advisor by."""
        queue, asked = self._store.queue, state.counters.questions

        def ungraded(records: list[UrlRecord]) -> list[UrlRecord]:
            waiting = (
                record
                for record in records
                if record.state == State.QUEUED and record.tier <= Tier.NEW
            )
            return [record for record in waiting if record.evidence and record.link_grade is None]

        controls = int(room * _CONTROL_SHARE) * (asked < _CONTROLLED)
        chosen = ungraded(queue.after(0, 3 * controls))[:controls] + ungraded(
            queue.best(room + _TOP)
        )
        return list({record.id: record for record in chosen}.values())[:room]

    def _doubtful_pages(self, state: CrawlState, room: int) -> list[tuple[UrlRecord, str, float]]:
        store, threshold = self._store, state.threshold
        after = state.counters.numbers - _RECENT_PAGES
        rows = store.pages.least_sure(threshold, 5 * room, after)
        records = store.queue.known([row.id for row in rows])
        rows = [row for row in rows if abs(row.relevance - threshold) < _DOUBT]
        rows = [row for row in rows if records[row.id].page_grade is None][:room]
        texts = store.pages.texts(row.number for row in rows)
        return [
            (records[row.id], f"{row.title}\n{texts[row.number][:_OPENING]}", row.relevance)
            for row in rows
        ]

    def record(self, asked: Asked, grades: Sequence[object] | None) -> None:
        """With no `grades`, the questions were never answered, and may be asked again."""
        store = self._store
        with self._tracker.batch() as (batch, state):
            if asked.topic != self._topic(state) and state.setup.topic.has_words:
                return
            agreement = Agreement(**store.metadata.get("agreement") or {})
            records = store.queue.known(asked.identities)
            for place, question in enumerate(asked.questions):
                value = grades[place] if grades is not None and place < len(grades) else None
                grade = None if grades is None else UNANSWERED
                if isinstance(value, Real) and 0 <= float(value) <= 1:
                    agreement.add(grade := float(value), asked.beliefs[place])
                    batch.count(graded=1)
                setattr(records[asked.identities[place]], f"{question.kind}_grade", grade)
            batch.count(questions=-len(asked.questions) * (grades is None))
            store.metadata.put("agreement", asdict(agreement))
            batch.set_counters(trust=round(1000 * agreement.trust))
            store.queue.save_grades(records.values())
            waiting = [
                record
                for record in records.values()
                if record.state == State.QUEUED and record.evidence
            ]
            state = replace(state, counters=batch.counters)
            store.queue.rescore(self._scorer.scored(state, LinkColumns.of(waiting)))


def _about(link: UrlRecord) -> str:
    anchors = " | ".join(link.anchors.splitlines())
    return f"{anchors}\n(near: {link.context})" if link.context else anchors
