"""Feeds as servers really send them."""

import json

import pytest

from topic_crawler.extraction.listings import is_listing, parse_listing
from topic_crawler.extraction.media import parse

URL = "http://a.test/blog/feed"
RSS = '<?xml version="1.0"?><rss><item><title>Sun up</title><link>/posts/1</link></item></rss>'
ATOM = (
    '<feed xmlns="http://www.w3.org/2005/Atom"><entry xml:base="../posts/"><link href="1"/>'
    '<title type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">Sun <b>up</b></div></title>'
    "</entry></feed>"
)
ITEMS = [{"url": "/posts/1", "title": "Sun up"}, "no item"]
JSON_FEED = json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": ITEMS})


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (ATOM, "application/atom+xml"),
        (f"<br />\n<b>Warning</b>: no such key in <b>feed.php</b><br />\n{RSS}", "text/html"),
        (JSON_FEED, "application/json"),
    ],
)
def test_each_entry_has_its_url_and_title(body, content_type):
    assert is_listing(body.encode(), content_type)
    (link,) = parse_listing(URL, body.encode(), content_type).links
    assert (link.url, link.anchor) == ("http://a.test/posts/1", "Sun up")


@pytest.mark.parametrize("content_type", ["text/plain", "text/html"])
def test_a_text_that_quotes_a_feed_is_none(content_type):
    assert not is_listing(f"<p>A feed looks like this:\n{RSS}\n{ATOM}".encode(), content_type)


def test_the_links_of_llms_txt_are_read():
    body = b"# Sun\n\n- [Panels](/docs/panels.md): how they work\n"
    page = parse("http://a.test/llms.txt", body, {"content-type": "text/plain"})
    assert [link.url for link in page.links] == ["http://a.test/docs/panels.md"]
