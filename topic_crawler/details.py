"""What a page holds beside its text: a thread's posts, facts, attachments, the user's fields."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self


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

    @property
    def is_item(self) -> bool:
        """Whether its page is a thread, or has facts as a product does."""
        return bool(self.posts or self.facts)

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
