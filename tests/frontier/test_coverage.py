"""How complete a crawl says that it is, and stopping when going on does not pay."""

import json

import pytest

from tests.sites import cooking, page, solar
from topic_crawler.model.spec import TopicSpec

A = "http://a.test"
SOLAR = TopicSpec(["solar", "photovoltaic"])


@pytest.fixture
def web():
    """60 pages on the topic among 460, and anchors that tell them apart."""
    sun = {f"{A}/sun/{n}": solar(n) for n in range(60)}
    food = {f"{A}/food/{n}": cooking(n) for n in range(400)}
    links = [(url, "Solar panels for the roof of a house") for url in sun]
    links += [(url, "A recipe for sauce with garlic") for url in food]
    return {f"{A}/": page("News", links=links)} | sun | food


@pytest.fixture
def status(cli):
    return lambda location: json.loads(cli("status", location, "--json").out)


def test_coverage_rises_as_the_topic_runs_out(web, replay, status, cli):
    early = status(replay(web, given=SOLAR, max_pages=16)[0])  # a quarter of the topic
    assert early["coverage"] < 0.5 and early["recent_harvest"] > 0.9 and not early["outlook"]
    location, _ = replay(web, given=SOLAR, max_pages=200)
    late = status(location)
    low, high = late["coverage_range"]
    assert late["coverage"] > 0.8 and low < late["coverage"] <= high
    assert late["recent_harvest"] == 0 and "unlikely to pay" in cli("status", location).out
    assert status(replay(web, given=SOLAR, max_pages=0)[0])["coverage"] == 1


def test_min_harvest_stops_a_crawl_that_has_run_dry_and_a_lower_one_goes_on(web, site, crawler):
    site.pages = web
    said = crawler.run(keywords="solar,photovoltaic", min_harvest=0.1)
    assert "under min_harvest" in said and "Coverage: about" in said
    assert len(crawler.fed()) == 60 and len(site.fetched()) < 220
    crawler.run(min_harvest=0)
    assert len(site.fetched()) == len(web)
