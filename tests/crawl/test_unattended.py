"""Outages, bans, maintenance, signals and full disks."""

import asyncio
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import psutil
import pytest

from benchmarks import soak
from tests.crawl.test_freshness import sitemap
from tests.running import ROOT, environment, until
from tests.sites import Reply, in_turn, page, prose, redirect, solar, tree
from topic_crawler.app.evaluate.webs import Response
from topic_crawler.arguments import Arguments
from topic_crawler.crawl.diagnosis import Diagnosis
from topic_crawler.fetch.lease import Lease
from topic_crawler.frontier.failures import Outage
from topic_crawler.frontier.opening import begin_run
from topic_crawler.ingest.results import Failed
from topic_crawler.inputs.job import Job
from topic_crawler.reasons import Blame, FetchError, Reason
from topic_crawler.store.records import UrlRecord
from topic_crawler.store.store import Store

A = "http://a.test"
HOSTS = ("a.test", "b.test", "c.test")


def failing_after(site, pages, requests, answer, lasts=lambda: True):
    def reply(handler):
        if len(site.log) > requests and lasts():
            return answer
        return pages.get(handler.url, Reply(status=404))

    site.otherwise = reply


def tries_spent(crawler):
    with Store.open(crawler.location) as store:
        return sum(record.tries for batch in store.queue.batches() for record in batch)


@pytest.mark.parametrize(
    "answer",
    [redirect("/closed"), Reply(status=404), page("Sun Works", "Gone fishing. Please call again.")],
    ids=["redirect", "404", "notice in any words"],
)
def test_refresh_during_maintenance_loses_nothing_and_the_pages_stay_due(
    replay, site, crawler, answer
):
    replay(pages := tree(12), revisit=0.001)
    before = crawler.pages()
    site.otherwise = answer
    assert "paused" in crawler.run(refresh=10, max_wait=0, code=3)
    assert crawler.pages() == before
    site.pages = pages | {f"{A}/5": page("Solar 5", prose("solar", "rewritten"))}
    assert "11 unchanged, 1 changed, 0 gone" in crawler.run(refresh=10, max_wait=30)


def test_a_page_that_redirected_only_for_a_moment_is_not_given_up(replay, site, crawler):
    replay(pages := tree(6), revisit=0.001)
    site.pages = pages | {f"{A}/5": in_turn(redirect("/"), pages[f"{A}/5"])}
    assert "6 unchanged, 0 changed, 0 gone" in crawler.run(refresh=10)


@pytest.mark.parametrize("status", [502, 407])
def test_when_all_hosts_fail_it_says_so_probes_gently_and_goes_on(site, crawler, status):
    pages, mended = tree(60, HOSTS), threading.Event()
    failing_after(site, pages, 25, Reply(status=status), lambda: not mended.is_set())
    process = crawler.start(delay=0.02, retries=0)
    until(lambda: len(site.log) > 25 and crawler.status()["state"]["why"] == "outage")
    so_far = len(site.log)
    time.sleep(2)
    assert len(site.log) - so_far <= 12
    mended.set()
    said = crawler.finish(process)
    assert "No host can be reached" in said and "goes on" in said
    assert crawler.pages().keys() == pages.keys() and tries_spent(crawler) == 0


def test_lasting_outage_ends_non_zero_with_every_url_waiting(site, crawler):
    failing_after(site, tree(60, HOSTS), 25, Reply(status=502))
    assert "Gave up waiting" in crawler.run(delay=0.02, max_wait=0.5, code=1)
    assert crawler.status()["states"]["failed"] == tries_spent(crawler) == 0


@pytest.mark.parametrize(
    "answer",
    [
        Reply(status=403),
        page("Making sure you're not a bot!", "This site sets a proof-of-work task. " * 14),
    ],
    ids=["403", "proof of work"],
)
def test_ban_pauses_the_host_and_its_urls_stay_queued(site, crawler, answer):
    failing_after(site, pages := tree(60), 12, answer)
    assert "Paused a.test" in crawler.run(delay=0.02, code=3)
    assert len(site.log) <= 16 and crawler.status()["states"]["failed"] == 0
    site.pages = pages
    crawler.run()
    assert crawler.pages().keys() == pages.keys()


def test_many_forbidden_pages_of_a_working_host_are_no_ban(site, crawler):
    closed = {f"{A}/members/{n}": Reply(status=403) for n in range(30)}
    site.pages = {f"{A}/": solar(0, [*closed, ("/open", "more")]), f"{A}/open": solar(1)} | closed
    crawler.run(delay=0.01)
    assert f"{A}/open" in crawler.pages() and crawler.status()["states"]["failed"] == 30
    assert site.fetched().count(f"{A}/") <= 4


def test_a_refusal_is_tried_again_by_the_next_runs_but_not_for_ever(replay):
    pages = tree(4)
    refusing = pages | {url: Response(url, 403, [], b"") for url in (f"{A}/1", f"{A}/2")}
    location, _ = replay(refusing)
    with Store.open(location) as store:
        for tries, expected in ((1, 2), (3, 0)):
            store.db.run("UPDATE urls SET state = 3, tries = ? WHERE tries > 0", tries)
            with Store.open(location) as run:
                begin_run(run, Job(Arguments(), {"retries"}))
            assert len(store.queue.best(9)) == expected


def test_failure_while_the_machine_slept_is_ours():
    lease = Lease(UrlRecord(1, f"{A}/", 1))
    lease.epoch -= 3600
    diagnosis = diagnosis_with_controls(200)
    result = asyncio.run(diagnosis.examine(Failed(lease, FetchError(Reason.TOO_SLOW))))
    assert result.error.blame == Blame.OURS


def diagnosis_with_controls(status):
    """A diagnosis in a crawl that knows one other host, which answers with this status."""

    async def calls(query, *_):
        await asyncio.sleep(0)
        return query()

    async def download(_url):
        return SimpleNamespace(status=status)

    pages = SimpleNamespace(latest_hosts=lambda: {99: "http://other.test/"}, some_of_host=list)
    store = SimpleNamespace(pages=pages, leases=None, db=SimpleNamespace(shared=False))
    state = SimpleNamespace(counters=SimpleNamespace(pages=1), arguments=Arguments(retries=0))
    return Diagnosis(store, lambda: state, calls, None, download, None)


def server_error(host):
    return Failed(Lease(UrlRecord(host, f"{A}/", host)), FetchError(Reason.SERVER_ERROR))


def test_urls_that_find_an_outage_together_each_get_their_tries_back():
    """A URL that is still leased cannot be refunded, so its own result must ask for it."""
    diagnosis = diagnosis_with_controls(502)

    async def examine_all():
        return await asyncio.gather(*(diagnosis.examine(server_error(n)) for n in (1, 2, 3)))

    for result in asyncio.run(examine_all()):
        assert result.error.blame == Blame.OURS
        assert result.lease.record.id in result.wrongly_charged


def test_a_url_that_fails_just_before_an_outage_ends_is_not_blamed():
    diagnosis = diagnosis_with_controls(200)
    diagnosis.outage = Outage("server error", time.monotonic())
    assert asyncio.run(diagnosis.examine(server_error(1))).error.blame == Blame.OURS
    assert diagnosis.outage is None
    assert asyncio.run(diagnosis.examine(server_error(1))).error.blame != Blame.OURS


def test_dropped_connection_keeps_the_delay_and_a_domain_has_its_cap(site, crawler):
    names = [f"http://s{n}.big.test/" for n in range(30)]
    site.pages = {f"{A}/": solar(0, [*names, "http://drop.test/"])} | {
        url: solar(url) for url in names
    }
    site.pages["http://drop.test/robots.txt"] = lambda _: None
    crawler.run(delay=0.2)
    assert min(site.gaps("http://drop.test")) >= 0.2
    times = [seen.at for seen in site.log if "big.test" in seen.url]
    assert len(times) >= 60 and times[-1] - times[0] > 55 * 0.2 / 5


def test_sitemaps_take_a_small_share_and_indexes_have_an_end(site, crawler):
    def answer(handler):
        if found := re.search(r"/map(\d+)", handler.url):
            return sitemap(*(f"{A}/p/{found[1]}/{n}" for n in range(3000)), f"{A}/{'x' * 9000}")
        if "/index" in handler.url:
            further = (handler.url.replace("//", f"//n{n}.") for n in range(3))
            maps = (f"{A}/map{n}" for n in range(90))
            return sitemap(*further, *maps, root="sitemapindex", entry="sitemap")
        return Reply(status=404) if "robots" in handler.url else solar(handler.url)

    site.pages = {f"{A}/": solar(0), f"{A}/robots.txt": f"Sitemap: {A}/index"}
    site.otherwise = answer
    crawler.run(max_pages=100)
    fetched, status = site.fetched(), crawler.status()
    assert status["pages"] == 100 and len(fetched) <= 110 and status["states"]["queued"] <= 6000
    assert max(map(len, fetched)) < 100 and not any(url.count(".") > 2 for url in fetched)
    assert crawler.story(fetched[-1])["found_on"].startswith(f"{A}/map")


@pytest.mark.parametrize("count", [1, 3])
def test_the_number_of_parsers_can_be_set(site, crawler, count):
    site.pages = tree(30)
    process = crawler.start("-s", f"PARSER_PROCESSES={count}", delay=0.02)
    until(site.fetched)
    assert len(psutil.Process(process.pid).children()) == count
    crawler.finish(process)
    assert len(crawler.pages()) == 30


def test_killed_parsers_cost_no_page(site, crawler):
    site.pages = tree(60)
    process = crawler.start(delay=0.03, retries=0)
    for requests in (10, 30):
        until(lambda wanted=requests: len(site.log) > wanted)
        for child in psutil.Process(process.pid).children():
            child.kill()
    crawler.finish(process)
    assert crawler.pages().keys() == site.pages.keys()


def test_sigterm_does_not_wait_for_a_host_that_hangs(site, crawler):
    site.pages = tree(4) | {f"{A}/1": Reply(wait=600)}
    process = crawler.start(timeout="10m")
    until(lambda: f"{A}/1" in site.fetched())
    process.send_signal(signal.SIGTERM)
    assert "interrupted" in crawler.finish(process, code=3)
    assert crawler.story(f"{A}/1")["state"] == "queued" and tries_spent(crawler) == 0


@pytest.mark.parametrize("pages", [2, 40])
def test_full_disk_under_a_feed_is_one_sentence_and_not_success(site, crawler, pages):
    site.pages = tree(pages)
    said = crawler.run("-O", "/dev/full:jsonl", code=1)
    assert said.count("Cannot write the feed /dev/full (No space left on device)") == 1


def test_full_disk_under_an_export_is_one_sentence(demo_crawl):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "topic_crawler", "export", demo_crawl]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ended.returncode, ended.stderr) == (
        1,
        "Cannot write the output: No space left on device.\n",
    )


@pytest.mark.slow
def test_the_manuals_unit_and_cron_line_run(replay, site):
    location, _ = replay(pages := tree(6), max_pages=2, revisit=0.001)
    site.pages, manual = pages, (ROOT / "docs/unattended.md").read_text("utf-8")
    for line in re.findall(r"^(?:ExecStart=|17 3 \* \* \* )\S+ (.*)", manual, re.M):
        words = shlex.split(line.partition(" >>")[0].replace("/srv/crawls/solar", location))
        command = [sys.executable, "-m", "topic_crawler", *words]
        subprocess.run(command, env=environment(site.address), check=True, capture_output=True)
    assert set(site.fetched()) == set(pages) and len(site.fetched()) == 10


@pytest.mark.parametrize("closure", ["maintenance", "redirect"])
def test_a_host_that_is_closed_at_its_first_url_loses_no_page(site, crawler, closure):
    linked, opens_at = "http://b.test/story", []

    def answer(handler):
        if not handler.url.startswith("http://b.test/") or handler.url.endswith("robots.txt"):
            return Reply(status=404)
        opens_at.append(time.monotonic() + 1.5)
        if time.monotonic() < opens_at[0]:
            return soak.ANSWERS["maintenance" if "maintenance" in handler.url else closure]
        return solar(1) if handler.url == linked else Reply(status=404)

    site.pages["http://a.test/"], site.otherwise = solar(0, [linked]), answer
    crawler.run(seeds="http://a.test/", keywords="solar")
    assert crawler.pages()[linked].title == "Solar 1"


@pytest.mark.slow
def test_short_soak():
    webs = soak.editions(200, 10)
    (crawled, refreshed), gap = soak.collection(webs, seed=1)
    assert crawled.keys() == refreshed.keys() == webs[0].keys() and gap >= soak.DELAY
    for url, served in webs[1].items():
        assert crawled[url][1].partition("\n")[0] in webs[0][url] and not crawled[url][2]
        title, text, is_gone = refreshed[url]
        assert (
            is_gone
            if isinstance(served, Reply)
            else (f"{title}<" in served and text[:300] in served)
        )
