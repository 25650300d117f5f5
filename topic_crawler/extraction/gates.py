"""Signs that a response is not the page: a gate, a challenge, or an empty application shell.

A gate is a login, an age check or a consent wall: a form or a choice of buttons with hardly any
text, which says what it asks for. Words only raise a suspicion of a challenge;
`crawl/notice_check.py` goes by what the host does.
"""

import re

from selectolax.lexbor import LexborHTMLParser

from topic_crawler.extraction.head import Head
from topic_crawler.extraction.language.characters import simplify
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
LONGEST_NOTICE = 400  # bytes: a notice is short, whereas an article on the subject is not
FEW_LINKS = 10

_CHALLENGE = re.compile(
    r"请.{0,6}(?:输入|完成).{0,6}验证|安全验证|人机验证|滑动验证|访问.{0,4}(?:频繁|异常)"
    r"|(?:enter|solve|complete) the captcha|^captcha\W*$"
    r"|(?:verify|prove|confirm) (?:that )?you.{0,4} "
    r"(?:a )?human|are you (?:a )?(?:human|robot)|unusual traffic|checking your browser"
    r"|(?:请求|操作|刷新).{0,4}(?:频繁|过快|太快|过多)"
    r"|too (?:many|frequent) requests|rate limit (?:exceeded|reached)"
    r"|(?:being|been) (?:rate.limited|(?:temporarily )?(?:blocked|banned))"
    r"|(?:ip|访问).{0,8}被(?:封|限制|禁止)"
    r"|(?:you.{0,4}|are) not a (?:ro)?bot|proof.of.work|(?:^|>)just a moment",
    re.I | re.M,
)
_ASKS_FOR_SCRIPT = re.compile(r"(?:enable|requires?|启用|开启|支持).{0,12}javascript", re.I)
_PLACEHOLDER = re.compile(r"(?:loading|please wait|正在加载|加载中|请稍[候后等]|\W)*", re.I)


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


def mentions_challenge(text: str) -> bool:
    return bool(_CHALLENGE.search(simplify(text)))


def needs_javascript(page: ExtractedPage) -> bool:
    """A challenge does too, but no browser is to be started for one."""
    is_bare = len(page.text[: LONGEST_NOTICE + 1].encode()) <= LONGEST_NOTICE
    if not (page.scripted and is_bare and len(page.links) < FEW_LINKS):
        return False
    is_empty_shell = _PLACEHOLDER.fullmatch(page.text) or _ASKS_FOR_SCRIPT.search(page.text)
    return bool(is_empty_shell) and not mentions_challenge(f"{page.title}\n{page.text}")
