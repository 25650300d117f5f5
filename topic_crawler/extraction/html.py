"""HTML to an `ExtractedPage`, with one parse."""

import re
from collections.abc import Collection, Mapping
from html import escape

from selectolax.lexbor import LexborHTMLParser

from topic_crawler import urls
from topic_crawler.extraction import dates, maintext, titles
from topic_crawler.extraction.features import Blocks
from topic_crawler.extraction.head import Head, directives, read_head
from topic_crawler.extraction.kinds import kind_features
from topic_crawler.extraction.layout import HEADINGS, Layout, lay_out
from topic_crawler.extraction.links import (
    LinkCollector,
    Resolver,
    refresh_target,
    scripted_redirect,
)
from topic_crawler.extraction.markdown import MarkdownWriter, plain_text
from topic_crawler.extraction.markup import parse_markup, strip_invisible
from topic_crawler.extraction.model import Model
from topic_crawler.extraction.result import (
    ARTICLE,
    LIST,
    ExtractedPage,
    Rules,
    line_hash,
    printable,
)
from topic_crawler.extraction.tables import data_tables
from topic_crawler.language.detection import language
from topic_crawler.reasons import FetchError, Reason

MAX_BLOCKS = 100_000
_LONGEST_TITLE = 500
_STUB = 200  # characters; a page with less text may be there only to redirect
_FEW_LINKS = 5
_EDGE = 8  # lines at each end of a text
_LIST_PROBABILITY = 0.65  # to lose an article is worse than to keep a list
_MIN_PROBABILITY = 0.15
_SOURCE = re.compile(
    r"(?:来源|來源|转载自|轉載自|\bsource)\s*[:：]\s*([^\s|，。,;；)）]{2,40})"
    r"|\boriginally (?:published|appeared) (?:on|in|at|by) ([^\s,;]{2,40})",
    re.I,
)


def layout_of(tree: LexborHTMLParser) -> Layout:
    strip_invisible(tree)
    root = tree.body or tree.root
    return lay_out(root) if root else Layout()


def read_html(
    url: str,
    markup: str,
    encoding: str,
    headers: Mapping[str, str],
    rules: Rules,
    model: Model,
    boilerplate: Collection[int] = (),
) -> ExtractedPage:
    """`boilerplate` holds hashes of the lines that many of the site's pages have."""
    is_xml = "xml" in headers.get("content-type", "") or markup.startswith("<?xml")
    tree = parse_markup(markup, rules.max_nesting, is_xml)
    head = read_head(tree)
    # Portals keep the markup of their lower sections in text areas, for a script to show later.
    deferred = "".join(text for node in tree.css("textarea") if "href" in (text := node.text()))
    embeds = tree.css_first("script, img, iframe, video, embed, object, canvas") is not None
    layout = layout_of(tree)
    if len(layout.blocks) > MAX_BLOCKS:
        raise FetchError(Reason.TOO_COMPLEX, f"more than {MAX_BLOCKS} blocks of text")

    page = ExtractedPage(url, title=head.title, scripted=head.scripted)
    resolver = Resolver(urls.resolve(head.base, url, encoding) or url, encoding, rules)
    main = _judge(page, Blocks(layout, head), model, boilerplate, embeds) if layout.blocks else []
    page.title = printable(page.title)[:_LONGEST_TITLE]
    _write_text(page, layout, main, resolver, boilerplate)
    if other := _selected(tree, rules) or _declared_body(head, page.text, rules):
        page.kind = ARTICLE
        _write_text(page, other, list(range(len(other.blocks))), resolver, ())
    page.lang = language(page.text or page.title, head.lang)

    said = [head.meta.get(name, "") for name in ("robots", "topic-crawler")]
    rights = directives(headers.get("x-robots-tag", ""), *said)
    page.noindex = "noindex" in rights
    collector = LinkCollector(page, resolver, rules)
    if href := refresh_target(headers.get("refresh") or head.refresh):
        collector.add(href, page.title)
    if len(page.text) < _STUB:
        href = href or (scripted_redirect(head) if len(layout.anchors) < _FEW_LINKS else None)
        page.forward = resolver[href] if href and resolver[href] != url else None
    collector.add_all(layout, set(main))
    if deferred:
        collector.add_all(_deferred_layout(deferred, rules))
    _read_head_links(page, head, resolver, collector)
    page.links = [] if "nofollow" in rights else collector.links()
    return page


def _judge(
    page: ExtractedPage, blocks: Blocks, model: Model, boilerplate: Collection[int], embeds: bool
) -> list[int]:
    """Fills in what the page is, and returns the blocks of its main text."""
    url, probabilities = page.url, maintext.content_probabilities(blocks, model)
    main = maintext.choose(blocks, probabilities, data_tables(blocks.layout))
    start = titles.text_start(blocks, probabilities)
    page.title = titles.headline(url, blocks, probabilities, model, boilerplate)
    sizes = blocks.sizes[main]
    is_doubtful = probabilities[main] @ sizes < _MIN_PROBABILITY * sizes.sum()
    is_linked = blocks.link_share[main] @ sizes > sizes.sum() / 2
    (list_probability,) = model.networks["kind"].probability(
        [kind_features(url, blocks, probabilities)]
    )
    if list_probability > _LIST_PROBABILITY or (is_doubtful and is_linked):
        page.kind = LIST
    elif is_doubtful and embeds:
        return []  # a frame round an image or a script, whose only text is the site's
    else:
        page.published = dates.published(url, blocks, probabilities, start, model)
    near = [*blocks.texts[max(0, start - 12) : start + 4], *(blocks.texts[n] for n in main[-3:])]
    if credit := _SOURCE.search("\n".join(text for text in near if len(text) < 300)):
        page.source = (credit[1] or credit[2]).rstrip(".")
    return main


def _write_text(
    page: ExtractedPage,
    layout: Layout,
    numbers: list[int],
    resolver: Resolver,
    boilerplate: Collection[int],
) -> None:
    blocks, tables = layout.blocks, data_tables(layout)
    if len(numbers) > 1:
        numbers = [n for n in numbers[:3] if blocks[n].text != page.title] + numbers[3:]

    def hashes(some: list[int]) -> list[int]:
        """Headings, code and cells repeat from page to page with good reason."""
        tags = (layout.boxes[blocks[n].box].tag for n in some)
        is_exempt = (tag in (*HEADINGS, "pre", "th", "dt") for tag in tags)
        return [
            0 if exempt else line_hash(blocks[n].text)
            for n, exempt in zip(some, is_exempt, strict=True)
        ]

    if boilerplate:
        kept = [place for place, line in enumerate(hashes(numbers)) if line not in boilerplate]
        numbers = numbers[kept[0] : kept[-1] + 1] if kept else []
    outer = hashes(numbers[:_EDGE] + numbers[_EDGE:][-_EDGE:])
    page.edges = list(dict.fromkeys(filter(None, [line_hash(page.title), *outer])))
    page.text = plain_text(layout, numbers, tables)
    page.markdown = MarkdownWriter(layout, resolver.with_fragment).write(numbers, tables)


def _selected(tree: LexborHTMLParser, rules: Rules) -> Layout | None:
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


def _declared_body(head: Head, shown: str, rules: Rules) -> Layout | None:
    """The article in the structured data, where a script has yet to put it on the page."""
    body = max(head.values("articleBody"), key=len, default="")
    if len(body) < max(_STUB, 3 * len(shown)):
        return None
    markup = body if "</" in body else "".join(f"<p>{escape(line)}" for line in body.split("\n"))
    return layout_of(parse_markup(markup, rules.max_nesting))


def _deferred_layout(markup: str, rules: Rules) -> Layout:
    tree = parse_markup(markup, rules.max_nesting)
    for node in tree.css('[href*="{"], [href*="<%"]'):  # blanks that a script would fill in
        del node.attrs["href"]
    return layout_of(tree)


def _read_head_links(
    page: ExtractedPage, head: Head, resolver: Resolver, collector: LinkCollector
) -> None:
    for rel, kind, href in head.links:
        if "canonical" in rel and not page.canonical:
            page.canonical = resolver[href]
            if (link := collector.add(href)) and not link.anchor:
                collector.add(href, page.title)
        elif "next" in rel.split():
            collector.add(href)
        elif (
            "alternate" in rel
            and re.search(r"(?:rss|atom)\+xml", kind)
            and (feed := resolver[href])
        ):
            page.feeds.append(feed)
