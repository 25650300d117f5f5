"""Dates and times in a workbook, as their cells' formats show them. anydoc writes all as ISO."""

import calendar
import re
from datetime import datetime, timedelta

# Excel's own formats, but for 14 and 22, which follow the reader's system. From 27 on they are
# those of its Chinese edition.
BUILT_IN = {
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss.0",
    31: "yyyy年m月d日",
    32: "h时mm分",
    33: "h时mm分ss秒",
    **dict.fromkeys((27, 36, 50, 52, 57), "yyyy年m月"),
    **dict.fromkeys((28, 29, 51, 53, 54, 58), "m月d日"),
    30: "m-d-yy",
    **dict.fromkeys((34, 55), "上午/下午h时mm分"),
    **dict.fromkeys((35, 56), "上午/下午h时mm分ss秒"),
}
_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|am/pm|a/p|上午/下午|y+|m+|d+|h+|s+(?:\.0+)?|a{3,4}|.', re.I | re.S
)
_FIELD = re.compile(r"[ymdhs]|\[(?:h+|m+|s+)\]", re.I)
_HALVES = ("am/pm", "a/p", "上午/下午")
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_DAY = 86400
_LEAP_DAY_1900 = 60  # which Excel counts, though there was none


def _tokens(code: str) -> list[str]:
    """Of its first section, which is for positive numbers."""
    tokens: list[str] = _TOKEN.findall(code)
    return tokens[: tokens.index(";")] if ";" in tokens else tokens


def is_date_format(code: str) -> bool:
    """But for one that stands for the system's own, or has a calendar or numerals of its own."""
    tokens = [token.lower() for token in _tokens(code)]
    is_foreign = re.search(r"\[\$-(?:f[48]00|x-sys)|\[dbnum", code, re.I)
    is_number = not {"0", "#", "e", "g", "b"}.isdisjoint(tokens)
    return any(map(_FIELD.match, tokens)) and not is_foreign and not is_number


def shown(serial: float, code: str, is_from_1904: bool) -> str:
    """A cell's number of days in a date format.

    >>> shown(45352.5625, 'yyyy"年"m"月" h:mm', False), shown(0.000966, "mm:ss.00", False)
    ('2024年3月 13:30', '01:23.46')
    """
    tokens = _tokens(code)
    decimals = max(
        (len(token.partition(".")[2]) for token in tokens if token[0] in "sS"), default=0
    )
    seconds = round(serial * _DAY, decimals)
    epoch = (
        datetime(1904, 1, 1) if is_from_1904 else datetime(1899, 12, 30 + (serial < _LEAP_DAY_1900))
    )
    moment = epoch + timedelta(seconds=seconds)
    fields = [token.lower().lstrip("[")[0] if _FIELD.match(token) else "" for token in tokens]
    has_halves = any(token.lower() in _HALVES for token in tokens)
    parts = []
    for place, token in enumerate(tokens):
        before, after = "".join(fields[:place])[-1:], "".join(fields[place + 1 :])[:1]
        is_minutes = before == "h" or after == "s"
        parts.append(_part(token, moment, seconds, is_minutes, has_halves))
    return "".join(parts)


def _part(token: str, moment: datetime, seconds: float, is_minutes: bool, has_halves: bool) -> str:
    name, size = token.lower(), len(token)
    if name in _HALVES:
        return token.split("/")[moment.hour >= 12]
    match name[0]:
        case "[":
            unit = _SECONDS[name[1]] if _FIELD.match(name) else 0
            return f"{int(seconds // unit):0{size - 2}}" if unit else ""
        case "y":
            return f"{moment:%Y}" if size > 2 else f"{moment:%y}"
        case "m" if size > 2:
            return calendar.month_name[moment.month][: {3: 3, 5: 1}.get(size)]
        case "m":
            return f"{moment.minute if is_minutes else moment.month:0{size}}"
        case "d" if size > 2:
            return calendar.day_name[moment.weekday()][: 3 if size == 3 else None]
        case "d":
            return f"{moment.day:0{size}}"
        case "a" if size > 2:
            return "星期" * (size > 3) + "一二三四五六日"[moment.weekday()]
        case "h":
            return f"{(moment.hour % 12 or 12) if has_halves else moment.hour:0{min(size, 2)}}"
        case "s":
            whole, point, decimals = name.partition(".")
            return f"{moment.second:0{len(whole)}}{point}{f'{moment:%f}'[: len(decimals)]}"
        case "_" | "*":
            return " " * (token[0] == "_")
    return token.strip('"') if token[0] == '"' else token[-1]
