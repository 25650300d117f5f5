"""What `extract` makes of awkward pages: text, title, date, kind and links."""

import json

import pytest

from topic_crawler import CrawlError, extract
from topic_crawler.extraction.media import parse
from topic_crawler.reasons import FetchError

URL = "http://a.test/dir/page"
MENU = (
    "<nav>"
    + "".join(
        f'<a href="/m{n}">{name}</a> ' for n, name in enumerate(["Home", "Shop", "Blog", "Team"])
    )
    + "</nav>"
)
EN = [
    "The tide mill at the head of the creek ground corn for three centuries, and stopped in 1957.",
    "Volunteers dug the silt out of its pond, and a millwright cut new oak teeth for the pit wheel.",
    "It now turns twice a day, for about two hours, and the flour is sold in the village shop.",
    "Visitors may climb to the stone floor on Sundays, but the sack hoist is closed for repairs.",
]
ZH = [
    "今年春茶开采比往年提前了一周，山下的茶园已经进入采摘高峰，鲜叶收购价格基本稳定。",
    "合作社新添了两条加工线，当天采下的鲜叶当天就能炒制，成品的香气比去年更好。",
    "农技人员提醒，近期仍可能出现倒春寒，高山茶园要提前做好覆盖和灌水的准备。",
]
HEADLINE = "高山茶园迎来春茶采摘高峰"


def read(body, title="The tide mill", head="", url=URL):
    return extract(f"<html><head><title>{title}</title>{head}</head><body>{body}".encode(), url=url)


def each(pattern, texts):
    return "".join(map(pattern.format, texts))


STORY = f"<h1>The tide mill</h1>{each('<p>{}</p>', EN)}"


@pytest.mark.parametrize(
    "body",
    [
        each('<div class="elementor-widget elementor-widget-container"><p>{}</p></div>', EN),
        f"<div class=top>{each('<p>{}</p>', EN)}</div>",
        f"<div class=info>{each('<p>{}</p>', EN)}</div>",
        f"<div class=content style='visibility: hidden'>{each('<p>{}</p>', EN)}</div>",
        f"<div class=lead><p>{EN[0]}</p></div><div class=body>{each('<p>{}</p>', EN[1:])}</div>",
        f"<ul>{each('<li><a href=/x>Mill notes</a> {}', EN)}</ul>",
        f"<p>{EN[0]}</p><div class=sidebar><p>{EN[1]}</p></div><p>{EN[2]}</p><p>{EN[3]}</p>",
        f"<noscript><iframe src=/count /></noscript><script src=a.js />{each('<p>{}</p>', EN)}",
        f"<svg>{'<path d=M0 />' * 12_000}</svg>{each('<p>{}</p>', EN)}",
    ],
    ids="builder top info hidden lead notes side-note self-closed shapes".split(),
)
def test_content_is_kept_whatever_holds_it(body):
    page = read(f"{MENU}<main><h1>The tide mill</h1>{body}</main><footer>© Mill Trust</footer>")
    assert all(line in page.text for line in EN) and "Shop" not in page.text
    assert page.kind == "article"


def test_replies_belong_to_a_thread_but_comments_not_to_an_article():
    replies = [f"I agree, and in 19{n}0 my uncle said that {line}" for n, line in enumerate(EN)]
    body = f"{MENU}<div class=post>{STORY}</div><div id=comments>{each('<div class=comment><p>{}</div>', replies)}</div>"
    declared = '<script type="application/ld+json">{"@type": "DiscussionForumPosting"}</script>'
    assert all(reply in read(body, head=declared).text for reply in replies)
    assert read(body).text == "\n".join(EN)


def test_article_that_is_only_in_the_structured_data_is_the_text():
    data = json.dumps({"@type": "Article", "articleBody": "\n".join(EN)})
    page = read("<div id=app></div>", head=f'<script type="application/ld+json">{data}</script>')
    assert page.text == "\n".join(EN)


CONSENT = "<p>We and {} partners use cookies to store and access data on your device, and to show ads.</p>"


@pytest.mark.parametrize(
    "extra",
    [
        f"<div class=cookie-consent>{each(CONSENT, range(9))}<button>Agree</button></div>",
        f"<div role=dialog class=cmp>{each(CONSENT, range(9))}<button>Agree</button></div>",
        f"<div><p>{'Disclaimer: nothing here is advice, and we accept no liability for it. ' * 7}</div>",
        "<div class=box><p>Subscribe to our newsletter, and get every new story by email.</p></div>",
    ],
    ids="cookies dialog disclaimer offer".split(),
)
def test_notices_are_left_out_even_where_they_are_longer(extra):
    assert read(f"{MENU}<article>{STORY}</article>{extra}").text == "\n".join(EN)


def test_a_long_dialog_is_left_out_but_not_a_wrapper_that_is_named_after_it():
    terms = "".join(f"<p>Term {n}: {EN[n % 2]} We and our partners agree.</p>" for n in range(9))
    article = f"<h1>The tide mill</h1>{STORY}"
    markup = f"<div class=has-consent-bar>{article}</div><div role=dialog>{terms}</div>"
    assert read(markup).text == "\n".join(EN)


def test_what_no_reader_sees_is_left_out():
    page = read(
        f"<article><h1>The tide mill</h1><p>{EN[0]}<span style='display:none'>x7 stolen</span></p>"
        "<h2>The wheel<a href='#wheel'>¶</a></h2><p>A mill&shy;wright from <ruby>京都<rp>(</rp>"
        f"<rt>きょうと</rt><rp>)</rp></ruby> came. {EN[1]}<font style='font-size:0px'>junk</font></p>"
    )
    assert page.text == f"{EN[0]}\nThe wheel\nA millwright from 京都 came. {EN[1]}"


@pytest.mark.parametrize(
    "declared", ["茶业信息网", f"{HEADLINE}_产区动态_茶业信息网", f"茶业信息网-{HEADLINE}"]
)
@pytest.mark.parametrize("heading", ["<h1>{}</h1>", "<div class=tit>{}</div>"])
def test_title_is_the_headline_alone(declared, heading):
    body = f"<div class=logo>茶业信息网</div><div>{heading.format(HEADLINE)}{each('<p>{}</p>', ZH)}</div>"
    assert read(body, declared).title == HEADLINE


@pytest.mark.parametrize(
    ("above", "dateline", "below", "url", "expected"),
    [
        ("今天是2026年3月2日 星期一", "发布时间：2021-04-06", "", URL, "2021-04-06"),
        ("今天是2026年3月2日 星期一", "", "", URL, None),
        ("", "", "本公司成立于1998年5月12日", URL, None),
        ("", "", "", "http://a.test/2021/04/06/tea/", "2021-04-06"),
        ("", "6. April 2021", "", URL, "2021-04-06"),
    ],
)
def test_date_is_that_of_publication_or_none(above, dateline, below, url, expected):
    main = f"<div><h1>{HEADLINE}</h1><div class=info>{dateline}</div>{each('<p>{}</p>', ZH)}</div>"
    body = f"<div class=head>{above}</div>{MENU}{main}<div class=foot>{below}</div>"
    assert read(body, HEADLINE, url=url).published == expected


def test_list_page_is_a_list_and_has_no_date():
    rows = (
        f"<li><a href=/n/{n}>第{n}批春茶今天在产区正式开秤收购</a><span>2021-04-{n + 10}</span>"
        for n in range(15)
    )
    page = read(f"{MENU}<h2>产区动态</h2><ul>{''.join(rows)}</ul>", "产区动态")
    assert (page.kind, page.published, page.lang) == ("list", None, "zh")


def test_links_in_scripts_and_the_head_are_found_and_harmful_ones_are_not():
    session = "0f3a" * 8
    page = read(
        f"""{STORY}<div onclick="location.href='/clicked'">Open</div>
        <a href="javascript:window.open('/popup')">Map</a><a onclick="open('/p' + n)">Built</a>
        <a href="/t?id=4&sid={session}">Thread</a><a href="/story?sid={session}">Story</a>
        <a href="/user/logout?next=/">Leave</a><a href="/docs/logout.html">On logging out</a>
        <a href="/bait" style="display:none"></a><div hidden><a href="/menu">Folded</a></div>""",
        head="<link rel=next href=/2>",
    )
    paths = [
        "/clicked",
        "/popup",
        "/t?id=4",
        f"/story?sid={session}",
        "/docs/logout.html",
        "/menu",
        "/2",
    ]
    assert page.links == [f"http://a.test{path}" for path in paths]


@pytest.mark.parametrize(
    ("markup", "headers", "target"),
    [
        ("<script>location.replace('/new')</script>", {}, "http://a.test/new"),
        ("<p>Moved.", {"refresh": "0; URL=/new"}, "http://a.test/new"),
        ("<script>if (isPhone()) location.href = '/m'</script>", {}, None),
        (f"<script>location.href = '/m'</script>{STORY}", {}, None),
    ],
)
def test_page_that_only_redirects_leads_on(markup, headers, target):
    assert parse(URL, markup.encode(), headers).forward == target


@pytest.mark.parametrize(
    ("label", "body", "text"),
    [
        ("iso-8859-1", "INSTALAÇÃO E MANUTENÇÃO".encode("latin-1"), "INSTALAÇÃO E MANUTENÇÃO"),
        ("gbk", "价格是十".encode("gbk") + b"\x80" + "左右".encode("gbk"), "价格是十€左右"),
        ("big5", "價格是十".encode("big5") + b"\xa3\xe1" + "左右".encode("big5"), "價格是十€左右"),
    ],
)
def test_legacy_encodings_are_read_as_browsers_read_them(label, body, text):
    assert extract(f"<meta charset={label}><p>".encode() + body + b"</p>").text == text


def test_markup_that_would_blow_up_is_refused():
    bomb = "".join(f"<b id={n}>" for n in range(2000))
    with pytest.raises(FetchError, match="left open"):
        parse(URL, f"<p>{bomb}{'<p>x' * 7000}".encode())


def test_extract_takes_text_and_names_what_it_cannot_read():
    assert extract("Notes\n1. a < b").markdown == "Notes\n\n1\\. a \\< b"
    assert extract(b"").text == ""
    with pytest.raises(CrawlError, match="not a web page"):
        extract(b"\x89PNG\r\n\x1a\n" + bytes(50))
