"""What someone needs to repeat an evaluation: the version, the arguments and the inputs."""

import hashlib
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.inputs.seeds import names_a_file
from topic_crawler.store.store import Store, is_crawl, is_url


def provenance(arguments: Mapping[str, Any], inputs: Iterable[str]) -> dict[str, Any]:
    """`inputs` may hold any text: only files, folders and crawls get a digest."""
    shown = {
        name: urls.without_logins(value) if isinstance(value, str) else value
        for name, value in arguments.items()
        if value
    }
    digests = {}
    for given in dict.fromkeys(inputs):
        if "://" in given and given != shown.get("web"):
            continue
        if given == shown.get("web") and is_crawl(given):
            with Store.open(given) as store:
                shown["web"] = store.db.location  # which has no password
                digests[shown["web"]] = _of_crawl(store)
        elif names_a_file(given) and (path := Path(given).expanduser()).exists():
            digests[given] = _of_path(path)
    return {"topic_crawler": version("topic-crawler"), "arguments": shown, "sha256": digests}


def digest_of_web(location: str) -> str:
    if is_url(location) or Path(location).expanduser().is_dir():
        with Store.open(location) as store:
            return _of_crawl(store)
    try:
        return _of_path(Path(location).expanduser())
    except FileNotFoundError as error:
        raise CrawlError(f"The web {location} does not exist.") from error
    except OSError as error:
        raise CrawlError(f"Cannot read the web {location}: {error.strerror}.") from error


def _of_path(path: Path) -> str:
    if path.is_dir():
        listing = (f"{inner.name} {_of_path(inner)}" for inner in sorted(path.iterdir()))
        return hashlib.sha256("\n".join(listing).encode(errors="replace")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _of_crawl(store: Store) -> str:
    digest = hashlib.sha256()
    for rows in store.pages.batches():
        for row in rows:
            _, body = store.pages.response(row.number) or ([], b"")
            digest.update(row.url.encode() + body)
    return digest.hexdigest()
