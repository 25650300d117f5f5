"""What a page says about itself: its title, its date of publication and its source."""

import re
from datetime import date

from selectolax.lexbor import LexborHTMLParser

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR, _DAY = r"(?P<year>(?:19|20)\d\d)", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATES = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?<!\d){_YEAR} ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?{_DAY}",
        rf"\b{_MONTH} {_DAY},? {_YEAR}",
        rf"\b{_DAY} {_MONTH},? {_YEAR}",
    )
]
_DATE_NAMES = re.compile(r"publish|pubdate|create_?at|^(?:dc\.|dcterms\.)?(?:date|issued|created)$")
_STRUCTURED_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]{8,40})"')
_SOURCE = re.compile(
    r"(?:来源|來源|转载自|轉載自|\bsource)\s*[:：]\s*([^\s|，。,;；)）]{2,40})"
    r"|\boriginally (?:published|appeared) (?:on|in|at|by) ([^\s,;]{2,40})",
    re.I,
)
_TITLE_SEPARATOR = re.compile(r"\s[-–—|·»]\s|\s?[|｜_]|(?<=[^\x00-\x7f])[-–—](?=[^\x00-\x7f])")
_DATELINE = 100  # characters: a longer block is prose, where a date is part of the story


def find_date(text: str) -> str | None:
    """The first real calendar date in a text, in ISO form."""
    for pattern in _DATES:
        for match in pattern.finditer(text):
            parts = match.groupdict()
            name = parts.get("name")
            try:
                month = _MONTHS.index(name.lower()) + 1 if name else int(parts["month"])
                return date(int(parts["year"]), month, int(parts["day"])).isoformat()
            except ValueError:
                continue
    return None


def declared_date(tree: LexborHTMLParser, meta: dict[str, str]) -> str | None:
    """The date in the page's metadata. Call it before scripts are stripped."""
    values = [value for name, value in meta.items() if _DATE_NAMES.search(name)]
    for script in tree.css('script[type="application/ld+json"]'):
        values += _STRUCTURED_DATE.findall(script.text())
    for node in tree.css('[itemprop="datePublished"], time[pubdate], article time[datetime]')[:1]:
        values.append(node.attributes.get("datetime") or node.text()[:_DATELINE])
    return next(filter(None, map(find_date, values)), None)


def dateline(lines: list[str]) -> str | None:
    """The date in a short line near the top of the main text."""
    return next(filter(None, (find_date(line) for line in lines if len(line) <= _DATELINE)), None)


def source(lines: list[str]) -> str | None:
    """Who the page credits its text to."""
    credit = _SOURCE.search("\n".join(lines))
    return (credit[1] or credit[2]).rstrip(".") if credit else None


def headline(title: str, headings: list[str]) -> str:
    """The title without the site's name, where a heading shows which part is the page's own."""
    for heading in sorted(headings, key=len, reverse=True):
        rest = title.removeprefix(heading)
        if heading and rest != title and (not rest or _TITLE_SEPARATOR.match(rest)):
            return heading
    return title or next(iter(headings), "")
