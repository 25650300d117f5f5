"""Lists of URLs, typed on a command line or saved in a file."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.characters import HAN
from topic_crawler.inputs.files import Warn, read_text, some, table

_FILE_ENDING = r"(?:txt|csv|tsv|lst|list|toml|jsonl?|xlsx?|s?html?|php|aspx?|jsp|xml|pdf|dat|log)\b"
_HOST = (
    rf"(?:(?:[\w-]{{1,63}}\.){{1,9}}(?!{_FILE_ENDING})[^\W\d_][\w-]{{1,62}}|localhost"
    r"|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?(?=[/?#,，、;；\s]|$)"
)
_BARE = re.compile(_HOST, re.I)
_SCHEME = re.compile(r"https?://", re.I)
# A comma parts two URLs only where a new one starts after it; otherwise it is part of the first.
_BETWEEN = re.compile(rf"[\s，、；]+|[,;](?=https?://|\s|$|[,;]|{_HOST})", re.I)
_CHINESE_PUNCTUATION = re.compile("[。（）【】《》「」：！？]")
# A Chinese word belongs to a URL where it begins a segment or a value, as in /wiki/蜜蜂.
_IN_PROSE = re.compile(
    rf"https?://(?:[!#-;=?-\[\]-_a-z~\u00c0-\u052f]|(?<=[/=_{HAN}])[{HAN}])+", re.I
)
_HTML_LINK = re.compile(r"<a\s[^<>]*href", re.I)
_OPML, _FEED = re.compile(r"<opml[\s>]", re.I), re.compile(r"^feed:(?://)?")


def as_url(text: str) -> str | None:
    """A URL as people write it: perhaps in quotes, perhaps with no scheme or with a password."""
    text = text.strip().strip("\"'<>“”‘’\u200b")
    if not _SCHEME.match(text):
        text = f"http://{text}" if _BARE.match(text) else ""
    return urls.resolve(text, with_login=True)


def is_url(text: str) -> bool:
    return as_url(text) is not None


def _in_prose(line: str) -> Iterator[str]:
    """Punctuation, and brackets that were opened before it, are not part of a URL."""
    for found in _IN_PROSE.finditer(line):
        text, depth = found[0], 0
        for place, character in enumerate(text):
            if (depth := depth + (character in "([") - (character in ")]")) < 0:
                text = text[:place]
                break
        yield text.rstrip(".,;:!?*_'")


def _line_urls(line: str) -> list[str]:
    """In a line with other words, only what has a scheme is taken for a URL."""
    line = re.split(r"\s#", line)[0]
    parts = [part for part in _BETWEEN.split(line) if part]
    if not all(map(is_url, parts)) or _CHINESE_PUNCTUATION.search(line):
        parts = [url for part in parts for url in _in_prose(part)]
    return [url for part in parts if (url := as_url(part))]


def parse_urls(text: str, tabular: bool = False) -> tuple[list[str], list[int]]:
    """The URLs in a file's text, and the numbers of the lines that should have had one."""
    if _OPML.search(text):  # a feed reader's subscriptions
        outlines = (node.attributes for node in LexborHTMLParser(text).css("outline"))
        feeds = (each.get("xmlurl") or each.get("htmlurl") or each.get("url") for each in outlines)
        return [url for feed in feeds if feed and (url := as_url(_FEED.sub("", feed)))], []
    if _HTML_LINK.search(text) and text.lstrip().startswith("<"):  # such as exported bookmarks
        written = (node.attributes["href"] or "" for node in LexborHTMLParser(text).css("a[href]"))
        return list(filter(None, map(urls.resolve, written))), []
    text = re.sub(r"(?m)[ \t]#[ \t].*", "", text) if not tabular else text
    rows = table(text, is_url)
    # A header with several columns shows a table, whatever the file is called.
    first = next((place for place, (_, row) in enumerate(rows) if any(map(is_url, row))), 0)
    is_markdown = "](" in text
    if not is_markdown and (
        tabular or (first and len(rows[first - 1][1]) == len(rows[first][1]) > 1)
    ):
        rows = rows[first:]
        width = max((len(row) for _, row in rows), default=0)
        column = max(range(width), key=lambda c: sum(_merit(row[c:]) for _, row in rows), default=0)
        lines = [(n, list(filter(None, map(as_url, row[column : column + 1])))) for n, row in rows]
        if len(rows) == 1 and all(map(is_url, rows[0][1])):
            lines = [(rows[0][0], _line_urls(" ".join(rows[0][1])))]
    else:
        numbered = enumerate(map(str.strip, text.split("\n")), 1)
        lines = [(n, _line_urls(line)) for n, line in numbered if line and line[0] != "#"]
        lines = [(n, found) for n, found in lines if found or not is_markdown]
    return [url for _, found in lines for url in found], [n for n, found in lines if not found]


def _merit(cells: list[str]) -> int:
    return is_url(cells[0]) + bool(_SCHEME.match(cells[0])) if cells else 0


def names_a_file(value: str) -> bool:
    if _SCHEME.search(value):
        return False
    try:
        return Path(value).expanduser().exists() or not (
            _BARE.match(value.strip()) or ":" in value[2:]
        )
    except (OSError, RuntimeError):
        return False


def read_urls(values: Iterable[str], kind: str, warn: Warn) -> list[str]:
    """Each value is a file, or URLs with commas between. Repeats are dropped."""
    found: list[str] = []
    for value in values:
        if names_a_file(value):
            path = Path(value)
            listed, bad = parse_urls(
                read_text(path, f"{kind} file"), path.suffix.lower() in (".csv", ".tsv", ".xlsx")
            )
            skipped = (
                f"line{'s' * (len(bad) > 1)} {some(list(map(str, bad)))} of {path}" if bad else ""
            )
        else:
            parts = [part for part in _BETWEEN.split(value) if part]
            listed = [url for part in parts if (url := as_url(part))]
            skipped = some([f"'{part}'" for part in parts if not is_url(part)])
        if not listed:
            raise CrawlError(f"No usable {kind} in {value}: each must be an http or https URL.")
        if skipped:
            warn(f"Skipped {skipped}: not an http or https URL.")
        found += listed
    return list({urls.key(url): url for url in found}.values())
