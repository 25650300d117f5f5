"""Weights that were fitted without a task's webs, so that its figures hold for unseen sites."""

import json
from collections.abc import Collection
from pathlib import Path

from topic_crawler.errors import CrawlError
from topic_crawler.topic.weights import weights


def left_out_weights(folder: Path, webs: Collection[str]) -> dict[str, dict[str, float]]:
    """Each file is named after the webs that it has not seen, as `news+wiki.json` is."""
    files = [path for path in folder.glob("*.json") if set(webs) <= set(path.stem.split("+"))]
    if not files:
        raise CrawlError(f"No weights in {folder} were fitted without {' and '.join(webs)}.")
    path = min(files, key=lambda path: (path.stem.count("+"), path.name))
    try:
        saved = json.loads(path.read_bytes())
        return {
            blend: {name: float(saved[blend][name]) for name in names}
            for blend, names in weights().items()
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CrawlError(f"{path} does not hold weights for this release.") from error
