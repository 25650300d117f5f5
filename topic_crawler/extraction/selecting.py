"""What the user's CSS selectors take from a page."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from topic_crawler.arguments import split_selector
from topic_crawler.extraction.layout import Layout
from topic_crawler.extraction.markup import parse_markup
from topic_crawler.extraction.result import (
    Rules,
    printable,
)
from topic_crawler.extraction.walker import layout_of


def selected(tree: LexborHTMLParser, rules: Rules) -> Layout | None:
    """What the user's selector matches, without the matches that lie within others."""
    parts, chosen = [], set()
    for node in tree.css(rules.selector) if rules.selector else ():
        outer = node.parent
        while outer is not None and outer.mem_id not in chosen:
            outer = outer.parent
        chosen.add(node.mem_id)
        if outer is None:
            parts.append(f"<div>{node.html}</div>")
    layout = layout_of(LexborHTMLParser("".join(parts))) if parts else None
    return layout if layout and layout.blocks else None


def users_fields(tree: LexborHTMLParser, rules: Rules) -> dict[str, str | None]:
    """Each is the text of its selector's first match, or with `::attr(name)` that attribute."""
    fields = {}
    for name, selector in rules.fields:
        css, attribute = split_selector(selector)
        value = None
        if node := tree.css_first(css):
            value = node.attributes.get(attribute) if attribute else _shown_text(node, rules)
        fields[name] = value and printable(value).strip()
    return fields


def _shown_text(node: LexborNode, rules: Rules) -> str:
    layout = layout_of(parse_markup(f"<table><td>{node.html}", rules.max_nesting))
    return "\n".join(block.text for block in layout.blocks) or node.attributes.get("content") or ""
