"""A folder of Markdown files that follows a crawl, and may hold the user's own work too.

A hidden manifest for each crawl has the digest of every file that it wrote. No other file, and none
that has been edited since, is ever overwritten or removed.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from topic_crawler.errors import CrawlError
from topic_crawler.export.markdown import MarkdownFiles
from topic_crawler.export.selection import Selection
from topic_crawler.outputs import replacing
from topic_crawler.state.setup import Setup
from topic_crawler.store.store import Store

_VERSION = 1


class _Written(NamedTuple):
    digest: str
    number: int
    was_kept: bool  # a page that was never in the collection cannot leave it


@dataclass
class Outcome:
    """What an export did to a folder."""

    written: int = 0
    removed: int = 0
    left_alone: list[str] = field(default_factory=list)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _digest_of(path: Path) -> str | None:
    """None if there is no such file."""
    if not (path.exists() or path.is_symlink()):
        return None
    return _digest(path.read_bytes()) if path.is_file() else ""


def _stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _remove(folder: Path, name: str) -> None:
    """With the folders that it leaves empty."""
    (folder / name).unlink()
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


def _read_manifest(path: Path) -> dict[str, _Written]:
    """Without one that can be read, no file counts as ours."""
    try:
        saved = json.loads(path.read_bytes())
        version = saved["version"]
        files = {name: _Written(*entry) for name, entry in saved["files"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}
    if version != _VERSION:
        raise CrawlError(f"The folder {path.parent} is from a newer topic-crawler: upgrade.")
    return {name: entry for name, entry in files.items() if _stays_inside(name)}


def write_folder(store: Store, selection: Selection, folder: Path, links: bool = True) -> Outcome:
    manifest_path = folder / f".topic-crawler-{Setup.load(store).name[:8]}.json"
    manifest, kept = _read_manifest(manifest_path), store.pages.kept_numbers()
    leavers = {name for name, file in manifest.items() if file.was_kept and file.number not in kept}
    staying = {file.number: name for name, file in manifest.items() if name not in leavers}
    rows_of = chain.from_iterable(store.pages.in_order(list(staying)))
    files = MarkdownFiles({row.id: staying[row.number] for row in rows_of}, links)
    outcome = Outcome()
    files.add(chain.from_iterable(selection.batches(store)))
    try:
        for rows in selection.batches(store):
            for row, page in zip(rows, store.pages.publish(rows), strict=True):
                name, content = files.file(row, page)
                leavers.discard(name)
                present, earlier = _digest_of(folder / name), manifest.get(name)
                if present not in (None, _digest(content), earlier and earlier.digest):
                    outcome.left_alone.append(name)
                    continue
                if present != _digest(content):
                    with replacing(folder / name) as file:
                        file.write(content)
                was_kept = row.number in kept or bool(earlier and earlier.was_kept)
                manifest[name] = _Written(_digest(content), row.number, was_kept)
                outcome.written += 1
        for name in sorted(leavers):
            present = _digest_of(folder / name)
            if present == manifest.pop(name).digest:
                _remove(folder, name)
                outcome.removed += 1
            elif present is not None:
                outcome.left_alone.append(name)
    finally:
        if manifest or manifest_path.exists():
            with replacing(manifest_path) as file:
                file.write(json.dumps({"version": _VERSION, "files": manifest}).encode())
    return outcome
