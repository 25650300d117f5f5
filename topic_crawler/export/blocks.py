"""The blocks of our own Markdown, and the links in them."""

import re
from collections.abc import Callable, Iterator

FENCE = re.compile(r"(?:[ >]|- |\d+\. )*(`{3,})[^`]*")
_LINK = re.compile(
    r"(?P<code>\\.|(`+)(?:(?!\2).)*+\2)"
    r"|(?P<image>!?)\[(?P<words>(?:\\.|`[^`]*+`|[^\[\]\\`])*+)\]\((?P<target>[^() ]*)\)"
)


def blocks_of(markdown: str) -> Iterator[str]:
    """What lies between blank lines, outside code."""
    lines, fence = [], ""
    for line in [*markdown.split("\n"), ""]:
        if (found := FENCE.fullmatch(line)) and len(found[1]) >= len(fence):
            fence = "" if fence else found[1]
        if line or fence:
            lines.append(line)
        elif lines:
            yield "\n".join(lines)
            lines = []
    yield from ["\n".join(lines)] * bool(lines)


def with_targets(block: str, new_target: Callable[[str], str | None]) -> str:
    """A link or an image whose new target is None leaves only its words."""

    def rewritten(found: re.Match[str]) -> str:
        if found["code"]:
            return found[0]
        target = new_target(found["target"])
        return found["words"] if target is None else f"{found['image']}[{found['words']}]({target})"

    return block if FENCE.fullmatch(block.partition("\n")[0]) else _LINK.sub(rewritten, block)
