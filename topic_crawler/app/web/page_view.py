"""A page's Markdown as a tree of plain elements, so that no browser parses crawled markup."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode

from topic_crawler import urls
from topic_crawler.app.web.formulas import typeset
from topic_crawler.collection.snippets import marked_spans
from topic_crawler.collection.terms import Phrase
from topic_crawler.extraction.markdown import TEX, is_surely_tex

LONGEST = 300_000  # characters; the rest is left to the exports
_TAGS = frozenset("p ul ol li blockquote table thead tbody tr th td strong em s hr".split())
Node = str | dict[str, Any]  # text, or a tag with its children and perhaps an href or `math`


def _formula_rule(state: StateInline, silent: bool) -> bool:
    """The TeX that was written out unescaped, and so must not be read as Markdown."""
    found = TEX.match(state.src, state.pos, state.posMax) if state.src[state.pos] == "$" else None
    if not found or not is_surely_tex(found[found.lastindex or 0]):
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content, token.markup = found[found.lastindex or 0], "$$" if found[1] else "$"
    state.pos = found.end()
    return True


_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.inline.ruler.before("escape", "formula", _formula_rule)


def formatted(
    markdown: str, wanted: Sequence[Phrase], lang: str, posts: Sequence[Mapping[str, Any]] = ()
) -> list[Node]:
    tree = SyntaxTreeNode(_PARSER.parse(markdown[:LONGEST]))
    has_formulas = any(node.type == "formula" for node in tree.walk())

    def with_formulas(text: str) -> Iterator[Node]:
        """Such as $n$, which only a page's other formulas show to be one."""
        done = 0
        for found in TEX.finditer(text) if has_formulas else ():
            yield from marked(text[done : found.start()])
            yield typeset(found[found.lastindex or 0], found[0].startswith(("$$", "\\[")))
            done = found.end()
        yield from marked(text[done:])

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
                text = node.content.replace("<br>", " ") if in_cell else node.content
                yield from with_formulas(text)
            elif node.type == "formula":
                yield typeset(node.content, is_block=node.markup == "$$")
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

    return _as_posts(list(nodes(tree)), posts) if posts else list(nodes(tree))


def _words(node: Node) -> str:
    return node if isinstance(node, str) else "".join(map(_words, node["children"]))


def _as_posts(nodes: list[Node], posts: Sequence[Mapping[str, Any]]) -> list[Node]:
    """In a thread's Markdown, each post stands under its author and day, or else under a rule."""
    bylines = {", ".join(filter(None, (post["author"], post["published"]))) for post in posts}
    sections: list[Any] = []
    for node in nodes:
        tag = "" if isinstance(node, str) else node["tag"]
        if tag in ("h2", "hr") and _words(node) in bylines:
            sections.append({"tag": "section", "children": [node] * (tag == "h2")})
        elif sections:
            sections[-1]["children"].append(node)
        else:
            return nodes
    return sections
