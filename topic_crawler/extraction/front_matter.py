"""Markdown to HTML, with its front matter as the head and not as text."""

import re
import tomllib
from html import escape
from io import StringIO
from typing import Any

_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(.{1,50000}?\n)\1 *(?:\n|\Z)", re.S)
_TAGS = {
    "title": "<title>{}</title>",
    "date": '<meta property="article:published_time" content="{}">',
    "published": '<meta property="article:published_time" content="{}">',
    "author": '<meta name="author" content="{}">',
    "description": '<meta name="description" content="{}">',
}


def _yaml_fields(source: str) -> dict[str, Any]:
    """No value is built from its node, so no alias can blow up."""
    import yaml

    try:
        root = yaml.compose(source, yaml.SafeLoader)
    except yaml.YAMLError:
        return {}
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return {
        name.value: None if node.tag.endswith((":null", ":bool")) else node.value
        for name, node in pairs
        if isinstance(name, yaml.ScalarNode)
    }


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Its fields and the rest. What is not a table in YAML or TOML is text between two rules."""
    text = StringIO(text, newline=None).read()  # every kind of line ending as \n
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        fields = tomllib.loads(found[2]) if found[1] == "+++" else _yaml_fields(found[2])
    except (ValueError, RecursionError):
        return {}, text
    return fields, text[found.end() :] if fields else text


def html_of_markdown(text: str) -> str:
    from markdown_it import MarkdownIt

    fields, body = split_front_matter(text)
    head = [
        tag.format(escape(str(value)))
        for name, tag in _TAGS.items()
        if (value := fields.get(name)) and not isinstance(value, bool | list | dict)
    ]
    return "".join([*head, MarkdownIt("commonmark").enable("table").render(body)])
