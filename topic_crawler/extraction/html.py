"""HTML to an `ExtractedPage`, with one parse."""

import re
from collections.abc import Mapping, Sequence
from html import escape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from topic_crawler import urls
from topic_crawler.arguments import split_selector
from topic_crawler.details import Details, PostSpan
from topic_crawler.extraction.credits import author, credited_source, description
from topic_crawler.extraction.facts import Labelled, facts_among, labelled
from topic_crawler.extraction.gates import gate_of
from topic_crawler.extraction.head import Head, directives, read_head
from topic_crawler.extraction.layout import Layout, pack_numbers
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
from topic_crawler.extraction.markdown import MarkdownWriter, from_text, plain_text
from topic_crawler.extraction.markup import parse_markup
from topic_crawler.extraction.reading import Reader, Reading
from topic_crawler.extraction.result import (
    ARTICLE,
    LIST,
    ExtractedPage,
    Rules,
    printable,
)
from topic_crawler.extraction.schema_org import declared_facts
from topic_crawler.extraction.source import Source
from topic_crawler.extraction.tables import data_tables
from topic_crawler.extraction.threads import Post
from topic_crawler.extraction.titles import letters, site_name
from topic_crawler.extraction.walker import layout_of
from topic_crawler.language.detection import language
from topic_crawler.reasons import FetchError, Reason

MAX_BLOCKS = 100_000
_LONGEST_TITLE = 500
_STUB = 200  # characters; a page with less text may be there only to redirect
_FEW_LINKS = 5
_ENOUGH_PROSE = 20  # bytes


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
    deferred = "".join(text for node in tree.css("textarea") if "href" in (text := node.text()))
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
    main, page.title = reading.main, printable(reading.title)[:_LONGEST_TITLE]
    page.kind, page.published, page.source = (
        reading.kind,
        reading.published,
        credited_source(layout, main),
    )
    page.author, page.description = author(head, layout, main), description(head)
    page.site_name = site_name(url, head, page.title)
    details = Details(fields=_users_fields(tree, rules))
    if other := _selected(tree, rules):
        page.kind = ARTICLE
        _write_text(page, other, list(range(len(other.blocks))), resolver)
    elif reading.posts:
        details.posts = _write_posts(page, layout, reading.posts, resolver)
    else:
        found = _facts(layout, reading) if page.kind == ARTICLE else []
        main = sorted({*main, *(n for fact in found for n in fact.blocks)}) if found else main
        _write_text(page, layout, main, resolver, rules.defers_markdown)
        details.facts = {fact.label: fact.value for fact in found}
        if other := _declared_body(head, page.text, rules):
            page.kind = ARTICLE
            _write_text(page, other, list(range(len(other.blocks))), resolver)
    if page.kind == ARTICLE:
        _add_declared_facts(page, details, declared_facts(head), layout, main, resolver)
    if page.kind != LIST:
        details.attachments = attachments(layout, main, resolver, embedded)
    page.lang = language(_prose(layout, main, page), head.lang)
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


def _write_text(
    page: ExtractedPage,
    layout: Layout,
    numbers: list[int],
    resolver: Resolver,
    defers: bool = False,
) -> None:
    blocks, tables = layout.blocks, data_tables(layout)
    if len(numbers) > 1:
        numbers = [n for n in numbers[:3] if blocks[n].text != page.title] + numbers[3:]
    numbers = [number for number in numbers if not _is_line_numbers(blocks[number].text)]
    page.text = plain_text(layout, numbers, tables)
    page.blocks = pack_numbers(numbers) if defers else b""
    if not defers:
        page.markdown = MarkdownWriter(layout, resolver.with_fragment).write(numbers, tables)


def _write_posts(
    page: ExtractedPage, layout: Layout, posts: Sequence[Post], resolver: Resolver
) -> list[PostSpan]:
    """The text has the posts alone. In the Markdown, each stands under its author and day."""
    written = {number for post in posts for number in post.blocks}
    tables = data_tables(layout, within=written)
    writer = MarkdownWriter(layout, resolver.with_fragment)
    texts, sections = [], []
    for post in posts:
        own = [t for t in tables if post.blocks and post.blocks[0] <= t.start <= post.blocks[-1]]
        texts.append(plain_text(layout, post.blocks, own))
        byline = from_text(", ".join(filter(None, (post.author, post.published))))
        sections += [f"## {byline}" if byline else "---", writer.write(post.blocks, own)]
    page.text = "\n".join(filter(None, texts))
    page.markdown, page.author = "\n\n".join(filter(None, sections)), posts[0].author
    return [
        PostSpan(post.author, post.published, len(text))
        for post, text in zip(posts, texts, strict=True)
    ]


def _facts(layout: Layout, reading: Reading) -> list[Labelled]:
    pairs = labelled(layout, reading.main, reading.title)
    return facts_among(pairs, reading.main, reading.labels, reading.published) if pairs else []


def _add_declared_facts(
    page: ExtractedPage,
    details: Details,
    declared: Mapping[str, str],
    layout: Layout,
    main: list[int],
    resolver: Resolver,
) -> None:
    """What the page shows comes first. A value that its text lacks is added to that."""
    stated = {letters(said) for fact in details.facts.items() for said in fact}
    added = {k: v for k, v in declared.items() if not stated & {letters(k), letters(v)}}
    details.facts |= added
    text = letters(page.text) if added else ""
    if lines := "\n".join(f"{k}: {v}" for k, v in added.items() if letters(v) not in text):
        if page.blocks:
            _write_text(page, layout, main, resolver)
        page.text = f"{page.text}\n{lines}".lstrip("\n")
        page.markdown = f"{page.markdown}\n\n{from_text(lines)}".lstrip("\n")


def _users_fields(tree: LexborHTMLParser, rules: Rules) -> dict[str, str | None]:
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


def _prose(layout: Layout, main: list[int], page: ExtractedPage) -> str:
    """The text without its code, unless it has little else."""
    if page.text.isascii() or not any(box.tag == "pre" for box in layout.boxes):
        return page.text or page.title
    blocks = (layout.blocks[number] for number in main)
    prose = "\n".join(block.text for block in blocks if layout.boxes[block.box].tag != "pre")
    return f"{page.title}\n{prose}" if len(prose.encode()) > _ENOUGH_PROSE else page.text


def _is_line_numbers(text: str) -> bool:
    """The gutter beside a listing of code."""
    if not text.startswith("1\n2"):
        return False
    return all(line.strip() == str(n) for n, line in enumerate(text.split("\n"), 1))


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
