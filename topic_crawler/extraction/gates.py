"""Whether a page is a gate: a login, an age check or a consent wall, and nothing else.

It must be a form or a choice of buttons with hardly any text, and must say what it asks for.
"""

import re

from selectolax.lexbor import LexborHTMLParser

from topic_crawler.extraction.head import Head
from topic_crawler.extraction.layout import Layout
from topic_crawler.extraction.result import THREAD, ExtractedPage

LOGIN, AGE_CHECK, CONSENT_WALL = GATES = "a login", "an age check", "a consent wall"
_LONGEST_LOGIN, _LONGEST_WALL = 500, 1500  # bytes of text
_FEW_LINKS = 12
_MENTIONS_LOGIN = re.compile(
    r"\b(?:log|sign)[-_ ]?(?:in|on)\b|登[录陆入錄]|"
    r"anmeld|einlogg|connexion|iniciar sesi|ログイン|로그인|вход",
    re.I,
)
_AGE = re.compile(
    r"\b(?:18|21)(?:\+| or (?:over|older)| years| jahre| ans| años)|over (?:18|21)\b"
    r"|legal (?:drinking )?age|age (?:check|verif|gate)|volljährig|(?:18|十八) ?(?:[岁歲歳]|周岁)",
    re.I,
)
_DATA = re.compile("cookie|tracking|personal data|个人信息", re.I)
_AGREE = re.compile(r"\b(?:accept|consent|agree|akzept|zustimm|einwillig|acept)|同意|接受", re.I)
_BUTTONS = "button, input[type=submit], input[type=button], [role=button]"


def mentions_login(text: str) -> bool:
    return bool(_MENTIONS_LOGIN.search(text))


def gate_of(tree: LexborHTMLParser, page: ExtractedPage, head: Head, layout: Layout) -> str:
    """The kind of gate, or nothing."""
    size = len(page.text[: _LONGEST_WALL + 1].encode())
    if size > _LONGEST_WALL or page.kind == THREAD:
        return ""
    if size <= _LONGEST_LOGIN and tree.css_first("input[type=password i]"):
        # A page may have a login box at its side, but is then not named after it.
        opening = page.text.partition("\n")[0]
        is_named = mentions_login(f"{page.title} {head.title}")
        if is_named or (len(layout.anchors) < _FEW_LINKS and mentions_login(opening)):
            return LOGIN
    if len(layout.anchors) >= _FEW_LINKS or not (buttons := tree.css(_BUTTONS)):
        return ""
    # A banner over a short page is no part of its text.
    said = f"{page.title}\n{page.text}"
    labels = " ".join(node.text() or node.attributes.get("value") or "" for node in buttons)
    if _AGE.search(said) and size <= _LONGEST_LOGIN:
        return AGE_CHECK
    is_about_data = _DATA.search("\n".join(said.split("\n")[:2]))
    return CONSENT_WALL if is_about_data and _AGREE.search(labels) else ""
