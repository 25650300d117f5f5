"""The tables, as a list of migrations. A store's version is how many of them it has had."""

import json

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.packing import compress, decompress
from topic_crawler.store.database import Database
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.metadata import Metadata

# Up to version 3, a store did not record which code of the user's had rewritten its pages.
UNKNOWN_CODE = "code that rewrites pages"

# Each table, its key, and a column that may hold URLs
_TEXTS = (
    ("urls", "id", "url"),
    ("hosts", "id", "unread"),
    ("pages", "number", "url"),
    ("pages", "number", "canonical"),
    ("markdowns", "number", "markdown"),
    ("user_fields", "number", "json"),
    ("fetches", "id", "detail"),
)
_PACKED = (("sites", "host", "templates"), ("samples", "number", "sample"))
_MAY_HAVE_A_LOGIN = "LIKE '%://%@%'"
# A URL's id is the 64-bit hash of its key, and a host's is the hash of its name, so that no worker
# has to look one up. Pages are numbered in the order of their commits, from 1. Workers draw
# numbers just before they commit, so a shared store may have gaps.
_FIRST = """
CREATE TABLE counters (name TEXT PRIMARY KEY, value {INT} NOT NULL);
CREATE TABLE blobs (name TEXT PRIMARY KEY, value {BLOB} NOT NULL);
CREATE TABLE examples (id {INT} PRIMARY KEY, positive {INT} NOT NULL, words TEXT NOT NULL);
CREATE TABLE hosts (
    id {INT} PRIMARY KEY, name TEXT NOT NULL, best {REAL} NOT NULL DEFAULT -1,
    next_at {REAL} NOT NULL DEFAULT 0, holder {INT}, delay {REAL} NOT NULL DEFAULT 0,
    failures {INT} NOT NULL DEFAULT 0, paused TEXT,
    pages {INT} NOT NULL DEFAULT 0, relevant {INT} NOT NULL DEFAULT 0,
    listings {INT} NOT NULL DEFAULT 0, unread TEXT NOT NULL DEFAULT ''
);
CREATE INDEX hosts_by_best ON hosts (best DESC, id) WHERE best >= 0;
CREATE TABLE urls (
    id {INT} PRIMARY KEY, url TEXT NOT NULL, host {INT} NOT NULL, kind {INT} NOT NULL,
    state {INT} NOT NULL, reason TEXT, score {REAL} NOT NULL, tier {INT} NOT NULL,
    found {INT} NOT NULL, depth {INT} NOT NULL, tries {INT} NOT NULL, hops {INT} NOT NULL,
    parent {INT}, anchors TEXT NOT NULL, evidence {BLOB} NOT NULL
);
CREATE INDEX urls_queued ON urls (host, score DESC, found) WHERE state = 0;
CREATE INDEX urls_failed ON urls (id) WHERE state = 3;
CREATE INDEX urls_special ON urls (kind, state) WHERE kind > 0;
CREATE TABLE leases (
    id {INT} PRIMARY KEY, host {INT} NOT NULL, worker {INT} NOT NULL, expires {REAL} NOT NULL,
    charged {INT} NOT NULL
);
CREATE TABLE fetches (
    id {INT} NOT NULL, at {REAL} NOT NULL, reason TEXT NOT NULL, detail TEXT NOT NULL
);
CREATE INDEX fetches_by_url ON fetches (id);
CREATE TABLE revisits (
    id {INT} PRIMARY KEY, due {REAL} NOT NULL, pause {REAL} NOT NULL,
    etag TEXT NOT NULL, last_modified TEXT NOT NULL
);
CREATE TABLE shapes (id {INT} PRIMARY KEY, barren {INT} NOT NULL);
CREATE TABLE wordings (id {INT} PRIMARY KEY);
CREATE TABLE pages (
    number {INT} PRIMARY KEY, id {INT} NOT NULL UNIQUE, url TEXT NOT NULL, host {INT} NOT NULL,
    seed {INT} NOT NULL, depth {INT} NOT NULL, title TEXT NOT NULL, lang TEXT NOT NULL,
    published TEXT, canonical TEXT, source TEXT, dewey TEXT,
    relevance {REAL} NOT NULL, relevant {INT} NOT NULL, withheld TEXT,
    cluster {INT} NOT NULL, surplus {INT} NOT NULL,
    fetched_at {REAL} NOT NULL, changed_at {REAL} NOT NULL, revision {INT} NOT NULL
);
CREATE INDEX pages_by_revision ON pages (revision, number);
CREATE INDEX pages_copies ON pages (cluster) WHERE cluster <> number;
CREATE TABLE texts (number {INT} PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE sketches (number {INT} PRIMARY KEY, sketch {BLOB} NOT NULL);
CREATE TABLE features (
    number {INT} PRIMARY KEY, via {INT} NOT NULL, why TEXT NOT NULL, signals {BLOB} NOT NULL,
    profile {BLOB} NOT NULL, links {BLOB} NOT NULL
);
CREATE TABLE responses (number {INT} PRIMARY KEY, response {BLOB} NOT NULL);
CREATE TABLE marks (number {INT} PRIMARY KEY, positive {INT} NOT NULL)
"""
# Until a crawl had learnt its topic, which `cycles` counts, it had written no page to a feed.
_SECOND = """
ALTER TABLE pages ADD COLUMN delivered {INT} NOT NULL DEFAULT 0;
UPDATE pages SET delivered = 1 WHERE relevant = 1 AND surplus = 0 AND withheld IS NULL
    AND EXISTS (SELECT 1 FROM counters WHERE name = 'cycles');
CREATE INDEX pages_undelivered ON pages (revision, number)
    WHERE delivered = 0 AND relevant = 1 AND surplus = 0 AND withheld IS NULL;
INSERT INTO counters SELECT 'marks_applied', value FROM counters WHERE name = 'marks';
INSERT INTO counters SELECT 'given_learnt', value FROM counters WHERE name = 'given';
CREATE INDEX pages_seeds ON pages (number) WHERE seed = 1;
CREATE TABLE user_fields (number {INT} PRIMARY KEY, json TEXT NOT NULL);
ALTER TABLE pages ADD COLUMN kind TEXT NOT NULL DEFAULT 'article';
CREATE TABLE markdowns (number {INT} PRIMARY KEY, markdown TEXT NOT NULL);
CREATE TABLE site_lines (
    host {INT} PRIMARY KEY, recent {BLOB} NOT NULL, boilerplate {BLOB} NOT NULL
);
CREATE TABLE rereads (number {INT} PRIMARY KEY, wanted {INT} NOT NULL);
CREATE TABLE series (
    number {INT} PRIMARY KEY, article {INT} NOT NULL, place {INT} NOT NULL, pager {INT} NOT NULL
);
CREATE INDEX series_by_article ON series (article);
CREATE INDEX pages_by_host ON pages (host, number);
UPDATE urls SET state = 3 WHERE state = 4 AND reason = 'body too slow';
ALTER TABLE urls ADD COLUMN context TEXT NOT NULL DEFAULT '';
ALTER TABLE urls ADD COLUMN link_grade {REAL};
ALTER TABLE urls ADD COLUMN page_grade {REAL};
ALTER TABLE hosts ADD COLUMN domain {INT} NOT NULL DEFAULT 0;
ALTER TABLE leases ADD COLUMN round {INT} NOT NULL DEFAULT 0;
ALTER TABLE leases ADD COLUMN number {INT};
ALTER TABLE leases ADD COLUMN sketch {BLOB};
INSERT INTO counters SELECT 'numbers', coalesce(max(number), 0) FROM pages;
INSERT INTO counters VALUES ('marks', 0), ('setups', 0), ('cycles', 0), ('next_cycle', 0)
    ON CONFLICT DO NOTHING
"""
# Earlier releases logged a new view count as a change, so when such a page was edited is unknown.
_THIRD = """
UPDATE counters SET name = 'bad_links' WHERE name = 'unusable link';
CREATE TABLE claims (number {INT} PRIMARY KEY, worker {INT} NOT NULL, expires {REAL} NOT NULL);
ALTER TABLE features ADD COLUMN entries {BLOB} NOT NULL DEFAULT {NO_BYTES};
ALTER TABLE features ADD COLUMN place {INT} NOT NULL DEFAULT 0;
INSERT INTO counters SELECT 'signals_after', value FROM counters WHERE name = 'numbers';
CREATE TABLE patterns (id {INT} PRIMARY KEY, yielded {INT} NOT NULL, wasted {REAL} NOT NULL);
ALTER TABLE pages ADD COLUMN author TEXT;
ALTER TABLE pages ADD COLUMN description TEXT;
DROP TABLE site_lines;
CREATE TABLE sites (host {INT} PRIMARY KEY, templates {BLOB} NOT NULL);
CREATE TABLE samples (number {INT} PRIMARY KEY, template {INT} NOT NULL, sample {BLOB} NOT NULL);
CREATE INDEX urls_by_outcome ON urls (state, reason) WHERE state > 0 OR reason IS NOT NULL;
CREATE INDEX rereads_wanted ON rereads (number) WHERE wanted = 1;
CREATE INDEX samples_by_template ON samples (template);
CREATE TABLE text_blocks (number {INT} PRIMARY KEY, blocks {BLOB} NOT NULL);
CREATE TABLE page_templates (number {INT} PRIMARY KEY, template {INT} NOT NULL);
ALTER TABLE pages ADD COLUMN first_seen {REAL};
ALTER TABLE pages ADD COLUMN edited_at {REAL};
ALTER TABLE pages ADD COLUMN news_at {REAL};
ALTER TABLE pages ADD COLUMN rescored {INT} NOT NULL DEFAULT 0;
UPDATE pages SET first_seen = fetched_at, edited_at = fetched_at;
UPDATE pages SET edited_at = NULL, first_seen = (
    SELECT min(at) FROM fetches WHERE fetches.id = pages.id
    AND reason IN ('on topic', 'off topic', 'duplicate')
) WHERE id IN (SELECT id FROM fetches WHERE reason = 'changed');
UPDATE pages SET news_at = coalesce(first_seen, 0)
    WHERE relevant = 1 AND surplus = 0 AND withheld IS NULL;
CREATE INDEX pages_by_news ON pages (news_at) WHERE news_at IS NOT NULL;
CREATE TABLE events (
    number {INT} NOT NULL, revision {INT} NOT NULL, at {REAL} NOT NULL, what TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX events_by_page ON events (number);
INSERT INTO events SELECT number, 0, coalesce(first_seen, 0), 'entered', '' FROM pages
    WHERE relevant = 1 AND surplus = 0 AND coalesce(withheld, 'gone') = 'gone';
INSERT INTO events SELECT number, revision, changed_at, 'left', '' FROM pages
    WHERE relevant = 1 AND surplus = 0 AND withheld = 'gone'
"""
# Where an earlier release applied marks, the verdicts without them are unknown, and none is held.
_FOURTH = """
ALTER TABLE hosts ADD COLUMN secrets TEXT NOT NULL DEFAULT '';
ALTER TABLE pages ADD COLUMN pending {INT} NOT NULL DEFAULT 0;
DROP INDEX pages_undelivered;
CREATE INDEX pages_to_offer ON pages (revision, number)
    WHERE (delivered = 0 OR pending > 0) AND relevant = 1 AND surplus = 0 AND withheld IS NULL;
CREATE INDEX pages_unconfirmed ON pages (number) WHERE delivered = 2;
CREATE TABLE passed_versions (number {INT} PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE held_edits (number {INT} PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO revisits SELECT id, changed_at + 86400, 86400, '', '' FROM pages
    WHERE withheld = 'gone' ON CONFLICT DO NOTHING;
ALTER TABLE pages ADD COLUMN unmarked {REAL};
ALTER TABLE pages ADD COLUMN details TEXT;
ALTER TABLE pages ADD COLUMN imported {INT} NOT NULL DEFAULT 0;
UPDATE pages SET rescored = revision WHERE rescored < revision;
INSERT INTO counters SELECT 'settled', value FROM counters WHERE name = 'numbers'
    AND EXISTS (SELECT 1 FROM counters WHERE name = 'cycles' AND value > 0);
INSERT INTO counters SELECT 'voided', value + 1 FROM counters WHERE name = 'marks'
    AND EXISTS (SELECT 1 FROM marks);
UPDATE hosts SET relevant = relevant - (
    SELECT count(*) FROM pages WHERE host = hosts.id AND pages.relevant = 1 AND withheld = 'list'
) WHERE relevant > 0;
UPDATE counters SET value = (SELECT coalesce(sum(relevant), 0) FROM hosts) WHERE name = 'relevant'
"""
_FIFTH = """
ALTER TABLE pages RENAME COLUMN changed_at TO updated_at;
ALTER TABLE pages RENAME COLUMN edited_at TO changed_at;
ALTER TABLE pages RENAME COLUMN withheld TO drop_reason;
ALTER TABLE pages RENAME COLUMN surplus TO is_duplicate;
ALTER TABLE pages RENAME COLUMN rescored TO field_revision;
ALTER TABLE series RENAME COLUMN pager TO has_pager;
ALTER TABLE series RENAME TO multipage;
DROP TABLE shapes;
ALTER TABLE wordings RENAME TO word_hashes
"""

# These are packed already, and PostgreSQL would spend long on trying to compress them.
_UNCOMPRESSED = {"blobs": "value", "features": "profile", "responses": "response"}
MIGRATIONS = [_FIRST, _SECOND, _THIRD, _FOURTH, _FIFTH]
TABLES = (
    "counters blobs examples hosts urls leases fetches revisits word_hashes pages texts "
    "sketches features responses marks user_fields markdowns rereads multipage sites samples "
    "page_templates patterns events text_blocks passed_versions held_edits"
).split()


def remove_passwords(database: Database) -> None:
    """Up to version 3, a seed's password was stored in it and in each relative link from it."""
    sql = f"SELECT host, url FROM urls WHERE kind = 1 AND url {_MAY_HAVE_A_LOGIN}"
    hosts = {host for host, url in database.rows(sql) if urls.split_login(url)[1]}
    if not hosts:
        return
    sql = f"UPDATE hosts SET secrets = 'password' WHERE pages > 0 AND id {database.among}"
    database.run(sql, database.listed(hosts))
    if not database.shared:
        database.rows("PRAGMA secure_delete = ON")
    for table, key, column in _TEXTS:
        sql = f"SELECT DISTINCT {key}, {column} FROM {table} WHERE {column} {_MAY_HAVE_A_LOGIN}"
        update = f"UPDATE {table} SET {column} = ? WHERE {key} = ? AND {column} = ?"
        for identity, text in database.rows(sql):
            database.later(update, urls.without_logins(text), identity, text)
    for table, key, column in _PACKED:
        for identity, packed in database.rows(f"SELECT {key}, {column} FROM {table}"):
            text = decompress(packed).decode()
            if (clean := urls.without_logins(text)) != text:
                update = f"UPDATE {table} SET {column} = ? WHERE {key} = ?"
                database.later(update, compress(clean.encode()), identity)


def complete_setup(database: Database) -> None:
    """Adds the seeds' origins, and whether the user's code must pass each page."""
    metadata = Metadata(database)
    if not (setup := metadata.get("setup")):
        return
    seeds = database.rows("SELECT url FROM urls WHERE kind > 0 AND kind = 1")
    named = set(setup["own_hosts"])
    origins = {urls.origin(url) for (url,) in seeds if urls.host(url) in named}
    sql = "SELECT number, json FROM user_fields WHERE json LIKE '%\"text\":%'"
    rewritten = [number for number, saved in database.rows(sql) if "text" in json.loads(saved)]
    # The lines of an edit were the crawler's own, and may hold what that code took out.
    sql = f"UPDATE events SET detail = '' WHERE number {database.among}"
    database.run(sql, database.listed(rewritten))
    added = {"seed_origins": sorted(origins), "user_code": [UNKNOWN_CODE] if rewritten else []}
    metadata.put("setup", setup | added)


def version(database: Database) -> int:
    """0 for an empty database."""
    if not database.has_table("counters"):
        return 0
    return int(database.value("SELECT value FROM counters WHERE name = 'schema'") or 0)


def migrate(database: Database) -> None:
    """Brings a store up to date, all at once or not at all."""
    found = version(database)
    if found > len(MIGRATIONS):
        raise CrawlError(
            f"The crawl in {database.location} has format {found}, and this topic-crawler reads up "
            f"to {len(MIGRATIONS)}: upgrade topic-crawler."
        )
    if found == len(MIGRATIONS):
        database.learn_tables()
        return
    with database.migrating():
        found = version(database)  # another worker may have been quicker
        for script in MIGRATIONS[found:]:
            for statement in script.format(**database.types).split(";"):
                database.later(statement)
        for table, column in _UNCOMPRESSED.items() if database.shared else ():
            database.later(f"ALTER TABLE {table} ALTER COLUMN {column} SET STORAGE EXTERNAL")
        database.learn_tables()
        Hosts(database).name_domains()
        if 0 < found <= MIGRATIONS.index(_FOURTH):
            remove_passwords(database)
            complete_setup(database)
        database.run("DELETE FROM counters WHERE name = 'schema'")
        database.run("INSERT INTO counters VALUES ('schema', ?)", len(MIGRATIONS))
