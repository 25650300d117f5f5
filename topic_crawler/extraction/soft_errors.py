"""Signs in one response that it may be no page: a challenge, or an empty application shell.

Words only raise a suspicion of a challenge. `worker/notices.py` goes by what the host does.
"""

import re

from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.language.characters import simplify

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


def mentions_challenge(text: str) -> bool:
    return bool(_CHALLENGE.search(simplify(text)))


def needs_javascript(page: ExtractedPage) -> bool:
    """A challenge does too, but no browser is to be started for one."""
    is_bare = len(page.text[: LONGEST_NOTICE + 1].encode()) <= LONGEST_NOTICE
    if not (page.scripted and is_bare and len(page.links) < FEW_LINKS):
        return False
    is_hollow = _PLACEHOLDER.fullmatch(page.text) or _ASKS_FOR_SCRIPT.search(page.text)
    return bool(is_hollow) and not mentions_challenge(f"{page.title}\n{page.text}")
