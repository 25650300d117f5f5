"""Learns which lines a site repeats at the start or end of its pages' text, or as their title."""

from collections import Counter

import numpy as np

from topic_crawler.store.batch import Batch
from topic_crawler.store.pages import Part
from topic_crawler.store.records import PageRow

REPEATS, WINDOW = 4, 12  # a line is boilerplate once so many of a host's latest pages have it
_MAX_LINES = 500
_SEEN = np.dtype([("page", "<i8"), ("line", "<u4")])


def boilerplate_of(packed: bytes) -> frozenset[int]:
    return frozenset(np.frombuffer(packed, "<u4").tolist())


def observe(batch: Batch, row: PageRow, edges: list[int], known: frozenset[int]) -> None:
    """Counts the lines of a page that is no duplicate, and was read with `known` left out.

    The pages that kept a line which has now proved to repeat are noted, to be read again.
    """
    lines = batch.site_lines(row.host)
    boilerplate = boilerplate_of(lines.boilerplate)
    recent = [
        entry for entry in np.frombuffer(lines.recent, _SEEN).tolist() if entry[0] != row.number
    ]
    recent += [(row.number, line) for line in edges if line not in known]
    latest = set(list(dict.fromkeys(page for page, _ in recent))[-WINDOW:])
    recent = [entry for entry in recent if entry[0] in latest]
    counts = Counter(line for _, line in recent)
    repeated = {line for line, count in counts.items() if count >= REPEATS or line in boilerplate}
    for page in {page for page, line in recent if line in repeated}:
        batch.save_part(Part.REREAD, page, 1)
    lines.recent = np.array(
        [entry for entry in recent if entry[1] not in repeated], _SEEN
    ).tobytes()
    lines.boilerplate += np.array(sorted(repeated - boilerplate), "<u4").tobytes()
    lines.boilerplate = lines.boilerplate[-4 * _MAX_LINES :]
