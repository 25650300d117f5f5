"""TeX as a tree of MathML elements, which browsers typeset with no script and no font of ours."""

import re
from html import unescape
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

_TAGS = frozenset(
    """math mrow mi mo mn mtext mspace mfrac msqrt mroot msub msup msubsup munder mover munderover
    mtable mtr mtd mstyle mpadded mphantom""".split()
)
_ATTRIBUTES = frozenset(
    """accent accentunder columnalign display displaystyle fence form largeop linethickness lspace
    mathvariant maxsize minsize movablelimits rspace scriptlevel stretchy width""".split()
)
_MACRO = re.compile(r"\\(?:def|let|(?:re)?newcommand|newenvironment|DeclareMathOperator)\b")
# The converter makes a table of `align*` alone; it numbers the lines of `align` as it likes.
_ALIGNED = re.compile(r"(\\(?:begin|end))\s*\{(?:align|aligned|eqnarray|gather|gathered)\*?\}")
_LINE_BREAK = re.compile(r"\\\\|\\newline")


def _tree(element: Element) -> dict[str, Any]:
    children: list[Any] = [_tree(child) for child in element]
    return {
        "tag": element.tag if element.tag in _TAGS else "mrow",
        "math": {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES},
        "children": children or [unescape(element.text or "")],
    }


def typeset(tex: str, is_block: bool) -> dict[str, Any]:
    """What cannot be typeset is shown as it was written, and so is a macro, which could grow."""
    as_written = {"tag": "code", "children": [tex]}
    if _MACRO.search(tex):
        return as_written
    aligned = _ALIGNED.sub(r"\1{align*}", tex)
    if "\\begin" not in tex and _LINE_BREAK.search(tex):
        aligned = rf"\begin{{align*}}{tex}\end{{align*}}"
    try:
        tree = _tree(convert_to_element(aligned, display="block" if is_block else "inline"))
    except Exception:  # its errors share no base class
        return as_written
    tree["math"]["alttext"] = tex
    return tree
