"""A topic as a sentence: which words name the subject, and which say what to leave out."""

import re

from topic_crawler.extraction.language.characters import fold, is_chinese
from topic_crawler.extraction.language.detection import language
from topic_crawler.extraction.language.stems import spelling, stem
from topic_crawler.extraction.language.vocabulary import vocabulary
from topic_crawler.extraction.language.words import Segmenter

# A clause that says what is not wanted runs to the end of its sentence.
_NOT_WANTED = re.compile(
    r"(?:\bbut (?:not|no|nothing) (?!only|just)|(?<=[,;.]) *(?:not|no|nothing) (?!only|just)"
    r"|\bexcept\b|\bexcluding\b"
    r"|\b(?:do not|don.t) (?:want|need|include)\b|\bnot interested in\b"
    # Within a clause these are mostly part of the subject, as in 故障排除 and 不含糖.
    r"|(?:(?<=[\s，。；、！？,;.（(])|但是?|而|并且?|我|也|请)"
    r"(?:不要|不想要?|不需要|不包[括含]|不含|排除)"
    r"|\baber (?:nicht|keine?)\b|\baußer\b|\bmais pas\b|\bsauf\b|\bpero no\b|\bexcepto\b"
    r"|\bmas não\b|\bexceto\b|\bно не\b|\bкроме\b)([^.;!?。；！？\n]*)",
    re.I,
)
# What people say of the request and of pages as such, whatever their subject
_REQUEST_WORDS = {
    "en": "want need like find get give show collect gather looking interested please everything "
    "anything related relating concerning regarding including cover",
    "zh": "我想 想 想要 需要 希望 请 帮 帮我 找 查找 寻找 "
    "收集 搜集 抓取 方面 相关 有关 包括 各种 全部",
    "de": "möchte will suche finde alles seiten artikel dokumente informationen thema",
    "fr": "veux voudrais cherche pages articles documents informations sujet concernant",
    "es": "quiero busco páginas artículos documentos información tema acerca",
    "pt": "quero procuro páginas artigos documentos informações tema",
    "ru": "хочу нужны найти страницы статьи документы материалы информация теме",
    "ja": "ページ 記事 文書 情報 関連 関",
    "ko": "페이지 기사 문서 정보 자료 관련 관한 대한 찾고 싶습니다",
}


# The same, unless one leads into a word of the subject, as in "materials science" or 信息安全
_PAGE_WORDS = (
    "page article document documentation post site website web content information material "
    "topic subject 页面 网页 网站 文章 文档 资料 内容 信息 主题"
)
# What follows such a pronoun is a side of the subject, as in "bees and their behaviour".
_ASPECT = re.compile(
    r"(?:\b(?:their|its|they|ihre[mnrs]?|leurs?|sus|seus|suas|их)\b|及其|它们)([^,.;，。；]*)", re.I
)
_INITIALS = re.compile(r"(?:\b[A-Z]\. ?){2,}|\b[A-Z]-")  # no such letter is a subject by itself
_PHRASAL_VERB = re.compile(r"\b([a-z]+) (up|out|off|down)\b", re.I)


def _joined(verb: re.Match[str]) -> str:
    """ "Back up" means "backup", and not "back"."""
    noun = (verb[1] + verb[2]).lower()
    return noun if vocabulary().listed(noun) else verb[0]


def split_sentence(about: str) -> tuple[str, str]:
    """What is wanted, and what is not.

    >>> split_sentence("Pythons, but not the programming language")
    ('Pythons,', 'the programming language')
    """
    return _NOT_WANTED.sub(" ", about).strip(), " ".join(_NOT_WANTED.findall(about)).strip()


def _halves(word: str) -> list[str]:
    """jieba takes 体育新闻 for one word, which few pages on sport would have."""
    halves = [word[:2], word[2:]]
    is_compound = len(word) == 4 and is_chinese(word) and all(map(vocabulary().listed, halves))
    return halves if is_compound else [word]


def subject_words(sentence: str, segmenter: Segmenter) -> list[str]:
    """The words that tell of the subject, each once."""
    if not sentence.strip():
        return []
    lang = language(sentence, short=True)
    of_request = " ".join(_REQUEST_WORDS.get(code, "") for code in ("en", lang))
    ignored = set(map(stem, segmenter.words(of_request, lang)))
    of_pages = set(map(stem, segmenter.words(_PAGE_WORDS, lang)))
    sentence = _INITIALS.sub(" ", _PHRASAL_VERB.sub(_joined, sentence))
    parts = [part for word in segmenter.words(sentence, lang) for part in _halves(word)]
    spelt, subject = list(map(spelling, parts)), {}
    for place, (key, word) in enumerate(zip(map(stem, parts), spelt, strict=True)):
        following = parts[place + 1 : place + 2]
        leads_in = any(
            stem(after) not in ignored | of_pages
            and re.search(f"{re.escape(word)} ?{re.escape(spelling(after))}", fold(sentence))
            for after in following
        )
        if key not in ignored and (key not in of_pages or leads_in):
            subject[key] = word
    return list(subject.values()) or list(dict.fromkeys(spelt))


def without_aspects(sentence: str) -> str:
    """What names the subject itself.

    >>> without_aspects("Bees and their behaviour, and honey")
    'Bees and , and honey'
    """
    return _ASPECT.sub("", sentence)
