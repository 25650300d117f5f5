import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topic_crawler.extraction.decoding import decode

SIMPLIFIED = "朱镕基说，我国的太阳能发电事业发展迅速，𠮷祥如意。"
TRADITIONAL = "這裏嘅太陽能發電事業發展得很快，我們都很高興。"


@pytest.mark.parametrize(
    ("text", "encoding", "label", "meta"),
    [
        (SIMPLIFIED, "gb18030", "gb2312", ""),
        (SIMPLIFIED, "gb18030", "utf-8", "gbk"),
        (SIMPLIFIED, "gb18030", "iso-8859-1", "gb2312"),
        (SIMPLIFIED, "gb18030", "", ""),
        (SIMPLIFIED, "utf-8-sig", "gbk", ""),
        (SIMPLIFIED, "utf-8", "gbk", "gbk"),
        (SIMPLIFIED, "utf-16", "", ""),
        (TRADITIONAL, "big5hkscs", "big5", ""),
        (TRADITIONAL, "big5hkscs", "", ""),
        (TRADITIONAL, "big5hkscs", "gbk", ""),
        (TRADITIONAL, "gb18030", "gbk", ""),
        ("A café’s naïve façade", "cp1252", "", ""),
        ("A café’s naïve façade", "cp1252", "utf-8", "nonsense"),
        ("太陽光発電はとても便利です", "cp932", "shift_jis", ""),
    ],
)
def test_text_survives_wrong_and_missing_labels(text, encoding, label, meta):
    html = f"<meta charset='{meta}'><p>{text}</p>"
    assert decode(html.encode(encoding), f"text/html; charset={label}")[0] == html


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_page_cut_in_mid_character_loses_only_that_character(encoding):
    assert decode(SIMPLIFIED.encode(encoding)[:-1])[0] == SIMPLIFIED[:-1]


def test_stray_byte_does_not_change_the_encoding():
    assert decode(SIMPLIFIED.encode() + b"\xff<p>")[0] == SIMPLIFIED + "\ufffd<p>"


@given(
    st.binary(),
    st.text() | st.sampled_from(["charset=gbk", "charset=utf-16", "charset=iso-2022-jp"]),
)
def test_any_bytes_decode(body, content_type):
    text, encoding = decode(body, content_type)
    assert len(text) <= len(body)
    assert codecs.lookup(encoding)


@given(
    st.text(
        st.characters(
            min_codepoint=32, exclude_categories=["Cs"], exclude_characters="\ufeff\ufffd"
        )
    )
)
def test_utf8_is_read_right_whatever_the_label(text):
    assert decode(text.encode(), "text/html; charset=gbk")[0] == text
