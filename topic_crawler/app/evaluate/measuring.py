"""Strategies compared on one web, from the same seeds, at the same budget."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, combinations
from statistics import fmean, stdev

from topic_crawler import urls
from topic_crawler.app.evaluate.parallel import in_parallel
from topic_crawler.app.evaluate.parsed import ParsedWeb
from topic_crawler.app.evaluate.replay import Replay
from topic_crawler.errors import CrawlError
from topic_crawler.fetch.advisor import Advisor
from topic_crawler.frontier.coverage import coverage
from topic_crawler.ingest.advice import QUESTIONS_A_PAGE
from topic_crawler.ingest.results import Failed, FetchResult, Parsed
from topic_crawler.inputs.job import Job
from topic_crawler.model.ranker import Ranker
from topic_crawler.model.strategies import STRATEGIES, load_strategy
from topic_crawler.model.weights import other_weights
from topic_crawler.reasons import Reason, Stop
from topic_crawler.store.pages import KEPT, RELEVANT

_DRAWN_SEEDS = 5
_HIDDEN_SHARE = 0.1
_DEFAULT_BUDGET = 1000
_EARLY = 1 / 6  # of the budget: the estimate of coverage is checked then, and at the end


@dataclass(frozen=True)
class Variant:
    """A strategy, with some signals switched off."""

    strategy: str
    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """A wrong name shows before anything is crawled."""
        Ranker(self.strategy, self.without)
        load_strategy(self.strategy)

    def __str__(self) -> str:
        return " without ".join((self.strategy, *self.without))


@dataclass
class Experiment:
    """Sets hold URL keys. `on_topic` is from full labels, and `targets` is a withheld few."""

    web: ParsedWeb
    job: Job
    on_topic: set[str] | None = None
    targets: set[str] = field(default_factory=set)
    given: set[str] = field(default_factory=set)  # pages shown as examples, which count for nothing
    budget: int | None = None
    repeats: int = 1
    same_seeds: bool = False  # whether repeats differ by the pages hidden, and not by their seeds
    advisor: Advisor | None = None
    parts: Sequence[set[str]] = ()  # of `on_topic`, one for each label, if it has several
    weights: dict[str, dict[str, float]] = field(default_factory=dict)  # if not the shipped ones

    def hidden(self, draw: int) -> set[str]:
        if not self.same_seeds or self.repeats == 1:
            return set()
        others = sorted(self.web.pages.keys() - set(map(urls.key, self.job.seeds)) - self.given)
        return set(random.Random(draw).sample(others, int(len(others) * _HIDDEN_SHARE)))

    def seed_sets(self) -> list[list[str]]:
        if self.job.seeds and (self.repeats == 1 or self.same_seeds):
            return [self.job.seeds] * self.repeats
        known = sorted((self.on_topic or self.targets) & self.web.pages.keys() - self.given)
        size = len(self.job.seeds) or _DRAWN_SEEDS
        if len(known) <= size:
            raise CrawlError(
                f"Drawing {size} seeds needs more pages known to be on topic than {len(known)}: "
                "give --seeds, with no repeats."
            )
        return [
            [self.web.pages[key] for key in random.Random(draw).sample(known, size)]
            for draw in range(self.repeats)
        ]

    def pages(self) -> int:
        """By default, the number of on-topic pages to find, so that a perfect crawl scores 1."""
        given = self.given | set(map(urls.key, self.seed_sets()[0]))
        return (
            self.budget
            or len((self.on_topic or set()) - given)
            or min(_DEFAULT_BUDGET, len(self.web.pages))
        )


@dataclass
class Outcome:
    """One crawl. The curves have a point for each page fetched after the seeds."""

    figures: dict[str, float]
    precision: list[float]
    recall: list[float]  # simulated, if there are no labels
    simulated_recall: list[float]  # if there are both labels and targets
    exhausts_the_web: bool


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


def _costs_a_page(result: FetchResult) -> bool:
    """A response that turns out to be no use was fetched all the same."""
    if isinstance(result, Failed):
        return result.error.reason != Reason.ROBOTS and not result.lease.refusal
    return isinstance(result, Parsed) and result.is_page


def _replay(experiment: Experiment, variant: Variant, seeds: list[str], draw: int) -> Replay:
    budget, hidden = experiment.pages(), experiment.hidden(draw)
    asked_for = experiment.job.arguments.advisor_budget
    arguments = replace(
        experiment.job.arguments,
        strategy=variant.strategy,
        without=variant.without,
        max_pages=budget + len(experiment.given) + len(seeds),
        advisor_budget=QUESTIONS_A_PAGE * budget if asked_for is None else asked_for,
    )
    # The other built-in strategies are baselines, which stay as they were published.
    is_advised = variant.strategy == "hybrid" or variant.strategy not in STRATEGIES
    advisor = experiment.advisor if is_advised and "advisor" not in variant.without else None
    job = replace(experiment.job, arguments=arguments, seeds=seeds)
    return Replay(experiment.web, job, advisor=advisor, hidden=hidden)


def crawl_once(experiment: Experiment, variant: Variant, seeds: list[str], draw: int) -> Outcome:
    with other_weights(experiment.weights):
        return _crawl(experiment, variant, seeds, draw)


def _crawl(experiment: Experiment, variant: Variant, seeds: list[str], draw: int) -> Outcome:
    web, budget = experiment.web, experiment.pages()
    replay = _replay(experiment, variant, seeds, draw)
    given = experiment.given | set(map(urls.key, seeds)) | experiment.hidden(draw)
    fetched: list[str] = []
    estimates: dict[int, float] = {}  # of coverage, by the number of pages fetched

    def estimate() -> None:
        if said := coverage(replay.store, replay.tracker.latest()):
            estimates[len(fetched)] = said.estimate

    for result in replay.results():
        if not estimates and len(fetched) >= budget * _EARLY:
            estimate()
        key = urls.key(result.lease.url)
        if key in web.pages and key not in given and _costs_a_page(result):
            if len(fetched) == budget:
                replay.close(Stop.BUDGET)
                break
            fetched.append(key)
    with replay.store as store:
        if not store.pages.last():
            raise CrawlError("None of the seeds is a page of that web.")
        estimate()
        accepted, kept = (
            {urls.key(row.url) for batch in store.pages.batches(which) for row in batch}
            & set(fetched)
            for which in (RELEVANT, KEPT)
        )

    wanted = accepted if experiment.on_topic is None else experiment.on_topic - given
    found = wanted.intersection(fetched)
    # A crawl that runs out of links keeps its count, and wastes the rest of its budget.
    padded = fetched + [""] * (budget - len(fetched))
    so_far = list(accumulate(int(key in wanted) for key in padded))
    figures = {"pages": float(len(fetched)), "harvest": len(found) / budget}
    recall, simulated = list[float](), list[float]()
    if experiment.on_topic is not None:
        recall = [_ratio(count, len(wanted)) for count in so_far]
        figures["recall"] = recall[-1]
        if estimates:
            errors = (abs(said - [0, *recall][pages]) for pages, said in estimates.items())
            figures["coverage_error"] = fmean(errors)
        for name, chosen in (("classifier", accepted), ("kept", kept)):
            right = len(chosen & found)
            figures[f"{name}_precision"] = _ratio(right, len(chosen))
            figures[f"{name}_recall"] = _ratio(right, len(found))
            figures[f"{name}_f1"] = _ratio(2 * right, len(chosen) + len(found))
    if parts := [part - given for part in experiment.parts]:
        figures["worst_label"] = min(_ratio(len(part & kept), len(part)) for part in parts)
    if replay.tracker.latest().arguments.delay:
        figures["seconds"] = replay.seconds
    if targets := experiment.targets - given:
        reached = [
            count / len(targets) for count in accumulate(int(key in targets) for key in padded)
        ]
        figures["simulated_recall"] = reached[-1]
        recall, simulated = (recall, reached) if recall else (reached, [])
    figures["on_topic_hosts"] = float(len({key.partition("/")[0] for key in found}))
    precision = [count / place for place, count in enumerate(so_far, 1)]
    is_exhausted = len(fetched) < budget or web.pages.keys() <= given.union(fetched)
    return Outcome(figures, precision, recall, simulated, is_exhausted)


@dataclass
class Result:
    """Means over the repeats, and the half-widths of their 95% confidence intervals."""

    name: str
    figures: dict[str, float]
    intervals: dict[str, float]
    precision: list[float]
    recall: list[float]
    runs: dict[str, list[float]]  # each figure in each repeat
    simulated_recall: list[float]
    exhausts_the_web: bool


@dataclass
class Difference:
    """Between two strategies' figures, paired by repeat; with its 95% confidence interval."""

    strategy: str
    against: str
    figure: str
    mean: float
    low: float
    high: float


def differences(results: Sequence[Result]) -> list[Difference]:
    """For each pair, the later against the earlier. There are none without repeats."""
    found = []
    for earlier, later in combinations(results, 2):
        for figure in later.intervals:
            gaps = [a - b for a, b in zip(later.runs[figure], earlier.runs[figure], strict=True)]
            mean, half = fmean(gaps), _half_width(gaps)
            rounded = (round(value, 4) for value in (mean, mean - half, mean + half))
            found.append(Difference(later.name, earlier.name, figure, *rounded))
    return found


def _half_width(values: Sequence[float]) -> float:
    from scipy.stats import t

    return float(t.ppf(0.975, len(values) - 1) * stdev(values) / len(values) ** 0.5)


def mean_of(name: str, runs: Sequence[Outcome]) -> Result:
    def curve(lines: Iterable[list[float]]) -> list[float]:
        return [round(fmean(point), 4) for point in zip(*lines, strict=False)]

    shared = [name for name in runs[0].figures if all(name in run.figures for run in runs)]
    values = {figure: [run.figures[figure] for run in runs] for figure in shared}
    return Result(
        name,
        {figure: round(fmean(series), 4) for figure, series in values.items()},
        {figure: round(_half_width(series), 4) for figure, series in values.items() if runs[1:]},
        curve(run.precision for run in runs),
        curve(run.recall for run in runs),
        values,
        curve(run.simulated_recall for run in runs),
        all(run.exhausts_the_web for run in runs),
    )


def crawl_all(
    crawls: Sequence[tuple[Experiment, Variant]], tick: Callable[[int], None]
) -> list[list[Outcome]]:
    """For each, an outcome for every repeat. `tick` is told of the pages that are done."""
    runs = [
        (place, (experiment, variant, seeds, draw))
        for place, (experiment, variant) in enumerate(crawls)
        for draw, seeds in enumerate(experiment.seed_sets())
    ]
    sizes = [experiment.pages() for experiment, _ in crawls]
    runs.sort(key=lambda run: -sizes[run[0]])  # so that no core is left with a long one at the end
    # An advisor's answers are remembered in this process, so that no question is paid for twice.
    is_advised = any(experiment.advisor for experiment, _ in crawls)
    pages = 0 if is_advised else sum(sizes[place] for place, _ in runs)
    outcomes: list[list[Outcome]] = [[] for _ in crawls]
    done = in_parallel(crawl_once, (arguments for _, arguments in runs), pages)
    for (place, _), outcome in zip(runs, done, strict=True):
        outcomes[place].append(outcome)
        tick(sizes[place])
    return outcomes


def compare(
    experiment: Experiment, variants: Sequence[Variant], tick: Callable[[int], None]
) -> list[Result]:
    outcomes = crawl_all([(experiment, variant) for variant in variants], tick)
    return [mean_of(str(v), runs) for v, runs in zip(variants, outcomes, strict=True)]


def reads_contexts(job: Job, variants: Iterable[Variant]) -> bool:
    """Whether anything may ask for the words round a link."""
    return bool(job.arguments.advisor) or any(v.strategy not in STRATEGIES for v in variants)
