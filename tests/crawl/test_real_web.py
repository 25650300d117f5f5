"""Links, redirects, failures and sizes as real servers present them."""

import gzip
import ssl
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.running import Crawler
from tests.sites import Reply, Site, in_turn, page, prose, redirect, solar

A = "http://a.test"
CHINESE = "朱镕基参观了𠮷祥光伏电站，太阳能电池把阳光直接变成电能，逆变器再把直流电送入电网。"


def raw(data):
    return lambda handler: handler.wfile.write(data) and None


def endless(pause):
    def stream(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<html>")
        for _ in range(200):
            handler.wfile.write(b"x" * (1 if pause else 100_000))
            time.sleep(pause)

    return stream


def needs_cookie(name, seed, target):
    def reply(handler):
        has_it = name in handler.headers.get("Cookie", "")
        return (
            solar(seed)
            if has_it
            else redirect(target, **({"Set-Cookie": f"{name}=1"} if name == "a_" else {}))
        )

    return reply


REASONS = {
    "/loop": (redirect("/loop"), "too many redirects"),
    "/video": (
        Reply(headers={"Content-Type": "video/mp4", "Content-Length": 200_000_000}),
        "not a web page",
    ),
    "/huge": (Reply(headers={"Content-Length": 200_000_000}), "too large"),
    "/pdf-as-html": (Reply(b"%PDF-1.4" + b"x" * 5000), "damaged document"),
    "/endless": (endless(0), "too large"),
    "/drip": (endless(0.1), "body too slow"),
    "/bomb": (
        Reply(gzip.compress(b"a" * 50_000_000), headers={"Content-Encoding": "gzip"}),
        "too large",
    ),
    "/bad-gzip": (
        Reply(b"not gzip at all", headers={"Content-Encoding": "gzip"}),
        "broken response",
    ),
    "/garbage": (raw(b"\x00\xff nonsense\r\n\r\n"), "broken response"),
    "/nowhere": (Reply(status=302), "broken response"),
    "/to-file": (redirect("file:///x"), "broken response"),
    "/deep": ("<div>" * 100_000, "too complex"),
    "/many": (page("Many", links=[f"/m{n}" for n in range(3000)]), "too complex"),
    "/shell": ('<div id="app"></div><script src="/app.js"></script>', "needs JavaScript"),
    "/forbidden": (Reply(status=403), "refused by server"),
    "/empty": ("<html></html>", "no text"),
    "/noindex": (
        solar(30, ["/behind-noindex"], '<meta name="robots" content="NOINDEX">'),
        "noindex",
    ),
    "/x-robots": (
        Reply(solar(31, ["/unfollowed"]), headers={"X-Robots-Tag": "noindex, nofollow"}),
        "noindex",
    ),
    "/leaves": (redirect("http://outside.test/"), "redirect"),
}
AS_LINKED = ["/i.php?/t/7/", "/i.php?a", "/p/100%25", "/s?b=2&a=1"]
GBK_QUERIES = ["/s?q=%D6%D0%CE%C4", "/s?q=%D0%C2%CE%C5", "/s?q=%C5%A9%D2%B5"]


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    gbk_links = ["/s?q=中文", *GBK_QUERIES[1:]]
    pages = {path: reply for path, (reply, _) in REASONS.items()}
    pages |= {path: solar(n + 40) for n, path in enumerate(AS_LINKED)}
    pages |= {
        "/gbk": Reply(
            page("光伏", CHINESE, gbk_links, "<meta charset=gb2312>").encode("gb18030"),
            headers={
                "Content-Type": "text/html; charset=utf-8",
                "X-Name": "新闻".encode("gbk").decode("latin-1"),
            },
        ),
        "/a": needs_cookie("a_", 1, "/a"),
        "/b": needs_cookie("b_", 2, "/gate"),
        "/one": redirect("/target"),
        "/two": redirect("/target"),
        "/flaky": in_turn(Reply(status=503), solar(4)),
        "/cut": in_turn(raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n<p>half"), solar(5)),
        "/refresh": '<meta http-equiv="refresh" content="0; url=/refreshed">',
        "/frames": '<frameset><frame src="/framed"></frameset>',
        "/gbk-location": redirect("/" + "新".encode("gbk").decode("latin-1")),
    }
    links = [
        "http://[bad",
        "http://a.test：80/",
        "javascript:;",
        "mailto:",
        "file:///x",
        "#",
        *pages,
    ]
    links += [
        "/t;jsessionid=AB12.n2?p=1",
        "/t?p=1#top",
        "/t?p=1&utm_source=x",
        "/t?p=2",
        "/paper.caj",
    ]
    pages |= {
        "/gate": redirect("/b", **{"Set-Cookie": "b_=1"}),
        "/target": solar(3),
        "/%D0%C2": solar(9),
    }
    pages |= {"/refreshed": solar(6), "/framed": solar(7), "/behind-noindex": solar(8)}
    with Site({A + path: reply for path, reply in pages.items()}) as site:
        site.pages["http://b.test/"] = redirect("http://www.b.test/")
        site.pages["http://www.b.test/"] = solar(
            0, [A + link if link[0] == "/" else link for link in links]
        )
        crawler = Crawler(site, tmp_path_factory.mktemp("real"))
        limits = {"max_bytes": "2MB", "timeout": 3, "retries": 1, "max_links": 2000}
        crawler.said = crawler.run(seeds="b.test", allowed_domains="a.test,b.test", **limits)
        yield crawler


def test_each_broken_response_ends_with_its_reason_and_no_retry(crawled):
    assert {path: crawled.reason(A + path) for path in REASONS} == {
        p: r for p, (_, r) in REASONS.items()
    }
    assert all(
        crawled.site.fetched().count(A + path) == 1 for path in REASONS.keys() - {"/loop", "/drip"}
    )
    assert crawled.site.fetched().count(A + "/drip") == 2
    states = crawled.status()["states"]
    assert states["queued"] == states["leased"] == 0
    assert "1 page could not be read without JavaScript" in crawled.said

    fetched, fed = crawled.site.fetched(), [row["url"] for row in crawled.fed()]
    assert not {A + "/behind-soft", A + "/unfollowed", A + "/paper.caj"} & set(fetched)
    assert not any("outside.test" in seen.url for seen in crawled.site.log)
    assert not {A + path for path in REASONS} & set(fed)
    assert len(fed) == len(set(fed))


def test_links_go_out_as_a_browser_would_send_them(crawled):
    fetched, pages = crawled.site.fetched(), crawled.pages()
    assert {A + path for path in GBK_QUERIES} <= set(fetched)
    assert {A + path for path in AS_LINKED} <= pages.keys()
    assert len([url for url in fetched if url.startswith((A + "/t?", A + "/t;"))]) == 2
    assert {"state": "skipped", "reason": "unusable link", "count": 5} in crawled.status()[
        "reasons"
    ]
    assert pages[A + "/gbk"].text == CHINESE


def test_redirects_and_retries_end_in_one_stored_page_each(crawled):
    reached = [
        "/a",
        "/b",
        "/target",
        "/flaky",
        "/cut",
        "/refreshed",
        "/framed",
        "/%D0%C2",
        "/behind-noindex",
    ]
    assert {"http://www.b.test/", *(A + path for path in reached)} <= {
        row["url"] for row in crawled.fed()
    }
    assert crawled.reason(A + "/one") == crawled.reason(A + "/two") == "redirect"
    assert crawled.site.fetched().count(A + "/flaky") == 2


def test_page_that_failed_all_through_one_run_is_fetched_by_the_next(site, crawler):
    site.pages = {f"{A}/": solar(0, ["/down"]), f"{A}/down": Reply(status=500)}
    crawler.run(retries=1)
    assert (crawler.reason(f"{A}/down"), site.fetched().count(f"{A}/down")) == ("server error", 2)
    site.pages[f"{A}/down"] = solar(1)
    crawler.run()
    assert crawler.reason(f"{A}/down") == "on topic"


def test_private_address_is_refused_unless_it_is_a_seeds_own_or_allowed(site, crawler):
    crawler.proxy = None
    with Site() as other:
        other.pages = {f"{other.address}/{n}": solar(n) for n in (1, 2)}
        site.pages = {
            f"{site.address}/": solar(0, [f"{other.address}/1", "/jump"]),
            f"{site.address}/jump": redirect(f"{other.address}/2"),
        }
        crawler.run(seeds=site.address)
        assert not other.log
        assert {crawler.reason(url) for url in other.pages} == {"private address"}
        crawler.run(seeds=site.address, allow_private="true")
        assert other.pages.keys() <= crawler.pages().keys()


@pytest.fixture
def self_signed(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "127.0.0.1")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "both.pem").write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "both.pem")
    with Site(tls=context) as server:
        yield server


def test_bad_certificate_is_reported_once_and_relaxed_only_by_host(site, crawler, self_signed):
    crawler.proxy = None
    self_signed.pages = {
        f"{self_signed.address}/{n}": page(n, prose("solar", n)) for n in range(1, 4)
    }
    site.pages = {f"{site.address}/": solar(0, self_signed.pages)}
    said = crawler.run(seeds=site.address, allow_private="true")
    assert said.count("bad certificate") == 1 and "insecure_hosts" in said
    assert not self_signed.log
    crawler.run(seeds=site.address, insecure_hosts=self_signed.address.removeprefix("https://"))
    assert self_signed.pages.keys() <= crawler.pages().keys()
