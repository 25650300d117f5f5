"""The user's own fields as columns, for the formats that must name theirs in advance."""

import json
from collections import defaultdict
from typing import Any

from topic_crawler.export.selection import Selection
from topic_crawler.page import is_users
from topic_crawler.store.store import Store

_INT64 = range(-(2**63), 2**63)


def user_columns(store: Store, selection: Selection) -> dict[str, type]:
    """Each field's name and its type: bool, int or float if all its values are, or else str."""
    kinds: defaultdict[str, set[type]] = defaultdict(set)
    for batch in selection.batches(store):
        for _, fields in sorted(store.pages.user_fields(row.number for row in batch).items()):
            for name, value in fields.items():
                is_huge = type(value) is int and value not in _INT64
                kinds[name] |= {str if is_huge else type(value)} - {type(None)}
    return {name: _common(types) for name, types in kinds.items() if is_users(name)}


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
