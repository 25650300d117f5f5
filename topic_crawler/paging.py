"""Paging: which anchors turn a page, and where a URL or a title has its page number.

Lists, articles and threads share these rules. An anchor alone is weak evidence, so those who ask
also compare the two pages' URLs.
"""

import re

from topic_crawler import urls

MAX_ARTICLE_PAGES = 50
_LONGEST_PAGER_ANCHOR = 14  # characters
_NUMBER = r"(?:page|第)?\s?\d{1,3}\s?[页頁]?"
_NEXT = (
    r"next(?: page)?|下一?[页頁]|次へ|次のページ|다음|weiter|nächste(?: seite)?|suivante?|siguiente"
    r"|próxim[ao]|далее|следующая"
)
_BACK_OR_END = r"(?:prev(?:ious)?|first|last)(?: page)?|上一?[页頁]|zurück"
_MORE_ENTRIES = r"[>›»→]+|(?:next|older|previous) \w+|older|more|更多"
_IN_A_PAGER = re.compile(rf"\W*(?:{_NUMBER}|\d{{4,5}}|{_NEXT}|{_BACK_OR_END})?\W*", re.I)
_ONWARD = re.compile(rf"\W*(?:{_NUMBER}|{_NEXT}|{_MORE_ENTRIES})\W*", re.I)
_OFTEN_ELSEWHERE = re.compile(r"more|更多|\d", re.I)

_PARAMETER = r"paged?|p|pn|pg|page_?n(?:o|um)"
_OF_A_LIST = re.compile(
    rf"/page/\d+|(?<=[?&])(?:{_PARAMETER}|start|offset)=\d+&?"
    r"|(?<=[a-z])[_-]?\d{1,3}(?=\.\w{2,5}$)",
    re.I,
)
_OF_AN_ARTICLE = re.compile(
    rf"[?&](?:{_PARAMETER})=(\d\d?)(?=&|$)"
    r"|(?:/page/|[_/-](?:p|page)?)(\d\d?)(?=(?:\.\w{2,5}|/)?$)",
    re.I,
)
NUMBER_IN_TITLE = re.compile(
    r"[(（\[]\s*(\d\d?)(?:/\d+)?\s*[)）\]]|第\s*(\d+)\s*[页頁]"
    r"|page (\d+)(?: of \d+)?|(\d+)/\d+\W*$",
    re.I,
)


def is_pager_anchor(anchor: str) -> bool:
    """Whether it may lead to another page of the same text. It may be a symbol, or a picture.

    >>> is_pager_anchor("Suivant »"), is_pager_anchor("第 2 页"), is_pager_anchor("Next topic")
    (True, True, False)
    """
    return len(anchor) <= _LONGEST_PAGER_ANCHOR and bool(_IN_A_PAGER.fullmatch(anchor))


def leads_onward(anchor: str) -> bool:
    """Whether it may lead to more of a list's entries.

    >>> leads_onward("« Older posts"), leads_onward("Page 2"), leads_onward("2019")
    (True, True, False)
    """
    return bool(_ONWARD.fullmatch(anchor))


def stays_in_list(anchor: str, target: str, list_url: str) -> bool:
    """For an anchor that leads onward. "More" and numbers count only if the URLs agree."""
    return not _OFTEN_ELSEWHERE.search(anchor) or list_key(target) == list_key(list_url)


def list_key(url: str) -> str:
    """What the pages of one list have in common.

    >>> list_key("http://a.test/tag/sun/page/2/"), list_key("http://a.test/x/index_3.html")
    ('a.test/tag/sun', 'a.test/x')
    """
    return urls.INDEX_FILE.sub("", _OF_A_LIST.sub("", urls.key(url))).rstrip("/?&")


def is_home_list(url: str) -> bool:
    """For a list: whether it is the home page or a later page of it, and so names no section."""
    return urls.is_home(f"http://{list_key(url)}")


def article_key(url: str) -> tuple[str, int]:
    """What the pages of one article have in common, and this one's number, or else 0.

    >>> article_key("http://a.test/2020/story_2.html"), article_key("http://a.test/?p=425")
    (('a.test/2020/story.html', 2), ('a.test/?p=425', 0))
    """
    key = urls.key(url)
    found = _OF_AN_ARTICLE.search(key)
    if not found or (place := int(found[1] or found[2])) > MAX_ARTICLE_PAGES:
        return key.rstrip("/"), 0
    stem = key[: found.start()] + key[found.end() :]
    return (stem if "?" in stem else stem.replace("&", "?", 1)).rstrip("/"), place
