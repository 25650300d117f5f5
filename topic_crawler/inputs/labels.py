"""Labels files: a table with a URL and its label in each row."""

import re
from pathlib import Path

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.inputs.files import Warn, read_text, some, table
from topic_crawler.inputs.seeds import as_url, is_url

_YES = frozenset("1 y yes true on on-topic relevant positive + 是 相关 对 真".split())
_NO = frozenset("0 -1 n no false off off-topic irrelevant negative - 否 不相关 无关 错 假".split())
_LABEL_HEADER = re.compile(r"label|relevant|on.?topic|class|categor|mark|标签|类别|分类|相关", re.I)


class Labels(dict[str, list[str]]):
    """From each URL's key to its labels. `places` says where in the file each key stands."""

    def __init__(self) -> None:
        self.places: dict[str, str] = {}


def read_labels(path: Path, warn: Warn) -> Labels:
    """The file joins a URL's labels with `|`.

    The labels are in the column whose header says so, or else in the one beside the URLs.
    """
    rows = table(read_text(path, "labels file"), is_url)
    first = next((place for place, (_, row) in enumerate(rows) if any(map(is_url, row))), None)
    if first is None:
        raise CrawlError(f"The labels file {path} has no URLs.")
    at = next(column for column, cell in enumerate(rows[first][1]) if is_url(cell))
    above = [row for _, row in reversed(rows[:first])]  # a title or a note may stand there too
    header = next(
        (row for row in above if len(row) > at and row[at] and any(map(_LABEL_HEADER.search, row))),
        [],
    )
    named = [column for column, cell in enumerate(header) if _LABEL_HEADER.search(cell)]
    has_next = any(any(row[at + 1 : at + 2]) for _, row in rows[first:])
    column = next(
        (c for c in named if c != at and len(header) > 1), at + 1 if has_next or not at else at - 1
    )
    labels = Labels()
    bad = []
    for number, row in rows[first:]:
        url, label = ((*row, *[""] * (at + column + 1))[place] for place in (at, column))
        if resolved := as_url(url):
            labels.places[urls.key(resolved)] = f"line {number} of {path}"
            labels.setdefault(urls.key(resolved), []).extend(
                filter(None, map(str.strip, label.split("|")))
            )
        elif row not in above:
            bad.append(str(number))
    if unlabelled := [key for key, names in labels.items() if not names]:
        lines = [labels.places[key].split()[1] for key in unlabelled]
        if len(lines) < len(labels):
            warn(f"No label on line{'s' * (len(lines) > 1)} {some(lines)} of {path}.")
    if bad:
        warn(f"Skipped line{'s' * (len(bad) > 1)} {some(bad)} of {path}: no URL.")
    return labels


def _plain(label: str) -> str:
    """A spreadsheet may have saved 1 as 1.00, 1,0 or 1E+00."""
    try:
        return f"{float(label.replace(',', '.')):g}"
    except ValueError:
        return label.casefold().replace(" ", "-")


def verdicts(labels: dict[str, list[str]], wanted: str | None) -> dict[str, bool]:
    """Whether each URL is on topic: it has the wanted label or one under it, or else says yes."""
    if wanted:
        prefix = f"{wanted.strip().casefold()}/"
        found = {
            k: any(f"{x.casefold()}/".startswith(prefix) for x in names)
            for k, names in labels.items()
        }
        if not any(found.values()):
            raise CrawlError(f"No URL has the label '{wanted}'.")
        return found
    words = {key: _plain(names[-1]) for key, names in labels.items() if names}
    if strange := [key for key, word in words.items() if word not in _YES | _NO]:
        place = labels.places[strange[0]] if isinstance(labels, Labels) else strange[0]
        advice = "mend it" if 2 * len(strange) < len(words) else "name the topic's with --label"
        raise CrawlError(
            f"The label '{labels[strange[0]][-1]}' on {place} is not yes or no: {advice}."
        )
    if not words:
        raise CrawlError("The labels file has URLs but no labels: add a column of 1 and 0.")
    return {key: word in _YES for key, word in words.items()}
