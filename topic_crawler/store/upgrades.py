"""The steps of migrations that SQL alone cannot take."""

import json

from topic_crawler import urls
from topic_crawler.packing import compress, decompress
from topic_crawler.store.database import Database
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
