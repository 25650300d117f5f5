"""Traps are series of URLs that go on for ever and yield nothing new."""

from collections.abc import Sequence

from topic_crawler.page import urls
from topic_crawler.store.queue import Queue


def judge_novelty(
    queue: Queue, budget: int, url: str, has_new_text: bool, new_links: Sequence[str]
) -> tuple[bool, set[str]]:
    """Whether a page is barren, and which of its new links lead further into a trap.

    A page is barren if its wording has been seen, and it has no new link to another shape of URL
    that is still yielding. That keeps a plain list of articles alive, and lets a calendar die.
    Only a barren page's links are refused, and only to shapes that have spent their budget.
    """
    own = urls.number(urls.shape(url))
    if has_new_text:
        queue.set_barren(own, 0)
        return False, set()
    shapes = {link: urls.number(urls.shape(link)) for link in new_links}
    streaks = dict(queue.barren({own, *shapes.values()}))
    others = [streaks.get(shape, 0) for shape in shapes.values() if shape != own]
    # A list is one step behind the best of what it lists, so two empty shapes that lead to each
    # other count up together.
    streaks[own] = min([streaks.get(own, 0), *others]) + 1
    queue.set_barren(own, streaks[own])
    if min(others, default=budget) < budget:
        return False, set()
    return True, {link for link, shape in shapes.items() if streaks.get(shape, 0) >= budget}
