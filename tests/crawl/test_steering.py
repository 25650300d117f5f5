"""Edits that hold, blocks that can be undone, and advice that works when it is followed."""

import json
import re
import shlex

from tests.running import json_lines, owners_client
from tests.sites import Reply, solar, tree
from topic_crawler.model.spec import TopicSpec

A, B = "http://a.test", "http://b.test"


def follow(crawler, advice):
    """Runs the command that some advice ends with."""
    words = shlex.split(re.search(r"topic-crawler (.*)", advice)[1])
    return crawler.python("-m", "topic_crawler", *words)


def test_an_edit_survives_the_scheduled_command_until_that_changes(site, crawler, cli):
    site.pages = tree(8)
    crawler.run(keywords="solar")
    cli("topic", crawler.location, "--keywords", "garlic", "--not-about", "sunlight")
    assert "garlic" in crawler.run(keywords="solar")
    assert crawler.status()["keywords"] == ["garlic"]
    assert "battery" in crawler.run(keywords="battery")
    assert crawler.status()["keywords"] == ["battery"]


def test_a_block_is_shown_and_undone_and_its_urls_wait_again(replay, cli):
    location, _ = replay(tree(40, ("a.test", "b.test")), max_pages=6)

    def status():
        return json.loads(cli("status", location, "--json").out)

    waiting, client = status()["states"]["queued"], owners_client(location)
    for undo in (
        lambda: cli("unblock", location, "b.test"),
        lambda: client.post("/api/unblock", json={"domains": "b.test"}),
    ):
        cli("block", location, "b.test")
        assert status()["blocked"] == ["b.test"] and status()["states"]["queued"] < waiting
        undo()
        assert status()["blocked"] == [] and status()["states"]["queued"] == waiting
    assert "c.test" in cli("unblock", location, "c.test", code=1).err
    cli("block", location, "b.test")
    assert "Unblocked b.test" in cli("add", location, f"{B}/new").out
    assert status()["states"]["queued"] == waiting + 1


def test_a_seed_on_a_blocked_domain_is_named_and_skipped(site, crawler, cli):
    site.pages = {f"{A}/": solar(0), f"{B}/": solar(1)}
    said = crawler.run(seeds=f"{A}/,{B}/", blocked_domains="b.test")
    assert f"Skipping {B}/" in said and site.fetched() == [f"{A}/"]
    assert f"Skipping {B}/x" in cli("add", crawler.location, f"{B}/x").err
    follow(crawler, cli("unblock", crawler.location, "b.test").out)
    assert f"{B}/" in crawler.pages()


def test_advice_on_a_spent_budget_and_on_failures_works(replay, site, crawler, cli):
    location, _ = replay(pages := tree(3), given=TopicSpec(["solar"]), max_pages=3, delay=0)
    site.pages = pages | {f"{A}/new": solar("new"), f"{A}/late": Reply(status=404)}
    assert cli("retry", location).out == "Nothing has failed.\n"
    follow(crawler, cli("add", location, f"{A}/new", f"{A}/late").out)
    assert f"{A}/new" in crawler.pages()
    (failed,) = json_lines(cli("status", location, "--failed", "--json").out)
    assert (failed["url"], failed["reason"]) == (f"{A}/late", "not found")
    site.pages[f"{A}/late"] = solar("late")
    follow(crawler, cli("retry", location).out)
    assert f"{A}/late" in crawler.pages()
    assert re.search(r"Last ran: \d{4}-", cli("status", location).out)


def test_the_commands_that_a_summary_names_run(site, crawler, cli):
    site.pages = tree(4)
    said = crawler.run(seeds=f"{A}/,{A}/missing")
    assert f"The seed {A}/missing failed: not found." in said
    said += crawler.run(refresh=10)
    commands = re.findall(r"topic-crawler ((?:search|export|changes) [^>\n]*)", said)
    assert len(commands) == 3
    for command in commands:
        cli(*shlex.split(command))
