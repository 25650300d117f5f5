"""Pages as Markdown files with front matter."""

import json
import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from topic_crawler import urls
from topic_crawler.export.blocks import blocks_of, with_targets
from topic_crawler.extraction.markdown import from_text
from topic_crawler.page import Page
from topic_crawler.store.records import PageRow

_LONGEST_NAME, _DEEPEST = 80, 6  # bytes, and folders
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.I)  # on Windows
_PAGE_ENDING = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp|md|txt)$", re.I)
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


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
