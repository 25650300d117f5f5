"""Rewrites the runs of a Word document's XML that anydoc would misread."""

from collections.abc import Iterable
from typing import Any

from lxml import etree

from topic_crawler.extraction.documents.conversion import shifted

# By style id: the values of the run properties that matter here
Styles = dict[str, dict[str, str]]

_PROPERTIES = ("vanish", "vertAlign")
_OFF = ("0", "false", "off")
_DEEPEST_STYLE = 20
_SYMBOL_FONT = dict(
    zip(
        "abgdezhqiklmnxprstufcywDSW\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xae\xac\xa5\xb7",
        "αβγδεζηθικλμνξπρστυφχψωΔΣΩ≤≥±×÷≠≈°→←∞•",
        strict=True,
    )
)


def _value(element: Any, name: str = "val") -> str:
    if element is None:
        return ""
    return str(element.get(f"{{{etree.QName(element).namespace}}}{name}", "on"))


def _properties(holder: Any) -> dict[str, str]:
    values = {name: _value(holder.find(f"{{*}}rPr/{{*}}{name}")) for name in _PROPERTIES}
    return {name: value for name, value in values.items() if value}


def styles_of(elements: Iterable[Any]) -> Styles:
    """Each with what it inherits."""
    styles = {_value(style, "styleId"): style for style in elements}
    resolved: Styles = {}
    for name, style in styles.items():
        properties: dict[str, str] = {}
        for _ in range(_DEEPEST_STYLE):
            properties = _properties(style) | properties
            if (style := styles.get(_value(style.find("{*}basedOn")))) is None:
                break
        if properties:
            resolved[name] = properties
    return resolved


def mend_runs(root: Any, styles: Styles) -> None:
    w = f"{{{etree.QName(root).namespace}}}"
    for node in list(root.iter(f"{w}noBreakHyphen", f"{w}sym")):
        sign = "-"
        if node.tag == f"{w}sym":
            code = chr(int(node.get(f"{w}char", "20"), 16) & 0xFF)
            sign = _SYMBOL_FONT.get(code, " ") if node.get(f"{w}font") == "Symbol" else " "
        node.tag, node.text = f"{w}t", sign
        node.attrib.clear()
    for ruby in list(root.iter(f"{w}ruby")):  # the text under it, without the reading above
        words = "".join(text.text or "" for text in ruby.iterfind(f"{w}rubyBase//{w}t"))
        ruby.clear()
        ruby.tag, ruby.text = f"{w}t", words
    for run in list(root.iter(f"{w}r")):
        properties = _properties(run)
        if styles:
            paragraph = next(run.iterancestors(f"{w}p"), run)
            named = paragraph.find(f"{w}pPr/{w}pStyle"), run.find(f"{w}rPr/{w}rStyle")
            outer, inner = (styles.get(_value(style), {}) for style in named)
            properties = outer | inner | properties
        if properties.get("vanish", "off") not in _OFF:
            etree.strip_elements(run, f"{w}t")
        for text in run.iterchildren(f"{w}t") if "vertAlign" in properties else ():
            text.text = shifted(text.text or "", properties["vertAlign"])
    # Content controls may stand round rows and cells too.
    etree.strip_elements(root, f"{w}sdtPr", f"{w}sdtEndPr")
    etree.strip_tags(root, f"{w}sdt", f"{w}sdtContent")
