"""Pages as Markdown files with front matter, in a folder that may hold the user's own work too.

A hidden manifest for each crawl has the digest of every file that it wrote. No other file, and none
that has been edited since, is ever overwritten or removed.
"""

import hashlib
import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from topic_crawler import urls
from topic_crawler.collection.selection import Selection
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.markdown import from_text
from topic_crawler.outputs import replacing
from topic_crawler.page import Page
from topic_crawler.store.records import PageRow
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

FENCE = re.compile(r"(?:[ >]|- |\d+\. )*(`{3,})[^`]*")
_LINK = re.compile(
    r"(?P<code>\\.|(`+)(?:(?!\2).)*+\2)"
    r"|(?P<image>!?)\[(?P<words>(?:\\.|`[^`]*+`|[^\[\]\\`])*+)\]\((?P<target>[^() ]*)\)"
)
_LONGEST_NAME, _DEEPEST = 80, 6  # bytes, and folders
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.I)  # on Windows
_PAGE_ENDING = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp|md|txt)$", re.I)
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_VERSION = 1


def blocks_of(markdown: str) -> Iterator[str]:
    """What lies between blank lines, outside code."""
    lines, fence = [], ""
    for line in [*markdown.split("\n"), ""]:
        if (found := FENCE.fullmatch(line)) and len(found[1]) >= len(fence):
            fence = "" if fence else found[1]
        if line or fence:
            lines.append(line)
        elif lines:
            yield "\n".join(lines)
            lines = []
    yield from ["\n".join(lines)] * bool(lines)


def with_targets(block: str, new_target: Callable[[str], str | None]) -> str:
    """A link or an image whose new target is None leaves only its words."""

    def rewritten(found: re.Match[str]) -> str:
        if found["code"]:
            return found[0]
        target = new_target(found["target"])
        return found["words"] if target is None else f"{found['image']}[{found['words']}]({target})"

    return block if FENCE.fullmatch(block.partition("\n")[0]) else _LINK.sub(rewritten, block)


def _yaml(value: Any) -> str:
    """JSON is YAML."""
    return _NOT_YAML.sub(lambda odd: f"\\u{ord(odd[0]):04x}", json.dumps(value, ensure_ascii=False))


def with_front_matter(facts: Mapping[str, Any], title: str, markdown: str) -> bytes:
    lines = [
        f"{name if name.isidentifier() else _yaml(name)}: {_yaml(value)}"
        for name, value in facts.items()
    ]
    if title and not markdown.startswith("# "):
        headline = f"{from_text(title)}\n\n"
        markdown = f"# {headline}{markdown.removeprefix(headline)}"
    return "\n".join(["---", *lines, "---", "", markdown, ""]).encode(errors="replace")


def _safe(segment: str) -> str:
    """As the name of a file or a folder on any system."""
    name = re.sub(r"[^\w.-]+", "-", unquote(segment)).encode()[:_LONGEST_NAME]
    safe = re.sub(r"(?i)\.md$", "-md", name.decode(errors="ignore").strip("-.")) or "_"
    return f"_{safe}" if _DEVICE.match(safe) else safe


def _path_of(url: str) -> str:
    """Without its ending.

    >>> _path_of("http://a.test/docs/"), _path_of("http://a.test/docs/a%20b.html?id=3")
    ('a.test/docs/index', 'a.test/docs/a-b-id-3')
    """
    place, _, query = urls.key(url).partition("?")
    *folders, last = place.split("/")
    last = "-".join(filter(None, (_PAGE_ENDING.sub("", last) or "index", query)))
    return "/".join(map(_safe, [*folders[:_DEEPEST], "-".join([*folders[_DEEPEST:], last])]))


class MarkdownFiles:
    """Gives each page a path that follows its URL, and makes the links between them relative."""

    def __init__(self, earlier: Mapping[int, str], links: bool) -> None:
        """`earlier` are the paths that pages already have, by the ids of their URLs."""
        self._paths, self._links = dict(earlier), links
        self._taken = {path.casefold() for path in earlier.values()}

    def add(self, rows: Iterable[PageRow]) -> None:
        """Call it for all the pages, before any is written."""
        for row in (row for row in rows if row.id not in self._paths):
            stem = _path_of(row.url)
            is_taken = f"{stem}.md".casefold() in self._taken
            self._paths[row.id] = f"{stem}-{row.id % 2**40:010x}.md" if is_taken else f"{stem}.md"
            self._taken.add(self._paths[row.id].casefold())

    def _target(self, source: str, target: str) -> str | None:
        if not self._links:
            return None
        url, (_, mark, fragment) = urls.resolve(target), target.partition("#")
        if not url or not (path := self._paths.get(urls.identity(url))):
            return target
        return quote(posixpath.relpath(f"/{path}", f"/{source}/..")) + mark + fragment

    def file(self, row: PageRow, page: Page) -> tuple[str, bytes]:
        self.add([row])  # a running crawl may have kept it since
        path, in_body = self._paths[row.id], ("text", "markdown", "posts")
        facts = {key: value for key, value in page.as_dict().items() if key not in in_body}
        blocks = (with_targets(b, partial(self._target, path)) for b in blocks_of(page.markdown))
        return path, with_front_matter(facts, page.title, "\n\n".join(blocks))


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
    removals = {
        name for name, file in manifest.items() if file.was_kept and file.number not in kept
    }
    staying = {file.number: name for name, file in manifest.items() if name not in removals}
    rows_of = chain.from_iterable(store.pages.in_order(list(staying)))
    files = MarkdownFiles({row.id: staying[row.number] for row in rows_of}, links)
    outcome = Outcome()
    files.add(chain.from_iterable(selection.batches(store)))
    try:
        for rows in selection.batches(store):
            for row, page in zip(rows, store.pages.publish(rows), strict=True):
                name, content = files.file(row, page)
                removals.discard(name)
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
        for name in sorted(removals):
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
