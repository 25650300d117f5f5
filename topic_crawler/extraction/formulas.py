"""A formula as TeX: the page's own where it has that, or else made from its MathML."""

import re

from selectolax.lexbor import LexborNode

_FORMS = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "msup": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
}
_UNSHOWN = ("annotation", "annotation-xml", "mphantom", "-comment")
_TOKENS = str.maketrans(
    {sign: f"\\{sign}" for sign in "{}%$#&"} | dict.fromkeys("\u2061\u2062\u2063\u2064", "")
)
_DEEPEST = 60
_WRAPPER = re.compile(r"\{\\(?:display|text)style\s*(.*)\}|\$\$?(.*?)\$?\$|\\[(\[](.*)\\[)\]]")


def delimited(tex: str) -> str:
    tex = " ".join(tex.split())
    if wrapped := _WRAPPER.fullmatch(tex):
        tex = wrapped[wrapped.lastindex or 0].strip()
    return f"${tex}$" if tex else ""


def from_mathml(math: LexborNode) -> str:
    source = math.css_first('annotation[encoding*="tex" i]')
    return (source and source.text()) or math.attributes.get("alttext") or _tex(math, 0)


def _tex(node: LexborNode, depth: int) -> str:
    tag = node.tag or ""
    children = [child for child in node.iter() if child.tag not in _UNSHOWN]
    if not children or depth > _DEEPEST:
        text = node.text().strip().translate(_TOKENS)
        return f"\\text{{{text}}}" if tag == "mtext" and text else text
    parts = [_tex(child, depth + 1) for child in children]
    if tag in _FORMS and len(parts) == _FORMS[tag].count("{}") + _FORMS[tag].count("{0}") * 2:
        if tag.startswith("ms") and children[0].tag not in ("mi", "mn", "mo"):
            parts[0] = f"{{{parts[0]}}}"
        return _FORMS[tag].format(*parts)
    if tag == "msqrt":
        return f"\\sqrt{{{''.join(parts)}}}"
    if tag == "mfenced":
        get = node.attributes.get
        return f"{get('open', '(') or ''}{','.join(parts)}{get('close', ')') or ''}"
    if tag == "mtable":
        return "\\begin{matrix}" + " \\\\ ".join(parts) + "\\end{matrix}"
    return (" & " if tag == "mtr" else "").join(parts)
