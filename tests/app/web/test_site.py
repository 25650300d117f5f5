"""The local site: its guards and its routes."""

import ast
import inspect
import json
import random
import re
import signal
import time
from pathlib import Path

import pytest

from tests.crawl.test_real_web import CHINESE
from tests.documents import pdf
from tests.running import ROOT, json_lines, owners_client, until
from tests.sites import FILLER, SUBJECTS, page, prose, tree
from topic_crawler.app.evaluate.webs import Response
from topic_crawler.app.web import routes
from topic_crawler.app.web.guard import Guard
from topic_crawler.app.web.routes import create_app
from topic_crawler.collection import filters
from topic_crawler.collection.export import WRITERS
from topic_crawler.crawl import progress, status, steering
from topic_crawler.inputs.job import check_words
from topic_crawler.inputs.times import read_date
from topic_crawler.model.link_signals import SIGNALS
from topic_crawler.reasons import Reason
from topic_crawler.scope import domain

MARK = {"url": "http://solar.test/cells", "on_topic": False}


def test_other_hosts_origins_and_bad_requests_are_refused(demo_crawl):
    client = owners_client(demo_crawl)
    assert client.get("/api/status").json["pages"] > 40
    assert client.get("/api/status", headers={"Host": "evil.test"}).status_code == 403
    assert (
        client.post("/api/marks", json=MARK, headers={"Origin": "http://evil.test"}).status_code
        == 403
    )
    assert client.post("/api/marks", data=MARK).status_code == 415
    assert client.post("/api/marks", json={"url": MARK["url"]}).status_code == 400
    assert client.get("/api/search?limit=x").status_code == 400
    assert client.get("/api/page?url=http://no.test/").status_code == 404
    assert client.get("/api/review").json["marked"] == 0


@pytest.mark.parametrize("public", [False, True])
def test_without_the_token_a_visitor_can_only_search(demo_crawl, public):
    client = create_app(demo_crawl, Guard("secret", public)).test_client()
    assert client.get("/api/search?q=battery").json["total"] > 0
    assert {client.get(f"/api/{route}").status_code for route in ("status", "review", "page")} == {
        403
    }
    assert client.post("/api/marks", json=MARK).status_code == 403
    offered = client.get("/api/status", headers={"Authorization": "Bearer secret"})
    assert offered.status_code == 200


def test_each_facets_count_is_what_its_click_gives(replay):
    chance = random.Random(0)
    hosts = ["a.test", "www.a.test", "x.www.a.test", "a.test:8080", "b.test", "news.b.test"]

    def article(number):
        day = f"20{chance.randint(18, 21)}-{chance.randint(1, 12):02}-{chance.choice([1, 28]):02}"
        text = prose(chance.choice(["solar", "cooking"]), number, 40) + chance.choice(["", CHINESE])
        return page(
            f"Page {number}", text, head=f'<meta property="article:published_time" content="{day}">'
        )

    pages = {f"http://{chance.choice(hosts)}/p{n}.html": article(n) for n in range(100, 250)}
    pages |= {
        "http://b.test/paper": Response(
            "http://b.test/paper", 200, [], pdf("Paper", prose("solar", 1))
        )
    }
    client = owners_client(replay(pages, list(pages), threshold=0)[0])
    words, clicks = [*SUBJECTS["solar"].split(), *FILLER, "光伏", "-garlic", '"of the"'], 0
    filters = {
        "site": hosts,
        "lang": ["en", "zh"],
        "dewey": ["6", "62"],
        "kind": ["article"],
        "date": ["2019", "2020"],
        "after": ["2019-06-15"],
        "before": ["2020-06-15"],
    }
    for _ in range(60):
        chosen = {
            name: chance.choice(choices)
            for name, choices in filters.items()
            if chance.random() < 0.25
        }
        typed = [f"{name}:{chosen.pop(name)}" for name in list(chosen) if chance.random() < 0.4]
        asked = chosen | {
            "q": " ".join(chance.sample(words, chance.randint(0, 3)) + typed),
            "limit": 0,
        }
        for name, counts in client.get("/api/search", query_string=asked).json["facets"].items():
            for value, count in counts:
                found = client.get("/api/search", query_string=asked | {name: value}).json
                assert found["total"] == count, (asked, name, value)
                clicks += 1
    assert clicks > 500


def test_sorting_and_downloads_hold_the_whole_result_set(demo_crawl):
    client = owners_client(demo_crawl)
    asked = "q=battery+lang：en&limit=100"
    hits = client.get(f"/api/search?{asked}&sort=date").json["hits"]
    assert [hit["date"] for hit in hits] == sorted((hit["date"] for hit in hits), reverse=True)
    rows = json_lines(client.get(f"/api/export?{asked}").text)
    assert 1 < len(rows) < 20 and {row["url"] for row in rows} == {hit["url"] for hit in hits}
    statuses = {name: client.get(f"/api/export?{asked}&format={name}") for name in WRITERS}
    refused = {name for name, answer in statuses.items() if answer.status_code != 200}
    assert refused == {"seeds", "documents"}  # which do not hold the hits


def test_seeds_from_the_site_are_never_read_from_a_file(demo_crawl, tmp_path):
    (tmp_path / "seeds.txt").write_text("http://secret.test/")
    client = owners_client(demo_crawl)
    assert client.post("/api/seeds", json={"seeds": str(tmp_path / "seeds.txt")}).status_code == 400


def test_every_word_reason_and_state_has_its_chinese():
    folder = ROOT / "topic_crawler/app/web/static"
    known = json.loads(
        (folder / "chinese.js").read_text("utf-8").partition("export default")[2].strip(";\n")
    )
    code = "".join(path.read_text("utf-8") for path in folder.glob("*.js"))
    said = {text for _, text in re.findall(r"""\bt\((["'])(.*?)\1""", code)}
    assert len(said) > 80 and all(f"  {signal}: t(" in code for signal in SIGNALS)
    assert {*said, *Reason, *progress._WHY.values()} - known.keys() == set()

    sources = [*folder.parent.glob("*.py"), steering.__file__, filters.__file__, status.__file__]
    code = [Path(path).read_text("utf-8") for path in sources]
    code += map(inspect.getsource, (check_words, domain, read_date))
    errors = {sentence for source in code for sentence in error_sentences(source)}
    shown = {each for each in errors if not re.search("token must|Cannot listen|an origin", each)}
    assert len(shown) > 20 and {*shown, *routes._IN_OUR_WORDS.values()} - known.keys() == set()


def error_sentences(source):
    """With {} for each value."""
    for call in ast.walk(ast.parse(source)):
        if getattr(getattr(call, "func", None), "id", "") in ("abort", "CrawlError", "QueryError"):
            said = call.args[-1]
            for each in (said.body, said.orelse) if isinstance(said, ast.IfExp) else (said,):
                if isinstance(each, ast.JoinedStr | ast.Constant):
                    parts = getattr(each, "values", [each])
                    yield "".join(p.value if isinstance(p, ast.Constant) else "{}" for p in parts)


def test_state_is_running_then_stalled_then_killed_with_no_speed(site, crawler, cli):
    site.pages = tree(2000)
    process = crawler.start(delay=0.05)
    until(lambda: len(site.fetched()) > 5)
    assert crawler.status()["state"]["name"] == "running" and crawler.status()["pages_per_second"]
    process.send_signal(signal.SIGSTOP)
    until(lambda: time.sleep(0.5) or crawler.status()["state"]["name"] == "stalled")
    crawler.end()
    assert ": killed (its process ended" in cli("status", crawler.location).out
    assert crawler.status()["pages_per_second"] == 0
