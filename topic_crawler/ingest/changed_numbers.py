"""Two versions of a line that differ only in numbers: a clock, perhaps a counter, or an edit."""

import re
import unicodedata
from itertools import takewhile

LONGEST_LINE = 200  # characters; in a longer one, every number is the author's
_DAY = 86400
_SECONDS = {
    name: seconds
    for names, seconds in {
        "second sec 秒": 1,
        "minute min 分钟 分鐘": 60,
        "hour 小时 小時": 3600,
        "day 天": _DAY,
        "week 周 週": 7 * _DAY,
        "month 个月 個月": 30 * _DAY,
        "year 年": 365 * _DAY,
    }.items()
    for name in names.split()
}
_VALUE = re.compile(
    rf"(?P<age>(?P<count>\d{{1,9}}|\ban?) ?(?P<unit>{'|'.join(_SECONDS)})(?:s? ago|前)"
    r"|(?P<now>just now|刚刚)|yesterday|昨天)"
    r"|(?P<clock>(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d(?:\.\d+)?)?)"
    r"|(?P<number>(?P<digits>\d(?:[\d,.]*\d)?)(?P<scale>[km](?![a-z])|[千万萬])?)",
    re.I,
)
_SCALES = {"k": 1e3, "千": 1e3, "万": 1e4, "萬": 1e4, "m": 1e6}
_THOUSANDS = re.compile(r"[,.](?=\d{3}(?!\d))")
_CENTS = re.compile(r"[,.]\d\d$")
_PLURAL = re.compile(r"(?<=[a-z])s\b")
_LABEL = 4  # letters
_CLOCK_TOLERANCE = 120  # seconds

# For each number that has risen: the label beside it, and its two values as written
Rises = dict[str, tuple[str, str]]


def without_numbers(line: str) -> str:
    """What stays of a line when its numbers change."""
    return _PLURAL.sub("", _VALUE.sub("\0", line))


def _label(value: re.Match[str]) -> str:
    """The letters that follow a number, as in "12 views", or else those before it."""
    line = value.string
    if following := "".join(takewhile(str.isalpha, line[value.end() :].lstrip())):
        return _PLURAL.sub("", following.lower())[:_LABEL]
    return "".join(filter(str.isalpha, line[: value.start()])).lower()[-_LABEL:] + ":"


def labels(text: str) -> set[str]:
    """Those of all the numbers in a text's short lines."""
    lines = (line for line in text.split("\n") if len(line) <= LONGEST_LINE)
    return {_label(value) for line in lines for value in _VALUE.finditer(line)}


def _age(value: re.Match[str]) -> tuple[int, int]:
    """In seconds, with the size of its unit."""
    if not value["unit"]:
        return (0, 60) if value["now"] else (_DAY, _DAY)
    unit = _SECONDS[value["unit"].lower()]
    return unit * (int(value["count"]) if value["count"].isdecimal() else 1), unit


def _tells_the_time(old: re.Match[str], new: re.Match[str], elapsed: float) -> bool:
    """Whether it has moved on by just the time between the two visits."""
    if old["age"] and new["age"]:
        (was, old_unit), (now, new_unit) = _age(old), _age(new)
        return was <= now and abs(now - was - elapsed) <= old_unit + new_unit
    if old["clock"] and new["clock"]:
        was, now = (3600 * int(time["hour"]) + 60 * int(time["minute"]) for time in (old, new))
        error = (now - was - elapsed) % _DAY
        return min(error, _DAY - error) <= _CLOCK_TOLERANCE
    return False


def _amount(value: re.Match[str]) -> float | None:
    """None for money, and for what is no one number."""
    line = value.string
    beside = line[: value.start()].rstrip()[-1:] + line[value.end() :].lstrip()[:1]
    is_money = any(unicodedata.category(sign) == "Sc" or sign in "元円" for sign in beside)
    if is_money or (_CENTS.search(value["digits"]) and not value["scale"]):
        return None
    try:
        digits = float(_THOUSANDS.sub("", value["digits"]).replace(",", "."))
    except ValueError:
        return None
    return digits * _SCALES.get((value["scale"] or "").lower(), 1)


def _has_risen(old: re.Match[str], new: re.Match[str]) -> bool:
    if old["number"] and new["number"]:
        was, now = _amount(old), _amount(new)
        return was is not None and now is not None and was < now
    if old["age"] and new["age"]:
        return _age(old) < _age(new)
    return bool(old["clock"] and new["clock"])


def rises(before: str, after: str, elapsed: float) -> Rises | None:
    """For lines that differ only in numbers. Empty if time has just passed; None for an edit."""
    found = {}
    for old, new in zip(_VALUE.finditer(before), _VALUE.finditer(after), strict=True):
        if old[0] == new[0] or _tells_the_time(old, new, elapsed):
            continue
        if not _has_risen(old, new):
            return None
        found[_label(new)] = old[0], new[0]
    return found
