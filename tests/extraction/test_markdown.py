"""Markdown is checked by what a CommonMark parser makes of it."""

from html import escape

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.sites import prose
from topic_crawler import extract
from topic_crawler.extraction.markdown import TEX
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import Rules

RENDERER = MarkdownIt().enable(["table", "strikethrough"])


def read(html):
    body = f"<meta charset=utf-8><title>Title</title><main>{html}</main>".encode()
    return parse("http://a.test/dir/", body, rules=Rules("main"))


def markdown(html):
    return read(html).markdown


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
    assume(not TEX.search(text))  # which is written as TeX
    link = "<a href=/x>to</a>" * beside_a_link
    shown = LexborHTMLParser(RENDERER.render(markdown(f"<p>{escape(text)}{link}</p>"))).body
    assert [node.tag for node in shown.traverse()] == ["body", "p", "a"][: 2 + beside_a_link]
    assert shown.text().split() == f"{text}{'to' * beside_a_link}".split()


def test_emphasis_within_code_does_not_cut_it_in_two():
    assert markdown("<p>Pass <code>--limit=<em>rows</em></code></p>") == "Pass `--limit=rows`"


TYPESET = "<math><semantics><mi>Z</mi><annotation encoding=application/x-tex>Z_i^2</annotation></semantics></math>"


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("6×10<sup>4</sup>", "6×10⁴"),
        ("10<sup>−3</sup> H<sub>2</sub>O", "10⁻³ H₂O"),
        ("2<sup><i>n</i>+1</sup>", "2^(n+1)"),
        ('m<span style="vertical-align:super">2</span>', "m²"),
        ("the 21<sup>st</sup>, Bee<sup>®</sup>", "the 21st, Bee®"),
        ("costs <del>12</del><ins>9</ins>", "costs ~~12~~ 9"),
        ('was <span style="text-decoration:line-through">12</span>9', "was ~~12~~ 9"),
        ("<math><mfrac><mn>3</mn><mn>40</mn></mfrac></math>", r"$\frac{3}{40}$"),
        ("<math><msubsup><mi>x</mi><mn>1</mn><mn>2</mn></msubsup><mroot><mi>y</mi><mn>3</mn></mroot></math>", r"$x_{1}^{2}\sqrt[3]{y}$"),
        ("<span class=numerator>3</span><span class=denominator>40</span>", "3/40"),
        (f"<span class=katex>{TYPESET}<span class=katex-html>Zi2</span></span>", "$Z_i^2$"),
        (f'{TYPESET} <img class=mwe-math-fallback-image-inline alt="{{\\displaystyle Z_i^2}}">', "$Z_i^2$"),
        ('<span class=MathJax>Z2</span><script type="math/tex">Z^2</script>', "$Z^2$"),
        (r"so $a_1 * \frac{b}{c}$ costs $5", r"so $a_1 * \frac{b}{c}$ costs $5"),
        ("找到蜂\n   王，\n再看", "找到蜂王，再看"),
    ],
)  # fmt: skip
def test_values_are_those_that_a_reader_sees(html, shown):
    page = read(f"<p>{html}</p>")
    assert (page.text, page.markdown.replace("*n*", "n")) == (shown, shown)


def test_tex_cannot_make_a_tag_or_a_link():
    html = RENDERER.render(markdown("<p>$x_1 &lt;img src=x&gt; [a](http://b.test)$</p>"))
    assert "<img" not in html and "<a" not in html


LINES = ["def weigh(hive):", "    return hive.mass"]


def lines(pattern):
    return "".join(pattern.format(line, n=n) for n, line in enumerate(LINES, 1))


@pytest.mark.parametrize(
    "html",
    [
        "<pre>" + lines("<span class=linenos>{n}</span>{}\n") + "</pre>",
        "<pre>" + lines("<span style='user-select:none'>{n}</span>{}\n") + "</pre>",
        "<pre>" + lines("<code>{}</code>") + "</pre>",
        "<pre><code class=line-numbers>" + lines("<span class=line>{}</span>") + "</code></pre>",
        "<pre>" + lines("<span class=line>{}</span>\n") + "</pre>",
        "<pre><button>Copy</button>" + lines("<div>{}</div>\n") + "</pre>",
        "<div class=fragment>" + lines("<div class=line>{}</div>\n") + "</div>",
        "<div style='white-space: pre'>" + lines("{}\n") + "</div>",
        "<p><code>" + lines("{}<br>").replace(" ", "&nbsp;") + "</code></p>",
        "<table class=highlight>" + lines("<tr><td class=blob-num>{n}<td class=blob-code>{}") + "</table>",
        "<table><tr><td class=gutter><pre>1\n2</pre><td><pre>" + lines("{}\n") + "</pre></table>",
    ],
)  # fmt: skip
def test_code_runs_as_pasted(html):
    page = read(html)
    assert (page.text.split("\n"), page.markdown.split("\n")) == (LINES, ["```", *LINES, "```"])


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("<ol start=3><li>a<li value=7>b<li>c</ol>", "3. a\n7. b\n8. c"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ("<ol type=I start=4><li>x</ol><ol type=a><li>y</ol>", "- IV. x\n\n- a. y"),
        ("<ul><li>a</li><ul><li>b</ul><li>c</ul>", "- a\n  - b\n- c"),
        ("<h2>Comb<span class=mw-editsection>[<a href=#e>edit</a>]</span></h2>", "## Comb"),
        ("<h2>Press #</h2>", "## Press \\#"),
        ("<table><tr><th>A<th>B<tr><td><pre>x\ny</pre><td><h3>z</h3><img alt=no></table>", "| A | B |\n| --- | --- |\n| `x`<br>`y` | z |"),
        ("<table><tr><td>A<td>B<td>C<tr><td>a<td><img alt=Yes><td><i class='fa fa-times'></i></table>", "| A | B | C |\n| --- | --- | --- |\n| a | Yes | ✗ |"),
        ("<div role=table><div role=row><span role=cell>1</span><span role=cell>2</span></div></div>", "| 1 | 2 |\n| --- | --- |"),
    ],
)  # fmt: skip
def test_lists_headings_and_tables_are_as_a_reader_sees_them(html, shown):
    assert markdown(html) == shown


def article(inner, head=""):
    text = f"<h1>Roofs</h1><p>{prose('solar', 1)}</p>{inner}<p>{prose('solar', 2)}</p>"
    menu = "<nav><img src=/menu.png><a href=/>Home</a></nav>"
    return extract(f"<head>{head}</head>{menu}<article>{text}</article>", "http://a.test/x/")


def test_figures_of_the_text_are_kept_with_their_captions():
    figure = (
        "<figure><img src='data:,' data-src=p.png alt='A [roof]'><figcaption>South side</figure>"
    )
    found = article(f"{figure}<img src=dot.png width=16>").markdown
    assert "\n\n![A \\[roof\\]](http://a.test/x/p.png)\n\nSouth side\n\n" in found
    assert found.count("![") == 1


def test_tabs_keep_their_labels():
    tabs = (
        "<div><label>Linux</label><button role=tab>Windows</button></div><pre>./panel start</pre>"
    )
    assert "Linux\nWindows\n./panel" in article(tabs).text


@pytest.mark.parametrize(
    ("head", "inner", "author"),
    [
        ("<meta name=author content=' Ops  team'>", "", "Ops team"),
        ('<script type=application/ld+json>{"author": [{"name": "Lab A"}, "Lab B"]}</script>', "", "Lab A, Lab B"),
        ("<meta property=article:author content=https://a.test/u>", "", None),
        ("", "<p>作者：编辑部 来源：本站</p>", "编辑部"),
        ("", "<p>By Tuesday the roof was dry.</p>", None),
    ],
)  # fmt: skip
def test_author_and_description_are_as_stated(head, inner, author):
    page = article(inner, f"{head}<meta property=og:description content='On roofs'>")
    assert (page.author, page.description) == (author, "On roofs")


@pytest.mark.parametrize("entry", ['"datePublished": {"@value": "2021-03-04"}', '"schema:datePublished": "2021-03-04"'])  # fmt: skip
def test_dates_in_the_longer_forms_of_json_ld(entry):
    assert (
        article("", f"<script type=application/ld+json>{{{entry}}}</script>").published
        == "2021-03-04"
    )
