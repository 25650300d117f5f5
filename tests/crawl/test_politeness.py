import asyncio
import socket
import threading
import time
from email.utils import formatdate

import pytest

from tests.running import until
from tests.sites import Reply, in_turn, page, redirect, solar
from topic_crawler.fetch.bodies import Limits
from topic_crawler.fetch.client import Client
from topic_crawler.reasons import FetchError, Reason


def host(name, count):
    """A home page and the pages that it links to."""
    leaves = {f"http://{name}/{n}": solar(f"{name}{n}") for n in range(count)}
    return {f"http://{name}/": solar(name, leaves)} | leaves


def test_delay_holds_for_every_request_and_robots_can_only_lengthen_it(site, crawler):
    site.pages = host("a.test", 3) | host("b.test", 3) | host("c.test", 3)
    site.pages |= {
        "http://a.test/1": redirect("/moved"),
        "http://b.test/robots.txt": "User-agent: *\nCrawl-delay: 0.6",
        "http://c.test/robots.txt": "User-agent: *\nCrawl-delay: 0.01",
    }
    crawler.run(seeds="a.test,b.test,c.test", delay=0.25)
    assert min(site.gaps("http://a.test") + site.gaps("http://c.test")) >= 0.25
    assert min(site.gaps("http://b.test")) >= 0.6
    assert len(site.fetched()) == 13


def test_servers_requests_to_wait_are_obeyed_while_other_hosts_go_on(site, crawler):
    names = ["seconds", "date", "rules", "down", "dead", "free"]
    for name in names:
        site.pages |= host(f"{name}.test", 2)

    def later(_):
        return Reply(status=503, headers={"Retry-After": formatdate(time.time() + 3, usegmt=True)})

    dated = in_turn(later, lambda _: solar("dated"))
    rules = (
        b"\xef\xbb\xbfUser-agent: topic-crawler\n# " + "禁止".encode("gbk") + b"\nDisallow: /1\n"
    )
    site.pages |= {
        "http://seconds.test/1": in_turn(Reply(status=429, headers={"Retry-After": 2}), solar("s")),
        "http://date.test/1": lambda handler: dated(handler)(handler),
        "http://rules.test/robots.txt": redirect("/real/robots.txt"),
        "http://rules.test/real/robots.txt": rules,
        "http://down.test/robots.txt": in_turn(
            Reply(status=503), Reply("User-agent: *\nDisallow: /0")
        ),
        "http://dead.test/robots.txt": Reply(status=503, headers={"Retry-After": 5000}),
    }
    said = crawler.run(seeds=",".join(f"{name}.test" for name in names))
    for name in ("seconds", "date"):
        assert site.gaps(f"http://{name}.test/1")[0] >= 2
        assert crawler.reason(f"http://{name}.test/1") == "on topic"
    assert site.fetched("http://rules.test") == ["http://rules.test/", "http://rules.test/0"]
    assert site.fetched("http://down.test") == ["http://down.test/", "http://down.test/1"]
    assert not site.fetched("http://dead.test")
    assert "Paused dead.test: robots.txt unreachable" in said
    assert len(site.fetched("http://free.test")) == 3


@pytest.mark.parametrize("delay", [0, 0.05])
def test_slow_host_with_the_best_links_does_not_hold_back_a_quick_one(site, crawler, delay):
    answer = threading.Event()
    slow = {f"http://slow.test/{n}": lambda _: answer.wait(90) and solar(1) for n in range(200)}
    quick = {f"http://quick.test/{n}": solar(f"q{n}") for n in range(15)}
    links = [*slow, *((url, "garlic recipe") for url in quick)]
    site.pages = slow | quick | {"http://a.test/": solar("home", links)}
    process = crawler.start(delay=delay)
    until(lambda: len(site.fetched("http://quick.test")) == 15)
    process.kill()
    answer.set()
    assert len(site.fetched("http://slow.test")) <= 1


def test_weak_links_wait_while_much_better_ones_wait_only_for_their_delay(site, crawler):
    weak = [(f"http://weak{n}.test/", "garlic butter recipe") for n in range(20)]
    site.pages = host("a.test", 80)
    site.pages["http://a.test/"] = solar("home", [*list(site.pages)[1:], *weak])
    crawler.run(keywords="solar", delay=0.1, max_pages=10)
    assert not site.fetched("http://weak")


def test_captcha_pauses_the_host_and_its_urls_stay_retryable(site, crawler):
    site.pages = host("a.test", 30)
    real = dict(site.pages)
    for url, html in real.items():
        site.pages[url] = lambda _, html=html: (
            html if len(site.log) <= 10 else page("提示", "请输入验证码")
        )
    said = crawler.run(delay=0.01, code=3)
    assert "Paused a.test: captcha" in said
    assert len(site.log) == 13
    assert crawler.status()["paused"][0]["reason"] == "captcha"
    site.pages = real
    crawler.run()
    assert crawler.pages().keys() == real.keys()


def test_name_that_resolves_to_a_private_address_is_refused_at_connect_time(site, monkeypatch):
    real = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda _, *rest, **more: real("127.0.0.1", *rest, **more)
    )
    url = site.address.replace("127.0.0.1", "innocent.test") + "/"

    async def fetch(private_too):
        client = Client()
        try:
            return await client.fetch(url, {}, None, Limits(5, 1000, private_too=private_too))
        finally:
            await client.close()

    with pytest.raises(FetchError) as refused:
        asyncio.run(fetch(False))
    assert refused.value.reason == Reason.PRIVATE
    assert not site.log
    assert asyncio.run(fetch(True)).status == 404
