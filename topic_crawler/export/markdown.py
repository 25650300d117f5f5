"""Pages as Markdown files with front matter."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from topic_crawler import urls
from topic_crawler.extraction.markdown import from_text
from topic_crawler.page import Page

_LONGEST_NAME = 100  # bytes
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_EXPORTED_NAME = re.compile(r"-[0-9a-f]{10}\.md$")
_OPENING = re.compile(r'---\nurl: ("http.*")\n')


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


def _file_name(url: str) -> str:
    """It is safe on any system, and the same in every export."""
    words = re.sub(r"[\W_]+", "-", unquote(urls.key(url))).encode()[:_LONGEST_NAME]
    return f"{words.decode(errors='ignore').strip('-')}-{urls.identity(url) % 2**40:010x}.md"


def markdown_file(page: Page) -> tuple[str, bytes]:
    facts = {key: value for key, value in page.as_dict().items() if key not in ("text", "markdown")}
    return _file_name(page.url), with_front_matter(facts, page.title, page.markdown)


def is_exported(path: Path) -> bool:
    """Whether `markdown_file` made this file, as its name and its front matter show."""
    if not _EXPORTED_NAME.search(path.name) or not path.is_file():
        return False
    with path.open("rb") as file:
        opening = _OPENING.match(file.read(10_000).decode(errors="replace"))
    try:
        return opening is not None and path.name == _file_name(json.loads(opening[1]))
    except ValueError:
        return False
