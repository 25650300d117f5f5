"""A page's Markdown as a tree of plain elements, so that no browser parses crawled markup."""

from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from topic_crawler import urls
from topic_crawler.search.snippets import marked_spans
from topic_crawler.search.terms import Phrase

LONGEST = 300_000  # characters; the rest is left to the exports
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_TAGS = frozenset("p ul ol li blockquote table thead tbody tr th td strong em s hr".split())
Node = str | dict[str, Any]  # text, or a tag with its children and perhaps an href


def formatted(markdown: str, wanted: Sequence[Phrase], lang: str) -> list[Node]:
    def marked(text: str) -> Iterator[Node]:
        done = 0
        for start, end in marked_spans(text, wanted, lang) if wanted else ():
            yield from (text[done:start], {"tag": "mark", "children": [text[start:end]]})
            done = end
        yield text[done:]

    def nodes(parent: SyntaxTreeNode) -> Iterator[Node]:
        for node in parent.children:
            if node.type == "text":
                in_cell = parent.parent is not None and parent.parent.tag in ("td", "th")
                yield from marked(node.content.replace("<br>", " ") if in_cell else node.content)
            elif node.type in ("softbreak", "hardbreak"):
                yield " "
            elif node.tag == "code":
                code = {"tag": "code", "children": list(marked(node.content))}
                yield code if node.type == "code_inline" else {"tag": "pre", "children": [code]}
            elif node.type == "link" and (href := str(node.attrs["href"])) and urls.resolve(href):
                yield {"tag": "a", "href": href, "children": list(nodes(node))}
            elif node.type == "image" and urls.resolve(href := str(node.attrs["src"])):
                # A link, since the site loads nothing from other hosts.
                words = list(nodes(node)) or [href.partition("?")[0].rpartition("/")[2]]
                yield {"tag": "a", "href": href, "children": ["▣ ", *words]}
            elif node.type == "ordered_list":
                yield {
                    "tag": "ol",
                    "start": node.attrs.get("start", 1),
                    "children": list(nodes(node)),
                }
            elif node.type == "heading":  # the page's title is the only h1
                yield {"tag": f"h{max(2, int(node.tag[1]))}", "children": list(nodes(node))}
            elif node.tag in _TAGS and not node.hidden:
                yield {"tag": node.tag, "children": list(nodes(node))}
            else:
                yield from nodes(node)

    return list(nodes(SyntaxTreeNode(_PARSER.parse(markdown[:LONGEST]))))
