"""A page as a Scrapy item, and what the user's code has made of it."""

import json
from typing import Any
from urllib.parse import unquote

from itemadapter import ItemAdapter, is_item
from scrapy.utils.serialize import ScrapyJSONEncoder

from topic_crawler.extraction.model import text_tokens
from topic_crawler.ingest.outbox import Delivery, Offer
from topic_crawler.page import DETAILS, Page, changes
from topic_crawler.store.pages import read_user_fields


class PageItem(dict[str, Any]):
    """A stored page's fields, on their way through `parse_page` and the pipelines."""

    def __init__(self, offer: Offer) -> None:
        super().__init__(offer.page.as_dict())
        self.offer = offer
        self.has_reached_pipelines = self.has_failed = False

    def is_rebuilt_as(self, other: Any) -> bool:
        """Whether the user's code has made this other item in its place, as the same URL shows."""
        return is_item(other) and ItemAdapter(other).get("url") == self.offer.page.url

    def take_fields(self, other: Any) -> None:
        fields = ItemAdapter(other).asdict()
        self.clear()
        self.update(fields)

    def delivery(self, output: Any) -> Delivery:
        """`output` is what the last pipeline returned. It is made to agree with what is stored."""
        if not is_item(output):
            return Delivery(self.offer)
        fields = ItemAdapter(output)
        if not (changed := changes(self.offer.page, _plain(fields))):
            return Delivery(self.offer)
        changed = _without_traces(self.offer.page, changed)
        encoded = _Encoder(skipkeys=True).encode(changed)
        stored, as_given = read_user_fields(encoded), json.loads(encoded)
        for name in stored.keys() & fields.keys():
            if stored[name] is None or name in DETAILS or stored[name] != as_given.get(name):
                fields[name] = stored[name]
        return Delivery(self.offer, json.dumps(stored))


def _without_traces(page: Page, changed: dict[str, Any]) -> dict[str, Any]:
    """Whatever else has a word that was taken out of the text goes, such as a description."""
    if "text" not in changed:
        return changed
    taken_out = text_tokens(page.text) - text_tokens(changed["text"])

    def has_trace(*said: str | None) -> bool:
        return not taken_out.isdisjoint(text_tokens(" ".join(filter(None, said))))

    traces: dict[str, Any] = {
        n: None for n in ("author", "description") if has_trace(getattr(page, n))
    }
    if page.posts and not any(has_trace(post["author"], post["text"]) for post in page.posts):
        traces["posts"] = page.posts
    if page.facts:
        traces["facts"] = {k: v for k, v in page.facts.items() if not has_trace(k, v)}
    if page.attachments:
        traces["attachments"] = [url for url in page.attachments if not has_trace(unquote(url))]
    return traces | changed


def _plain(fields: ItemAdapter) -> dict[str, Any]:
    """`asdict` is slow, and needed only for items within the item."""
    values = dict(fields.item) if isinstance(fields.item, dict) else dict(fields)
    others = (value for name, value in values.items() if name not in DETAILS)
    is_flat = all(isinstance(value, str | int | float | None) for value in others)
    return values if is_flat else fields.asdict()


class _Encoder(ScrapyJSONEncoder):
    """As Scrapy's feeds write JSON. What they cannot write is kept as text."""

    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            return str(o)
