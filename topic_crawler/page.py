"""A crawled page as users get it, with its posts, facts, attachments and the user's fields."""

import json
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from typing import Any, NamedTuple, Self

# The user's code may rewrite these. The other fields of a `Page` state what the crawl found.
REWRITABLE = ("title", "text", "markdown", "kind", "lang", "published", "dewey")
DETAILS: dict[str, Any] = {"posts": list | None, "facts": dict, "attachments": list}  # their types


class PostSpan(NamedTuple):
    """A post. Its text is the next `length` characters of its page's, up to a line break."""

    author: str | None
    published: str | None
    length: int


@dataclass
class Details:
    """They are stored as JSON, in one column."""

    posts: list[PostSpan] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    attachments: list[str] = field(default_factory=list)
    fields: dict[str, str | None] = field(default_factory=dict)

    def pack(self) -> str | None:
        stated = {name: value for name, value in vars(self).items() if value}
        return json.dumps(stated, ensure_ascii=False) if stated else None

    @classmethod
    def unpack(cls, packed: str | None) -> Self:
        details = cls(**json.loads(packed)) if packed else cls()
        details.posts = [PostSpan(*post) for post in details.posts]
        return details

    def posts_of(self, text: str) -> Iterator[dict[str, Any]]:
        """As users get them, given the page's text."""
        start = 0
        for author, published, length in self.posts:
            yield {"author": author, "published": published, "text": text[start : start + length]}
            start += length + bool(length)


def changed_facts(old: str | None, new: str | None) -> dict[str, tuple[str, str]]:
    """From two pages' packed details: the labels that both have, with values that differ."""
    if not old or not new:
        return {}
    before, after = Details.unpack(old).facts, Details.unpack(new).facts
    return {
        label: (value, after[label])
        for label, value in before.items()
        if "".join(value.split()) != "".join(after.get(label, value).split())
    }


def tell_apart(one: str | None, other: str | None) -> bool:
    """Whether two pages are no copies, however alike: a fact differs, or their last post."""
    if not one or not other:
        return False
    posts, other_posts = Details.unpack(one).posts, Details.unpack(other).posts
    if (
        posts
        and other_posts
        and (len(posts), posts[-1].length) != (len(other_posts), other_posts[-1].length)
    ):
        return True
    return bool(changed_facts(one, other))


@dataclass(slots=True)
class PageMetadata:
    """What is read from a page, beside its text.

    Each goes by its name to the column of `pages`, and to the field of `Page` if there is one.
    """

    url: str
    title: str = ""
    lang: str = "en"
    kind: str = "article"
    published: str | None = None
    canonical: str | None = None
    source: str | None = None  # whom it credits
    dewey: str | None = None
    author: str | None = None
    description: str | None = None
    details: str | None = None  # as `Details` packs them

    def metadata(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PageMetadata.__annotations__}


@dataclass(frozen=True)
class Page:
    """A crawled page. Times are ISO 8601; `fields` holds what `parse_page` or a pipeline added."""

    url: str
    title: str
    text: str
    lang: str
    relevance: float
    relevant: bool
    depth: int
    fetched_at: str
    duplicate_of: str | None
    published: str | None
    dewey: str | None
    gone: bool
    fields: Mapping[str, Any] = field(default_factory=dict, hash=False)
    markdown: str = ""
    kind: str = "article"
    id: str = ""
    author: str | None = None
    description: str | None = None
    first_seen: str | None = None
    changed_at: str | None = None
    posts: list[dict[str, Any]] | None = field(default=None, hash=False)
    facts: dict[str, str] = field(default_factory=dict, hash=False)
    attachments: list[str] = field(default_factory=list, hash=False)

    def as_dict(self) -> dict[str, Any]:
        """Every field by name, with the user's own after the crawler's."""
        standard = {name: getattr(self, name) for name in STANDARD_FIELDS}
        standard |= {
            "posts": self.posts and list(map(copy, self.posts)),
            "facts": copy(self.facts),
            "attachments": copy(self.attachments),
        }
        return standard | dict(self.fields)


STANDARD_FIELDS = [name for name in Page.__annotations__ if name != "fields"]
# The user's code may give fields of its own these names, and theirs then come first.
_OVERRIDABLE = frozenset({"id", "author", "description", "first_seen", "changed_at", *DETAILS})


def is_users(name: str) -> bool:
    """Whether a value that the user's code gives under this name is one of the user's fields."""
    return name not in STANDARD_FIELDS or name in _OVERRIDABLE


def changes(page: Page, item: Mapping[str, Any]) -> dict[str, Any]:
    """What the user's code has added to the page's item, or rewritten in it."""
    given = {name: getattr(page, name) for name in _OVERRIDABLE} | dict(page.fields)
    added = {
        name: value
        for name, value in (dict.fromkeys(page.fields) | dict(item)).items()
        if is_users(name) and (name not in given or value != given[name])
    }
    rewritten = {name: item.get(name) for name in REWRITABLE}
    if isinstance(day := rewritten["published"], date):
        rewritten["published"] = day.isoformat()[:10]
    return added | {
        name: value
        for name, value in rewritten.items()
        if isinstance(value, str) and value != getattr(page, name)
    }


def with_changes(page: Page, changed: Mapping[str, Any]) -> Page:
    rewritten = {name: changed[name] for name in REWRITABLE if name in changed}
    rewritten |= {
        name: changed[name]
        for name, kind in DETAILS.items()
        if name in changed and isinstance(changed[name], kind)
    }
    added = {k: v for k, v in changed.items() if is_users(k) and k not in rewritten}
    credits = {
        name: changed[name]
        for name in ("author", "description")
        if name in changed and isinstance(changed[name], str | None)
    }
    return replace(page, fields={**page.fields, **added}, **rewritten, **credits)


def no_details() -> dict[str, Any]:
    return {"posts": None, "facts": {}, "attachments": []}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def page_id(identity: int) -> str:
    """From the hash of its URL."""
    return f"{identity % 2**64:016x}"
