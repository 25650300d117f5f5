"""The facts that a page declares of its product, job or event, in schema.org's JSON-LD."""

import json
import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from topic_crawler.extraction.credits import stated
from topic_crawler.extraction.facts import PRICE
from topic_crawler.extraction.head import Head

_ITEM = re.compile(r"Product(?:Group)?$|JobPosting$|Event$")
_PROPERTIES = (
    "sku gtin13 mpn brand color material availability "
    "hiringOrganization jobLocation employmentType baseSalary validThrough "
    "startDate endDate location performer organizer"
).split()
# What a value that is an object of its own is told by, in this order
_PARTS = (
    "name address streetAddress addressLocality addressRegion value minValue maxValue "
    "price lowPrice highPrice currency priceCurrency unitText"
).split()
_DEEPEST = 4


def declares_an_item(head: Head) -> bool:
    return any(map(_ITEM.search, head.values("@type")))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _items(source: str) -> Iterator[dict[str, Any]]:
    """Those at the top. Any that lie deeper are listed by the page, and are not its subject."""
    try:
        nodes = _listed(json.loads(source, strict=False))
    except (ValueError, RecursionError):
        return
    for node in (node for node in nodes if isinstance(node, dict)):
        for item in (node, *_listed(node.get("@graph")), node.get("mainEntity")):
            types = _listed(item.get("@type")) if isinstance(item, dict) else []
            if item and any(_ITEM.search(str(kind)) for kind in types):
                yield item


def _text(value: Any, depth: int = 0) -> str:
    if value is None or depth > _DEEPEST:
        return ""
    if isinstance(value, list):
        return ", ".join(filter(None, (_text(part, depth + 1) for part in value)))
    if isinstance(value, dict):
        return " ".join(filter(None, (_text(value.get(name), depth + 1) for name in _PARTS)))
    return re.sub(r"^https?://schema\.org/", "", unescape(str(value)))


def declared_facts(head: Head) -> dict[str, str]:
    """By schema.org's names. A page with several items has none of its own."""
    items = [item for data in head.data for item in _items(data)] if declares_an_item(head) else []
    if not items or len({str(item.get("name")) for item in items}) > 1:
        return {}
    item = items[0]
    offer = next((offer for offer in _listed(item.get("offers")) if isinstance(offer, dict)), {})
    amounts = (
        {k: v for k, v in offer.items() if "price" in k.lower()},
        offer.get("priceSpecification"),
    )
    prices = (_text(_listed(amount)[:1]) for amount in amounts)
    found = {PRICE: next((price for price in prices if re.search("[1-9]", price)), "")}
    found |= {name: _text(item.get(name, offer.get(name))) for name in _PROPERTIES}
    return {name: text for name, value in found.items() if (text := stated(value))}
