"""Markdown is checked by what a CommonMark parser makes of it."""

from html import escape

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from topic_crawler.export.markdown import LONGEST_PASSAGE, passages
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import Rules

RENDERER = MarkdownIt().enable(["table", "strikethrough"])


def markdown(html):
    body = f"<meta charset=utf-8><title>Title</title><main>{html}</main>".encode()
    return parse("http://a.test/dir/", body, rules=Rules("main")).markdown


def test_structure_survives():
    html = """<p>Intro</p><p>More</p><p>And more</p><h2>Set <code>up</code></h2>
    <ol><li>One <b>bold </b>step<ul><li><a href="x (1)#y">inner</a></ul><li>Two<p>Also</ol>
    <blockquote>Quoted</blockquote><pre class=language-py>a = "```"\n\n  b</pre>
    <table><tr><th>Key<th>A|B<tr><td rowspan=2>k<td>1<tr><td>2</table>"""
    assert markdown(html).split("\n")[6:] == [
        "## Set `up`",
        "",
        "1. One **bold** step",
        "   - [inner](http://a.test/dir/x%20%281%29#y)",
        "2. Two",
        "",
        "   Also",
        "",
        "> Quoted",
        "",
        "````py",
        'a = "```"',
        "",
        "  b",
        "````",
        "",
        "| Key | A\\|B |",
        "| --- | --- |",
        "| k | 1 |",
        "|  | 2 |",
    ]


@given(st.text("ab1 .)*_`[]()<>#+-=|~\\&;!:/中", min_size=1).filter(str.strip), st.booleans())
def test_text_stays_text(text, beside_a_link):
    link = "<a href=/x>to</a>" * beside_a_link
    shown = LexborHTMLParser(RENDERER.render(markdown(f"<p>{escape(text)}{link}</p>"))).body
    assert [node.tag for node in shown.traverse()] == ["body", "p", "a"][: 2 + beside_a_link]
    assert shown.text().split() == f"{text}{'to' * beside_a_link}".split()


def test_passages_are_cut_at_headings_but_not_within_code():
    source = "Lead\n\n# A\n\n## [B](http://a.test/)\n\n```\n# no\n\nx\n```\n\n## C\n\nLast"
    assert list(passages(source)) == [
        ([], "Lead"),
        (["A", "B"], "```\n# no\n\nx\n```"),
        (["A", "C"], "Last"),
    ]


def test_long_table_is_cut_between_rows_and_each_piece_has_the_header():
    header, rows = ["| n | name |", "| --- | --- |"], [f"| {n} | item |" for n in range(900)]
    pieces = [text for _, text in passages("\n".join(header + rows))]
    assert all(len(text) <= LONGEST_PASSAGE and text.split("\n")[:2] == header for text in pieces)
    assert [row for text in pieces for row in text.split("\n")[2:]] == rows


def test_emphasis_within_code_does_not_cut_it_in_two():
    assert markdown("<p>Pass <code>--limit=<em>rows</em></code></p>") == "Pass `--limit=rows`"
