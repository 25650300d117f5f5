"""Responses that say 200 but are no page: error notices, captchas and empty application shells."""

import re

from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.language.characters import simplify
from topic_crawler.reasons import Reason

_NOTICE = 400  # bytes: a notice is short, whereas an article on the subject is not
_MISSING = re.compile(
    r"(?:页面|网页|文章|内容|文件|链接|地址|资源).{0,8}(?:不存在|未找到|没有?找到|找不到|已?被?删除|走丢)"
    r"|(?:找不到|未找到|无法找到|没有找到).{0,10}(?:页面|网页|该页|文章)"
    r"|(?:page|file|article|url|content)\b.{0,40}\b(?:not (?:be )?found|(?:not|n.t) exist"
    r"|no longer (?:exists|available))"
    r"|(?:can.?t|cannot|could ?n.?t|not) find (?:that|the|this) page"
    r"|^\W*(?:error\W*)?404\b(?:\W*not found|\W*error|\W*$)|^not found\W*$",
    re.I | re.M,
)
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
# Each of these says that the site is down. A word that only names the subject would not.
_MAINTENANCE = re.compile(
    r"(?:down for|under(?:going)?|scheduled|planned|closed for) (?:\w+ )?maintenance"
    r"|maintenance mode"
    r"|^\W*(?:site )?maintenance\W*$|temporarily (?:unavailable|offline|down)|service unavailable"
    r"|(?:we.{1,4}ll|will) be (?:right )?back|bad gateway|gateway time.?out|internal server error"
    r"|error establishing a database"
    r"|(?:系统|网站|站点|服务器?).{0,6}(?:维护中|维护通知|维护公告|升级中|繁忙|暂不可用)|正在(?:进行)?.{0,4}维护"
    r"|(?:wegen|aufgrund|zurzeit|derzeit|momentan)\b.{0,30}wartungsarbeiten"
    r"|\b(?:site|sitio|page|p[aá]gina|web|servidor|serveur|estamos)\b.{0,25}"
    r"\b(?:en|em|por) (?:maintenance|mantenimiento|manutenção)"
    r"|(?:ведутся|проводятся|идут) технические работы"
    r"|(?:現在|ただいま|只今|サイト).{0,10}メンテナンス中|(?:시스템|서비스|사이트|서버) ?점검 중",
    re.I | re.M,
)
_ASKS_FOR_SCRIPT = re.compile(r"(?:enable|requires?|启用|开启|支持).{0,12}javascript", re.I)
_CHALLENGE_TITLE = re.compile(
    r"(?:just a moment|making sure you.{1,3}re not a bot"
    r"|checking your browser|too many requests)\W*$",
    re.I,
)
_PLACEHOLDER = re.compile(r"(?:loading|please wait|正在加载|加载中|请稍[候后等]|\W)*", re.I)


def mentions_challenge(text: str) -> bool:
    return bool(_CHALLENGE.search(text))


def soft_error(page: ExtractedPage) -> Reason | None:
    """Why this is not a page of its own, or None if it is one."""
    if len(page.text) < 5 * _NOTICE and len(page.links) < 10 and _CHALLENGE_TITLE.match(page.title):
        return Reason.CHALLENGE
    if len(page.text) > _NOTICE or len(page.text.encode()) > _NOTICE:
        return None
    wording = simplify(f"{page.title}\n{page.text}")
    if mentions_challenge(wording) and len(page.links) < 10:
        return Reason.CHALLENGE
    if _MAINTENANCE.search(wording) and not page.published:
        return Reason.MAINTENANCE
    if _MISSING.search(wording) and len(_MISSING.sub("", wording).encode()) < _NOTICE / 2:
        return Reason.SOFT_404
    hollow = _PLACEHOLDER.fullmatch(page.text) or _ASKS_FOR_SCRIPT.search(page.text)
    if page.scripted and hollow and len(page.links) < 10:
        return Reason.NEEDS_JAVASCRIPT
    return None
