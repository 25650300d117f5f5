"""Old, sloppy and proxied servers, all on loopback."""

import asyncio
import gzip
import socket
import socketserver
import ssl
import subprocess
import threading
import time
import warnings
import zlib

import brotli
import pytest

from tests.sites import Reply, Site, solar
from topic_crawler.extraction.listings import is_listing, parse_listing
from topic_crawler.fetch import reply
from topic_crawler.fetch.bodies import Limits
from topic_crawler.fetch.client import Client, is_refused, tls_context
from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.proxies import environment_proxy
from topic_crawler.fetch.robots import Robots
from topic_crawler.fetch.statuses import is_final, retry_after
from topic_crawler.packing import zstd
from topic_crawler.reasons import FetchError, Reason

BODY = b"<p>" + b"Sunlight " * 500
PACKED = gzip.compress(BODY)


def fetch(url, proxy=None, **limits):
    async def once():
        client = Client()
        try:
            return await client.fetch(url, {}, proxy, Limits(10, 1e6, private_too=True, **limits))
        finally:
            await client.close()

    return asyncio.run(once())


def answering(site, head, body):
    site.otherwise = lambda handler: (
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (head, body)) and None
    )
    return fetch(f"{site.address}/")


@pytest.mark.parametrize(
    ("head", "body"),
    [
        (b"Content-Encoding: x-gzip", PACKED),
        (b"Content-Encoding: gzip, gzip", gzip.compress(PACKED)),
        (b"Content-Encoding: gzip", PACKED + b"\n<!-- cached -->"),
        (b"Content-Encoding: gzip", gzip.compress(BODY[:9]) + gzip.compress(BODY[9:])),
        (b"Content-Encoding: deflate", zlib.compress(BODY, wbits=-15)),
        (b"Content-Encoding: br", brotli.compress(BODY)),
        (b"Content-Encoding: UTF-8", BODY),
        (b"\r\n".join(b"X-%d: y" % n for n in range(130)), BODY),
        (b"Content-Length: 4503\r\nContent-Length: 4503", BODY),
        (b"Content-Length: 4503", BODY + b"and more"),
        (b"Content-Length: 7\r\nTransfer-Encoding: chunked", b"1197\r\n" + BODY + b"\r\n0\r\n\r\n"),
        (b"No colon here\r\nName : spaced\r\n folded", BODY),
    ],
    ids=range(12),
)
def test_sloppy_response_is_read(site, head, body):
    assert answering(site, head, body).body == BODY


@pytest.mark.parametrize(
    ("name", "pack"), [(b"gzip", gzip.compress), (b"br", brotli.compress), (b"zstd", zstd.compress)]
)
def test_cut_compressed_body_is_a_failure_that_may_pass(site, name, pack):
    with pytest.raises(FetchError, match="network error"):
        answering(site, b"Content-Encoding: " + name, pack(solar(1).encode())[:-20])


def test_no_proxy_takes_ranges_and_bare_ipv6_addresses(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.test:1")
    monkeypatch.setenv("no_proxy", "10.0.0.0/8, ::1,own.test")
    hosts = "10.2.3.4:81", "[::1]:81", "www.own.test", "11.0.0.1"
    chosen = [environment_proxy.__wrapped__("http", host) for host in hosts]
    assert chosen == [None, None, None, "http://proxy.test:1"]


@pytest.mark.parametrize(
    "cookie", ['id="a b"', 'id="ab"', "id=" + "张三".encode("gbk").decode("latin-1")]
)
def test_a_cookie_goes_back_as_it_came(site, cookie):
    async def twice():
        client = Client()
        for _ in range(2):
            await client.fetch(f"{site.address}/", {}, None, Limits(10, 1e6, private_too=True))
        await client.close()

    site.otherwise = Reply(BODY, headers={"Set-Cookie": f"{cookie}; Path=/"})
    asyncio.run(twice())
    assert site.log[1].headers["Cookie"] == cookie


def test_only_a_whole_206_is_a_page():
    spans = b"bytes 0-9/10", b"bytes 0-9/99", b""
    replies = (reply.Reply(206, [(b"Content-Range", span)], b"") for span in spans)
    assert [is_final(Lease(None), answer) for answer in replies] == [True, False, False]


def test_asctime_means_gmt(monkeypatch):
    with monkeypatch.context() as changed:
        changed.setenv("TZ", "CST-8")
        time.tzset()
        when = time.asctime(time.gmtime(time.time() + 1000)).encode()
        wait = retry_after(reply.Reply(429, [(b"Retry-After", when)], b""))
    time.tzset()
    assert 900 < wait <= 1000


def test_names_may_resolve_to_fake_addresses_but_not_to_private_ones():
    assert [
        is_refused(address) for address in ("198.18.0.7", "198.19.255.1", "10.0.0.1", "::1")
    ] == [
        False,
        False,
        True,
        True,
    ]


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    """A folder with an authority that has no keyUsage, and a certificate from it."""
    folder = tmp_path_factory.mktemp("company")
    new = "openssl req -x509 -newkey rsa:2048 -nodes -days 1"
    for command in (
        f"{new} -subj /CN=NeighbourFeatures -keyout ca.key -out ca.pem",
        f"{new} -subj /CN=site -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def tls_site(company, monkeypatch):
    def serve(version=ssl.TLSVersion.TLSv1_2, ciphers="DEFAULT"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_ciphers(ciphers)
        with warnings.catch_warnings(action="ignore"):
            context.minimum_version = context.maximum_version = version
        context.load_cert_chain(company / "site.pem", company / "site.key")
        secure = Site(tls=context)
        secure.otherwise = Reply(BODY)
        return secure

    monkeypatch.setenv("CURL_CA_BUNDLE", str(company / "ca.pem"))
    tls_context.cache_clear()
    yield serve
    tls_context.cache_clear()


@pytest.mark.parametrize("ciphers", ["AES256-GCM-SHA384", "ECDHE-RSA-AES128-SHA"])
def test_company_authority_with_rsa_key_exchange_or_cbc(tls_site, ciphers):
    with tls_site(ciphers=ciphers) as site:
        assert fetch(f"{site.address}/").body == BODY
    assert not tls_context(True).verify_flags & ssl.VERIFY_X509_STRICT


def test_tls_1_0_is_only_for_insecure_hosts(tls_site):
    with tls_site(ssl.TLSVersion.TLSv1, "ALL:@SECLEVEL=0") as site:
        assert fetch(f"{site.address}/", verify=False).body == BODY
        with pytest.raises(FetchError, match="too old"):
            fetch(f"{site.address}/")


class Socks(socketserver.BaseRequestHandler):
    """SOCKS 5 with a password. It connects every request to one port on loopback."""

    def handle(self):
        def field():
            return near.recv(near.recv(1)[0], socket.MSG_WAITALL)

        near = self.request
        near.recv(1), field(), near.sendall(b"\5\2"), near.recv(1)
        self.server.logins.append((field(), field()))
        near.sendall(b"\1\0")
        self.server.asked.append(near.recv(300)[5:-2])
        near.sendall(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(("127.0.0.1", self.server.target)) as far:
            threading.Thread(target=_pipe, args=(far, near), daemon=True).start()
            _pipe(near, far)


def _pipe(source, sink):
    try:
        while data := source.recv(65536):
            sink.sendall(data)
    except OSError:
        return


@pytest.fixture
def socks():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as server:
        server.logins, server.asked, server.daemon_threads = [], [], True
        server.url = f"socks5://user:se#c/r@t@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_tls_through_socks(socks, tls_site):
    with tls_site() as site:
        socks.target = int(site.address.rpartition(":")[2])
        assert fetch(f"{site.address}/", socks.url).body == BODY


def test_crawl_through_all_proxy_and_no_password_is_shown_or_stored(site, crawler, socks, tmp_path):
    site.pages[f"{site.address}/"] = solar(0)
    socks.target, crawler.proxy = int(site.address.rpartition(":")[2]), None
    crawler.variables = {"all_proxy": socks.url}
    said = crawler.run()
    assert crawler.pages().keys() == {"http://a.test/"}
    assert socks.logins[0] == (b"user", b"se#c/r@t") and socks.asked[0] == b"a.test"

    site.otherwise = Reply(status=407)
    crawler.variables = {"http_proxy": site.address.replace("//", "//user:se#cret@")}
    said += crawler.run("-L", "DEBUG", seeds="b.test", out=tmp_path / "other", code=1)
    assert site.log[-1].headers["Proxy-Authorization"] == "Basic dXNlcjpzZSNjcmV0"
    assert "the proxy answered 407" in said and "se#c" not in said and "se%23c" not in said
    assert not any(b"se#c" in path.read_bytes() for path in tmp_path.glob("*/crawl.db*"))


@pytest.mark.parametrize(
    ("body", "agent"),
    [
        (b"User-agent: *#all\nDisallow: /x", "bot"),
        ("User-agent: *\xa0\nDisallow: /x\xa0".encode(), "bot"),
        ("User-agent:\u3000*\u3000\nDisallow: /x".encode("gbk"), "bot"),
        ("User-agent: *\nDisallow: /x".encode("utf-16"), "bot"),
        (b"User-agent: mybot\nDisallow: /x", "Mozilla/5.0 (X11; Linux) MyBot/1.0"),
    ],
)
def test_odd_robots_txt_is_obeyed(body, agent):
    rules = Robots("http://a.test/robots.txt", body, agent)
    assert not rules.allows("http://a.test/x") and rules.allows("http://a.test/y")


@pytest.mark.parametrize(
    "item",
    [
        "<title>a&nbsp;b &eacute; & c\x08&#8;</title><link>http://a.test/p?a=1&copy=2</link>",
        "<description><![CDATA[<html>x & y]]></description><link>/p?a=1&amp;copy=2</link>",
        "<link/><guid>http://a.test/p?a=1&amp;copy=2</guid>",
    ],
)
def test_sloppy_feed_gives_its_links(item):
    body = f"<rss><channel><item>{item}</item></channel></rss>".encode()
    assert is_listing(body)
    assert [link.url for link in parse_listing("http://a.test/", body).links] == [
        "http://a.test/p?a=1&copy=2"
    ]


def test_small_gzip_of_millions_of_elements_is_refused():
    with pytest.raises(FetchError) as refused:
        parse_listing("http://a.test/", gzip.compress(b"<urlset>" + b"<a/>" * 12_000_000, 1))
    assert refused.value.reason == Reason.TOO_COMPLEX
