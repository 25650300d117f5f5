"""Pages as Markdown files with front matter."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from topic_crawler import urls
from topic_crawler.extraction.markdown import from_text
from topic_crawler.page import Page

_LONGEST_NAME = 100  # bytes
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


def _file_name(url: str) -> str:
    """It is safe on any system, and the same in every export."""
    words = re.sub(r"[\W_]+", "-", unquote(urls.key(url))).encode()[:_LONGEST_NAME]
    return f"{words.decode(errors='ignore').strip('-')}-{urls.identity(url) % 2**40:010x}.md"


def markdown_file(page: Page) -> tuple[str, bytes]:
    in_body = "text", "markdown", "posts"
    facts = {key: value for key, value in page.as_dict().items() if key not in in_body}
    return _file_name(page.url), with_front_matter(facts, page.title, page.markdown)
