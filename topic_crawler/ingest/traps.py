"""A trap is a pattern of URLs that goes on for ever and yields nothing new."""

from collections.abc import Sequence

from topic_crawler import urls
from topic_crawler.store.batch import Batch


def judge_novelty(
    batch: Batch, budget: int, url: str, has_new_text: bool, new_links: Sequence[str]
) -> tuple[bool, set[str]]:
    """Whether a page has nothing new, and which of its new links lead further into a trap.

    A page has nothing new if its wording has been seen, and it has no new link to another URL
    template that is still yielding. That keeps a plain list of articles alive, and lets a calendar
    die. Only such a page's links are refused, and only to templates that have spent their budget.
    """
    pattern = urls.number(urls.template(url))
    if has_new_text:
        batch.set_streak(pattern, 0)
        return False, set()
    templates = {link: urls.number(urls.template(link)) for link in new_links}
    streaks = batch.streaks({pattern, *templates.values()})
    others = [streaks[template] for template in templates.values() if template != pattern]
    # A list is one step behind the best of what it lists, so two empty templates that lead to each
    # other count up together.
    batch.set_streak(pattern, min([streaks[pattern], *others]) + 1)
    if min(others, default=budget) < budget:
        return False, set()
    return True, {link for link, template in templates.items() if streaks[template] >= budget}
