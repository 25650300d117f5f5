"""What an image is to the text: a formula, an emoji, an icon or a figure."""

import re
from collections.abc import Collection

from topic_crawler.extraction.formulas import delimited
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.layout import Attributes, Layout, Picture

_FORMULA = re.compile(r"(?<![a-z])(?:latex|tex|math|equation|formula)(?![a-z])", re.I)
_IS_FORMULA = Memo(lambda classes: bool(_FORMULA.search(classes)), 2000)
_TEX_SERVICE = re.compile(r"latex\.|[?&](?:la)?tex=")
_DECORATION = re.compile(r"icon|emoji|smiley|avatar|logo|spacer|badge", re.I)
_TICK = re.compile(r"(?<![a-z])(?:(check|tick|checkmark)|times|xmark|cross)(?![a-z])")
# Pages that load images late keep a stand-in in `src`.
_SOURCES = ("data-src", "data-original", "data-lazy-src", "data-actualsrc", "src", "srcset")
_LARGEST_ICON = 48  # pixels
_OPENING = 4  # blocks, such as the headline and the date, which a text's box may have before it


def as_text(attributes: Attributes) -> str:
    """For an image that stands for a formula or a character."""
    if not (alt := attributes.get("alt")):
        return ""
    classes = attributes.get("class") or ""
    if _IS_FORMULA[classes] or ("\\" in alt and _TEX_SERVICE.search(attributes.get("src") or "")):
        return delimited(alt)
    return alt if len(alt) < 8 and ("emoji" in classes or "smiley" in classes) else ""


def icon_label(attributes: Attributes) -> str:
    get = attributes.get
    if said := get("alt") or get("aria-label") or get("title"):
        return " ".join(said.split())
    found = _TICK.search(get("class") or "")
    return ("✓" if found[1] else "✗") if found else ""


def source(picture: Picture) -> str:
    """Empty for an icon."""
    get = picture.attributes.get
    sides = ((get(side) or "")[:6].removesuffix("px") for side in ("width", "height"))
    if any(side.isdecimal() and int(side) <= _LARGEST_ICON for side in sides):
        return ""
    if _DECORATION.search(get("class") or ""):
        return ""
    for name in _SOURCES:
        if (href := (get(name) or "").strip()) and not href.startswith("data:"):
            return href.split()[0] if name == "srcset" else href
    return ""


def figures(layout: Layout, numbers: Collection[int]) -> dict[int, list[Picture]]:
    """The pictures among some blocks, by the block that each precedes."""
    found: dict[int, list[Picture]] = {}
    if not layout.pictures or not numbers:
        return found
    chosen, first, end = set(numbers), min(numbers), max(numbers) + 1
    for picture in layout.pictures:
        sides = (picture.block - 1 in chosen) + (picture.block in chosen)
        box = layout.boxes[picture.box]
        is_inside = max(first, box.start) < box.end <= end and box.start >= first - _OPENING
        if sides == 2 or (sides and is_inside):
            found.setdefault(picture.block, []).append(picture)
    return found
