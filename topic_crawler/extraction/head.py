"""What a page declares for machines: in its head, its structured data and its scripts."""

import json
import re
from dataclasses import dataclass, field
from html import unescape

from selectolax.lexbor import LexborHTMLParser

from topic_crawler.extraction.language.memo import Memo

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRUCTURED = re.compile(
    r'"(?:\w+:)?(@type|headline|name|description|articleBody|\w*[dD]ate\w*)"\s*:\s*\[?\s*'
    rf'(?:\{{[^{{}}]{{0,200}}?"@value"\s*:\s*)?({_STRING})'
)
_AUTHOR = re.compile(r'"(?:\w+:)?author"\s*:\s*')
_SCRIPTED_DATE = re.compile(
    r"""(ub(?:lish|date|Date|time)\w{0,12})\\?["']?\s?[:=]\s?\\?["'](\d[^"']{7,30})"""
)
# It writes a link or holds one, or calls a function whose name speaks of pages with a number
_WRITES = re.compile(r"(?:document\.write|innerHTML|CDATA\[)[^;]{0,200}<a\b")
_PAGER = re.compile(r"\s*\w{0,50}[pP]age\w*\(\s*\d")
_SEARCHED = 100_000  # characters of a script
_MAX_VALUES = 500
_SHORT_SCRIPT = 2000


@dataclass(slots=True)
class Head:
    """A page's metadata."""

    title: str = ""
    lang: str = ""
    base: str = ""
    meta: dict[str, str] = field(default_factory=dict)  # by lower-case name
    refresh: str = ""
    links: list[tuple[str, str, str]] = field(default_factory=list)  # each rel, type and href
    structured: list[tuple[str, str]] = field(default_factory=list)  # keys and values of JSON-LD
    data: list[str] = field(default_factory=list)  # each script of JSON-LD
    authors: list[str] = field(default_factory=list)  # from JSON-LD
    scripts: list[str] = field(default_factory=list)  # the short ones
    scripted_dates: list[tuple[str, str]] = field(default_factory=list)
    scripted: bool = False
    writers: list[str] = field(default_factory=list)  # the scripts that write into the body

    def values(self, key: str) -> list[str]:
        return [value for name, value in self.structured if name == key]


def read_head(tree: LexborHTMLParser) -> Head:
    head = Head(lang=(tree.root and tree.root.attrs.get("lang")) or "")
    for node in tree.css("meta[content], link[rel], base[href], title, script"):
        get, tag = node.attributes.get, node.tag
        if tag == "script":
            head.scripted = True
            if source := node.text():
                _read_script(head, get("type") or "", source)
        elif tag == "link":
            rel, kind = ((get(name) or "").lower() for name in ("rel", "type"))
            head.links.append((rel, kind, get("href") or ""))
        elif tag == "base":
            head.base = head.base or get("href") or ""
        elif tag == "title":
            if not head.title and not (node.parent and node.parent.tag in ("svg", "symbol", "g")):
                head.title = " ".join(node.text().split())
        elif (get("http-equiv") or "").lower() == "refresh":
            if not (node.parent and node.parent.tag == "noscript"):
                head.refresh = head.refresh or get("content") or ""
        elif name := (get("name") or get("property") or get("itemprop") or "").lower():
            content = get("content") or ""
            if name == "robots" and name in head.meta:
                head.meta[name] += f",{content}"
            head.meta.setdefault(name, content)
    return head


def _scan(source: str) -> tuple[bool, list[tuple[str, str]]]:
    """Whether a script writes links, and the dates that it sets."""
    writes = _PAGER.match(source) or ("<a" in source and _WRITES.search(source, 0, _SEARCHED))
    return bool(writes), _SCRIPTED_DATE.findall(source, 0, _SEARCHED)[:3]


_SCANNED = Memo(_scan, 300, longest=_SEARCHED)  # a site has the same scripts on every page


def _read_script(head: Head, kind: str, source: str) -> None:
    if "ld+json" not in kind:
        writes, dates = _SCANNED[source]
        head.writers += [source] * writes
        head.scripts += [source] * (len(source) < _SHORT_SCRIPT)
        head.scripted_dates = head.scripted_dates or dates
        return
    head.data.append(source)
    # Sites often write JSON-LD that is not valid as a whole, so each value is read alone.
    for key, literal in _STRUCTURED.findall(source)[: _MAX_VALUES - len(head.structured)]:
        try:
            head.structured.append((key, unescape(json.loads(literal, strict=False))))
        except ValueError:
            continue
    if not head.authors and (key := _AUTHOR.search(source)):
        head.authors = _names(source, key.end())


def _names(source: str, start: int) -> list[str]:
    """The value at `start` is a name, a person, or a list of either."""
    try:
        value = json.JSONDecoder(strict=False).raw_decode(source, start)[0]
    except (ValueError, RecursionError):
        return []
    people = value if isinstance(value, list) else [value]
    names = (person.get("name") if isinstance(person, dict) else person for person in people)
    return [unescape(name) for name in names if isinstance(name, str)]


def directives(agent: str, *values: str) -> set[str]:
    """Robots directives for every crawler or for this one; `otherbot: noindex` is not for us."""
    found = set()
    for line in "\n".join(values).lower().splitlines():
        ours = True
        for directive in line.split(","):
            name, colon, rest = (part.strip() for part in directive.partition(":"))
            if colon and not name.startswith(("max-", "unavailable_after")):
                ours, directive = name in (agent, "topic-crawler"), rest
            if ours and not name.startswith("max-"):
                found.update(directive.split())
    return found | {"noindex", "nofollow"} if "none" in found else found


def header_value(headers: list[tuple[str, str]], name: str) -> str:
    """`name` is in lower case. Each of several values has a line."""
    return "\n".join(value for key, value in headers if key.lower() == name)


def sharable(headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A response's headers without its cookies, which may be those of the user's session."""
    return [(name, value) for name, value in headers if name.lower() != "set-cookie"]
