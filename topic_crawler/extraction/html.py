"""HTML to an `ExtractedPage`, with one parse."""

import re
from collections.abc import Mapping
from html import escape

from selectolax.lexbor import LexborHTMLParser

from topic_crawler import urls
from topic_crawler.extraction.credits import author, credited_source, description
from topic_crawler.extraction.facts import (
    Labelled,
    declared_facts,
    facts_among,
    is_cut_short,
    labelled,
)
from topic_crawler.extraction.gates import gate_of
from topic_crawler.extraction.head import Head, directives, read_head
from topic_crawler.extraction.language.detection import language
from topic_crawler.extraction.layout import Layout
from topic_crawler.extraction.links import (
    LinkCollector,
    Resolver,
    attachments,
    embedded_documents,
    labels,
    pager_options,
    refresh_target,
    scripted_redirect,
    written_by_scripts,
)
from topic_crawler.extraction.markup import parse_markup, selected, users_fields
from topic_crawler.extraction.reading import Reader, Reading
from topic_crawler.extraction.result import ARTICLE, LIST, ExtractedPage, Rules, printable
from topic_crawler.extraction.source import Source
from topic_crawler.extraction.titles import site_name
from topic_crawler.extraction.walker import layout_of
from topic_crawler.extraction.writing import add_declared_facts, prose, write_posts, write_text
from topic_crawler.page import Details
from topic_crawler.reasons import FetchError, Reason

MAX_BLOCKS = 100_000
LONGEST_TITLE = 500
_STUB = 200  # characters; a page with less text may be there only to redirect
_FEW_LINKS = 5


def read_html(
    url: str,
    markup: str,
    encoding: str,
    headers: Mapping[str, str],
    rules: Rules,
    reader: Reader,
) -> ExtractedPage:
    """`reader` says which part of the page is its text, unless a selector does."""
    is_xml = "xml" in headers.get("content-type", "") or markup.startswith("<?xml")
    tree = parse_markup(markup, rules.max_nesting, is_xml)
    head = read_head(tree)
    # Portals keep the markup of their lower sections in text areas, for a script to show later.
    deferred = "".join(text for node in tree.tags("textarea") if "href" in (text := node.text()))
    embeds = tree.css_first("script, img, iframe, video, embed, object, canvas") is not None
    embedded = embedded_documents(tree, markup)
    unanchored_links = embedded + pager_options(tree) + written_by_scripts(head.writers)
    layout = layout_of(tree)
    if len(layout.blocks) > MAX_BLOCKS:
        raise FetchError(Reason.TOO_COMPLEX, f"more than {MAX_BLOCKS} blocks of text")

    page = ExtractedPage(url, scripted=head.scripted and not _is_a_frame(tree, layout, url))
    resolver = Resolver(urls.resolve(head.base, url, encoding) or url, encoding, rules)
    source = Source(url, head, layout, resolver, embeds)
    reading = reader(source) if layout.blocks else Reading([], head.title)
    main, page.title = reading.main, printable(reading.title)[:LONGEST_TITLE]
    page.kind, page.published, page.source = (
        reading.kind,
        reading.published,
        credited_source(layout, main),
    )
    page.author, page.description = author(head, layout, main), description(head)
    page.site_name = site_name(url, head, page.title)
    details = Details(fields=users_fields(tree, rules))
    if other := selected(tree, rules):
        page.kind = ARTICLE
        write_text(page, other, list(range(len(other.blocks))), resolver)
    elif reading.posts:
        details.posts = write_posts(page, layout, reading.posts, resolver)
    else:
        found = _facts(layout, reading) if page.kind == ARTICLE else []
        main = sorted({*main, *(n for fact in found for n in fact.blocks)}) if found else main
        write_text(page, layout, main, resolver, rules.defers_markdown)
        details.facts = {fact.label: fact.value for fact in found}
        if other := _declared_body(head, page.text, rules):
            page.kind = ARTICLE
            write_text(page, other, list(range(len(other.blocks))), resolver)
    if page.kind == ARTICLE:
        add_declared_facts(page, details, declared_facts(head))
    if page.kind != LIST:
        details.attachments = attachments(layout, main, resolver, embedded)
    page.lang = language(prose(layout, main, page), head.lang)
    page.details, page.gate = details.pack(), gate_of(tree, page, head, layout)

    said = [head.meta.get(name, "") for name in ("robots", "topic-crawler", rules.agent)]
    rights = directives(rules.agent, headers.get("x-robots-tag", ""), *said)
    page.noindex = "noindex" in rights
    collector = LinkCollector(page, resolver, rules)
    if href := refresh_target(headers.get("refresh") or head.refresh):
        collector.add(href, page.title)
    if len(page.text) < _STUB:
        href = href or (scripted_redirect(head) if len(layout.anchors) < _FEW_LINKS else None)
        page.forward = resolver[href] if href and resolver[href] != url else None
    collector.add_all(layout, set(main))
    for href, words in unanchored_links:
        collector.add(href, printable(words))
    page.has_scripted_links = bool(head.writers) and (page.kind == LIST or len(page.text) < _STUB)
    page.labels = labels(layout, main) if page.kind != LIST else ""
    if deferred:
        collector.add_all(_deferred_layout(deferred, rules))
    _read_head_links(page, head, resolver, collector)
    page.links = [] if "nofollow" in rights else collector.links(reading.side_patterns)
    return page


def _is_a_frame(tree: LexborHTMLParser, layout: Layout, url: str) -> bool:
    """Whether all that it shows is another page of its site, which no script needs to load."""
    frames = [] if layout.blocks else tree.css("iframe[src], frame[src]")
    targets = filter(
        None, (urls.resolve(node.attributes["src"] or "about:", url) for node in frames)
    )
    site = urls.registered_domain(urls.host(url))
    return any(urls.registered_domain(urls.host(target)) == site for target in targets)


def _facts(layout: Layout, reading: Reading) -> list[Labelled]:
    pairs = labelled(layout, reading.main, reading.title)
    facts = facts_among(pairs, reading.main, reading.labels, reading.published) if pairs else []
    return [fact for fact in facts if not is_cut_short(layout, fact)]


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
        elif "amphtml" in rel:
            page.short_copy = resolver[href]
        elif "next" in rel.split():
            collector.add(href)
        elif (
            "alternate" in rel
            and re.search(r"(?:rss|atom)\+xml|feed\+json", kind)
            and (feed := resolver[href])
        ):
            page.feeds.append(feed)
