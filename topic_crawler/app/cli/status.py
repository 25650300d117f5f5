"""The status command."""

import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from topic_crawler.collection.export import json_line
from topic_crawler.crawl.progress import about_unreached, in_sentences
from topic_crawler.crawl.status import GUESSED, about_whole, failed_urls, overview, story
from topic_crawler.crawl.steering import open_tracker
from topic_crawler.errors import CrawlError
from topic_crawler.inputs.seeds import as_url
from topic_crawler.store.store import Store
from topic_crawler.terminal import count, say, show, table

_SITES = 50


def status(options: Namespace) -> None:
    url = options.url and as_url(options.url)
    if options.url and not url:
        raise CrawlError(f"'{options.url}' is not an http or https URL.")
    with Store.open(options.crawl) as store:
        if options.failed:
            _list_failed(failed_urls(store, sys.maxsize), options.json)
            return
        state = open_tracker(store).latest()
        found = story(store, state, url) if url else overview(store, state)
    if options.json:
        sys.stdout.buffer.write(json_line(found))
    else:
        (_show_story if url else _show_overview)(found)


def _list_failed(failed: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    for row in failed:
        if as_json:
            sys.stdout.buffer.write(json_line(row))
        else:
            show(f"{row['url']}  {row['reason']}")
    say(f"{count(len(failed), 'URL')} failed.")


def _section(title: str, rows: Sequence[Mapping[str, Any]], *columns: str) -> None:
    if rows:
        cells = (
            [f"{row[c]:.2f}" if isinstance(row[c], float) else row[c] for c in columns]
            for row in rows
        )
        show(f"\n{title}\n{table([column.replace('_', ' ') for column in columns], cells)}")


def _show_overview(found: Mapping[str, Any]) -> None:
    state = found["state"]
    details = [state["explanation"], state["detail"], state["until"] and f"until {state['until']}"]
    why = f" ({'; '.join(filter(None, details))})" if state["why"] else ""
    show(f"{found['crawl']}: {state['name']}{why}")
    if state["at"]:
        show(f"Last ran: {state['at'][:19].replace('T', ' ')} UTC")
    show(f"Topic: {', '.join(found['topic']) or 'not known yet'}")
    if found["whole"]:
        show(about_whole(found["whole"]))
    if found["topic_is_guessed"]:
        show(GUESSED)
    show(
        f"{count(found['pages'], 'page')}, {found['on_topic']:,} on topic (harvest rate "
        f"{found['harvest']:.0%}, at a threshold of {found['threshold']:.2f}), "
        f"{found['kept']:,} kept"
    )
    for sentence in in_sentences(found, found["pages"]):
        show(sentence)
    for sentence in about_unreached(found["sites"]):
        show(sentence)
    show("URLs: " + ", ".join(f"{number:,} {state}" for state, number in found["states"].items()))
    if advisor := found["advisor"]:
        show(
            f"Advisor: {advisor['asked']:,} of {count(advisor['budget'], 'question')} asked, "
            f"{advisor['graded']:,} graded; trusted {advisor['trust']:.0%}"
        )
    if found["blocked"]:
        show(f"Blocked: {', '.join(found['blocked'])}")
    _section("Reasons", found["reasons"], "count", "state", "reason")
    sites = found["sites"]
    title = "The seeds' sites" + f" (--json lists all {len(sites):,})" * (len(sites) > _SITES)
    _section(title, sites[:_SITES], "pages", "kept", "waiting", "state", "site")
    _section("Best hosts", found["hosts"], "on_topic", "pages", "host")
    _section("Templates", found["templates"], "pages", "kind", "selector", "example")
    _section("Failed URLs (--failed lists all)", found["failed"][:5], "reason", "url")
    _section("Paused hosts", found["paused"], "host", "reason", "until")
    _section("Top hubs", found["hubs"][:5], "score", "url")
    _section("Top authorities", found["authorities"][:5], "score", "url")


def _show_story(found: Mapping[str, Any]) -> None:
    page = found["page"] or {}
    facts = {
        "State": ", ".join(filter(None, (found["state"], found["reason"]))),
        "Found": f"on {found['found_on']}, at depth {found['depth']}"
        if found["found_on"]
        else f"as a {found['kind']}",
        "Anchors": " | ".join(found["anchors"]),
        "Priority": found["score"],
        "By signal": ", ".join(f"{name} {value:+.2f}" for name, value in found["signals"].items()),
        "Advisor": ", ".join(f"{kind} {grade:.2f}" for kind, grade in found["grades"].items()),
        "Title": page.get("title"),
        "Kind": page.get("kind"),
        "Relevance": page.get("relevance"),
        "Dewey class": page.get("dewey"),
        "Published": page.get("published"),
        "Duplicate of": page.get("duplicate_of"),
        "Other copies": ", ".join(page.get("copies", ())),
        "Next revisit": page.get("next_revisit"),
    }
    show(found["url"])
    for name, value in facts.items():
        if value not in (None, ""):
            show(f"{name + ':':14}{value}")
    _section("Fetches", found["fetches"], "at", "outcome", "detail")
