"""Many URLs of the frontier as arrays, which is how they are scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler.store.database import Row
from topic_crawler.store.records import UrlRecord

Column = NDArray[Any]
_TYPES: dict[str, type] = dict.fromkeys("id host state tier found depth tries".split(), np.int64)


@dataclass(frozen=True)
class LinkColumns:
    """Each array has the name of its field in `UrlRecord`."""

    id: Column
    url: Column
    host: Column
    state: Column
    reason: Column
    score: Column
    tier: Column
    found: Column
    depth: Column
    tries: Column
    anchors: Column
    evidence: Column
    context: Column
    link_grade: Column

    @classmethod
    def of_rows(cls, rows: Sequence[Row]) -> Self:
        table = np.array(rows, dtype=object).reshape(len(rows), len(COLUMNS))
        types = _TYPES | {"score": np.float64}
        return cls(*(table[:, n].astype(types.get(name, object)) for n, name in enumerate(COLUMNS)))

    @classmethod
    def of(cls, records: Iterable[UrlRecord]) -> Self:
        return cls.of_rows(list(map(attrgetter(*COLUMNS), records)))

    def __len__(self) -> int:
        return len(self.id)

    def where(self, flags: Column) -> Self:
        return type(self)(*(getattr(self, name)[flags] for name in COLUMNS))


COLUMNS = [field.name for field in fields(LinkColumns)]
