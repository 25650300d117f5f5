import gzip
import warnings
from statistics import fmean

import pytest

from benchmarks.texts import read_articles, scores
from topic_crawler.extraction.gates import needs_javascript
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.extraction.listings import MAX_BYTES, parse_listing
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import Rules
from topic_crawler.reasons import FetchError

MENU = "".join(f'<a href="/menu{n}">Section number {n}</a> ' for n in range(60))
STORY = (
    "The council agreed on Monday to put panels on every school roof in the district by spring. "
)


def read(html, **rules):
    return parse("http://a.test/dir/page", html.encode(), rules=Rules(**rules))


def test_article_keeps_its_paragraphs_title_date_and_source():
    page = read(
        f"""<title>Panels for schools_新闻网</title><div>{MENU}</div><h1>Panels for schools</h1>
        <div>2019年10月9日 08:00 来源：晚报</div>
        <div><p>{STORY * 2}</p><p>Second. {STORY * 2}</p></div>
        <div class="comments"><p>{STORY * 9}</p></div><footer>{STORY}</footer>"""
    )
    assert page.text == f"{STORY * 2}\nSecond. {STORY * 2}".replace(" \n", "\n").strip()
    assert (page.title, page.published, page.source) == ("Panels for schools", "2019-10-09", "晚报")


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<p>Closed on Monday.</p>", "Closed on Monday."),
        (
            "<ul><li><a href=/1>First story</a><li><a href=/2>Second story</a></ul>",
            "First story\nSecond story",
        ),
        ("<dl><dt>x<dd>The width.</dl><pre>f(x)\n  g()</pre>", "x\nThe width.\nf(x)\n  g()"),
        ("<p>Un<b>closed <i>tags</b><table><td>one<td>two</table>", "Unclosed tags\none two"),
    ],
)
@pytest.mark.parametrize(
    "menu", [f"<nav>{MENU}</nav>", f"<div id='topNav'>{MENU}</div>"], ids=["tag", "name"]
)
def test_short_list_and_reference_pages_keep_their_content(content, text, menu):
    assert read(f"{menu}<div>{content}</div><footer>{STORY * 3}</footer>").text == text


def test_short_article_in_a_template_with_no_hints_is_still_the_text():
    assert (
        read(f"<div>{MENU}</div><div><p>{STORY}</p></div><div>{MENU}</div>").text == STORY.strip()
    )


def test_selector_overrides_where_it_matches():
    html = f"<p>{STORY * 5}</p><div class=x>Just <div class=x>this</div></div>"
    assert read(html, selector=".x").text == "Just\nthis"
    assert read(html, selector=".absent").text.startswith("The council")


def test_links_with_their_anchors_and_context():
    page = read(
        """<base href="/base/"><link rel=canonical href="/real">
        <p>Read about <a href="one">cells</a> today</p>
        <a href="two"><img alt="A picture"></a><map><area href="three" title="Region"></map>
        <iframe src="four"></iframe><a href="#">top</a><a href="/dir/page#x">self</a>
        <a rel="ugc NOFOLLOW" href="no">no</a><script>"<a href=never>"</script>"""
    )
    anchors = {link.url.removeprefix("http://a.test"): link.anchor for link in page.links}
    assert anchors == {
        "/base/one": "cells",
        "/base/two": "A picture",
        "/base/three": "Region",
        "/base/four": "",
        "/real": "",
    }
    assert page.links[0].context.split() == ["Read", "about", "today"]


@pytest.mark.parametrize(
    ("header", "noindex"),
    [
        ("none", True),
        ("otherbot: noindex", False),
        ("topic-crawler: noindex", True),
        ("max-image-preview: none", False),
    ],
)
def test_robots_header_applies_only_when_meant_for_us(header, noindex):
    assert parse("http://a.test/", b"<p>Text", {"x-robots-tag": header}).noindex is noindex


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<noscript>You need to enable JavaScript.</noscript><script></script>", True),
        ("<title>Just a moment...</title><p>Enable JavaScript to go on.<script></script>", False),
        (f"<nav>{MENU}</nav><div id=app></div><script></script>", False),
        ("<p>Opening hours: 9 to 5.</p><script></script>", False),
    ],
)
def test_application_shells_are_told_from_pages_and_challenges(html, expected):
    assert needs_javascript(read(html)) == expected


def test_noindex_for_the_users_own_agent_is_obeyed():
    rules, meta = Rules(agent="beebot"), b'<meta name="BeeBot" content="noindex"><p>Text'
    assert parse("http://a.test/", meta, {}, rules).noindex
    assert parse("http://a.test/", b"<p>Text", {"x-robots-tag": "beebot: noindex"}, rules).noindex
    assert not parse("http://a.test/", meta).noindex


def test_main_text_of_labelled_articles(vectors):
    pages = read_articles(vectors / "articles")
    assert fmean(scores(page, parse(page.url, page.body))["F1"] for page in pages) >= 0.95


def test_segmentation_agrees_with_jieba_also_with_a_user_dictionary(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba
    original, text = (
        jieba.Tokenizer(),
        "我国航天事业发展迅速钙钛矿叠层电池让屋顶光伏电站的发电量大幅提高",
    )
    original.tmp_dir = str(tmp_path)
    assert Segmenter().cut(text) == original.lcut(text)
    original.add_word("钙钛矿叠层")
    assert "钙钛矿叠层" in original.lcut(text)
    assert Segmenter(["钙钛矿叠层 n"]).cut(text) == original.lcut(text)


def test_atom_entries_and_the_limits_on_listings(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    atom = f"""<!DOCTYPE feed [<!ENTITY x SYSTEM "{(tmp_path / "secret").as_uri()}">
    <!ENTITY y "grown">]>
    <feed xmlns="http://www.w3.org/2005/Atom"><entry><title>News &x;&y;</title>
    <link rel="edit" href="/edit"/><link href="/post"/></entry></feed>"""
    (link,) = parse_listing("http://a.test/atom", atom.encode()).links
    assert (link.url, link.anchor) == ("http://a.test/post", "News")

    many = b"<urlset>" + b"<url><loc>/x</loc></url>" * 50_010 + b"</urlset>"
    assert len(parse_listing("http://a.test/", many).links) == 50_000
    with pytest.raises(FetchError, match="50 MB"):
        parse_listing("http://a.test/", gzip.compress(b" " * (MAX_BYTES + 1), 1))


def test_markup_kept_in_a_text_area_gives_its_links_but_no_text():
    later = '<li><a href="/late">Late story</a> on roofs<li><a href="/{{id}}">Blank</a>'
    page = read(f"<p>{STORY}</p><textarea hidden>{later}</textarea>")
    assert page.text == STORY.strip()
    (link,) = page.links
    assert (link.url, link.anchor, link.in_main) == ("http://a.test/late", "Late story", False)
    assert link.context == "on roofs"


def test_accents_saved_apart_from_their_letters_leave_words_whole():
    assert Segmenter().words("re\u0301sume\u0301s and résumés") == ["resumes", "resumes"]


def test_stray_end_tags_do_not_hide_how_deep_a_page_nests():
    with pytest.raises(FetchError, match="nest more than 5000 deep"):
        read("<div></span>" * 6000 + STORY)
