"""The user's own fields and the common facts as columns, for formats that name theirs first."""

import json
from collections import Counter, defaultdict
from typing import Any

from topic_crawler.details import Details
from topic_crawler.export.selection import Selection
from topic_crawler.page import DETAILS, is_users
from topic_crawler.store.store import Store

_INT64 = range(-(2**63), 2**63)
_COMMON, _MOST_FACTS = 0.1, 30


def user_columns(store: Store, selection: Selection) -> dict[str, type]:
    """Each field's name and its type: bool, int or float if all its values are, or else str."""
    kinds: defaultdict[str, set[type]] = defaultdict(set)
    for batch in selection.batches(store):
        for name in (name for row in batch for name in Details.unpack(row.details).fields):
            kinds[name].add(str)
        for _, fields in sorted(store.pages.user_fields(row.number for row in batch).items()):
            for name, value in fields.items():
                is_huge = type(value) is int and value not in _INT64
                kinds[name] |= {str if is_huge else type(value)} - {type(None)}
    own = {
        name: types for name, types in kinds.items() if name not in DETAILS or types - {list, dict}
    }
    return {name: _common(types) for name, types in own.items() if is_users(name)}


def fact_column(label: str) -> str:
    return f"facts.{label}"


def fact_columns(store: Store, selection: Selection) -> dict[str, type]:
    """For the labels that many of the pages with facts have, the commonest first."""
    labels, pages = Counter[str](), 0
    for batch in selection.batches(store):
        for facts in filter(None, store.pages.shown_facts(batch).values()):
            labels.update(facts.keys())
            pages += 1
    common = labels.most_common(_MOST_FACTS)
    return {fact_column(label): str for label, count in common if count >= _COMMON * pages}


def _common(kinds: set[type]) -> type:
    if kinds in ({bool}, {int}):
        return next(iter(kinds))
    return float if kinds and kinds <= {int, float} else str


def cell(value: Any, kind: type) -> Any:
    """A value as its column holds it. Lists and objects become JSON."""
    if value is None or kind is not str:
        return value if value is None else kind(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()
