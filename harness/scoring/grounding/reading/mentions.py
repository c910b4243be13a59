"""Finds the checkable values in a text: numbers, dates, times, weekdays and identifiers."""

import re
from dataclasses import dataclass
from typing import Any

from harness.scoring.grounding import lexicon
from harness.scoring.grounding.reading import numerals
from harness.scoring.grounding.units import DIMENSIONS
from harness.scoring.grounding.units import NAMES as UNIT_NAMES
from harness.text import lazy

MONTHS = lexicon.listed("months")
WEEKDAYS = lexicon.listed("weekdays")


@dataclass(slots=True)
class Mention:
    """`value` is a number, (year or None, month, day or None), the minutes that a time may mean, a weekday or an id.

    `step` is the precision shown: 0.1 for "22.5" and 1000 for "2.3万".
    """

    kind: str
    start: int
    end: int
    value: Any
    unit: str | None = None
    step: float = 1.0
    spelled: bool = False
    ordinal: bool = False


# One character for one, so that spans hold. The Chinese comma stays, since it never separates thousands.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if code != 0xFF0C} | str.maketrans(
    "−–‑’\u00a0\u202f\u3000￥º", "---'   ¥°"
)
_ZH = f"[{numerals.CHINESE}]"
_ZH_OR_DIGITS = rf"(?:\d{{1,2}}|{_ZH}{{1,3}})"
_MONTH = "(?:" + "|".join(f"{m[:3].title()}(?:{m[3:]})?" for m in MONTHS) + r"|Sept)\b\.?"
_NUMBER_WORD = "(?:" + "|".join(sorted(numerals.WORDS, key=len, reverse=True)) + r")\b"
_SCALE_WORD = "(?:" + "|".join(numerals.SCALES) + r")\b"
_HALF_DAY = r" ?(?P<{}>[AaPp])\.?[Mm]\b"

_ADDRESS = r"(?P<address>(?:https?://|www\.)[!#-&*-;=?-Z^-z~]*[\w/]|(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)"
# As in 138****5678. What it hides cannot be looked up.
_MASKED = r"(?<![\w.+-])(?P<masked>[\w.+-]{1,64}(?:•{3,}|(?<=\d)[xX]{4,}(?=\d))[\w.@-]*)"
_NUMERIC_DATE = (
    r"(?<![\w.])(?:(?P<iso>(?P<y>\d{4})(?P<sep>[-/.])(?P<m>\d\d?)(?P=sep)(?P<d>\d\d?))(?!\d)"
    r"|(?P<year_month>(?:19|20)\d\d-(?:0[1-9]|1[0-2]))(?![\w-])"
    r"|(?P<slashed>\d\d?(?P<sep2>[/.])\d\d?(?P=sep2)\d{4})\b)"
)
_ENGLISH_DATE = (
    rf"\b(?P<named>{_MONTH} (?:the )?\d\d?(?:st|nd|rd|th)?\b(?![:.]\d)(?:,? \d{{4}}\b)?"
    rf"|\d\d?(?:st|nd|rd|th)? (?:of )?{_MONTH}(?:,? \d{{4}}\b)?"
    rf"|{_MONTH},? (?:of )?\d{{4}}\b|\d{{4}}, {_MONTH}(?: \d\d?\b)?)"
    r"|\b(?P<weekday>(?:[Mm]on|[Tt]ues|[Ww]ednes|[Tt]hurs|[Ff]ri|[Ss]atur|[Ss]un)days?|Mon|Tues?|Wed|Thu|Thurs|Fri)\b"
)
_CHINESE_DATE = (
    rf"(?P<zh_date>(?:(?P<zy>\d{{4}}"
    rf"|{_ZH}{{4}}) ?年 ?)?(?P<zm>{_ZH_OR_DIGITS}) ?月(?: ?(?P<zd>{_ZH_OR_DIGITS}) ?(?:[日号]|(?=[到至~-]\d)))?)"
    r"|(?P<zh_weekday>(?:周|星期|礼拜)[一二三四五六日天])"
    r"|(?P<zh_time>(?P<period>凌晨|清晨|早上|早晨|上午|中午|下午|傍晚|晚上|夜里"
    rf"|今晚|明早|早|晚)? ?(?<![\d.])(?P<zh>{_ZH_OR_DIGITS})"
    r"(?::(?P<zmin>\d\d)(?::\d\d)?(?!\d)| ?[点时](?:(?P<half>半|一刻|三刻)"
    rf"|(?: (?=\d\d|\d ?分))?(?P<zmin2>\d\d?|零{_ZH}|{_ZH}?十{_ZH}?)(?: ?分)?|整|钟|(?!{_ZH}))))"
)
_TIME = (
    r"(?:(?<=\dT)|(?<![\w.:]))(?P<clock>(?P<h>\d\d?)(?::(?P<min>[0-5]\d|(?<=\d\d:)0|0(?= ?[-a-z]))"
    r"(?::\d\d(?:\.\d+)?)?(?!\d)"
    rf"(?:Z|(?<=:\d\d:\d\d)[+-]\d\d:\d\d)?(?:{_HALF_DAY.format('half_day')})?"
    rf"|{_HALF_DAY.format('half_day2')}| o'clock))"
)
_IDENTIFIER = (
    r"\b(?P<id>(?=[A-Za-z])(?:[A-Za-z]+[_-]){0,4}[A-Za-z]*(?<=[A-Za-z_-])\d[A-Za-z\d]*(?:[_-][A-Z\d]+\b|_\w+"
    r"|\.\d+)*|\d+(?![xh]\d)[A-Za-z]{1,4}\d[A-Za-z\d]*|(?:1-)?\d{3,4}(?:-\d{3,8}){2,}|\d+(?:\.\d+){2,})"
)
# A comma stands for the point only beside a currency that is written so, or in a number that is the whole text.
_CENTS = r"(?:\d{1,3}(?:\.\d{3})+|\d+),\d\d(?![\d,])"
_DECIMAL_COMMA = (
    rf"(?:(?<=€)|(?<=€ )|(?<=EUR )|(?<=R\$)|(?<=R\$ )){_CENTS}|{_CENTS}(?= ?(?:€|EUR|zł|kr\b|Kč|₽|₺))|\A{_CENTS}\Z"
)
_NUMBER = rf"(?P<number>{_DECIMAL_COMMA}|" + r"\d{1,3}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3})(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)"
_SPELLED = (
    r"\b(?P<hours>(?:an|one) hour and a half|half an hour)\b"
    rf"|\b(?P<words>(?i:{_NUMBER_WORD})(?:[ -](?:{_NUMBER_WORD}|{_SCALE_WORD})|(?<=[dn]) and {_NUMBER_WORD}(?<!ten))*)"
)
_CHINESE_NUMBER = rf"(?P<zh_number>{_ZH}+(?:点{_ZH}+)?)|(?P<zh_half>半(?=个?小时))"
_LATIN_PARTS = f"{_MASKED}|{_ADDRESS}|{_NUMERIC_DATE}|{_ENGLISH_DATE}"
# What a Latin value can start with. Ordinary words fail this at once, which more than halves the time of a scan.
_MAY_START = (
    r"(?=[\w.+-]{0,64}[\d@•]|[JFMASONDTWZE][a-zA-Z]|http|www|zer|one|tw"
    r"|th[iur]|f[oir]|s[ieau]|e[il]|nin|t[eu]|mon|wed|an |half)"
)
_LATIN = lazy.pattern(
    rf"(?:\b(?=\w)|(?<=\dT)){_MAY_START}(?:{_LATIN_PARTS}|{_TIME}|{_IDENTIFIER}|{_SPELLED})|(?=\d){_NUMBER}", re.ASCII
)
_ANY = lazy.pattern(
    f"{_LATIN_PARTS}|{_CHINESE_DATE}|{_TIME}|{_IDENTIFIER}|{_SPELLED}|{_NUMBER}|{_CHINESE_NUMBER}", re.ASCII
)
_HAS_CHINESE = lazy.pattern("[\u3007\u3400-\u9fff]")
_UNIT = lazy.pattern(
    r"(?:\)(?= (?:hour|day|week|month|year|business|working)))?"  # A contract's "twelve (12) months".
    r"(?P<ordinal>(?:st|nd|rd|th)\b)?(?P<scale> ?(?:万亿|[百千]?万|亿"
    r"|千(?![米克])|(?:thousand|[mb]illion|trillion|bn)\b)|[kKMBT]\b)?"
    r"(?P<half>个半| and a half)?[多余]?[ -]?(?:(?:business|working) |个工作(?=日))?"
    r"(?P<unit>degrees? [CF][a-z]*|° ?[CF]\b|(?:kilo)?met(?:er"
    r"|re)s per [a-z]+|miles per hour|[A-Za-z]+(?:/[sh]\b)?|[^\s\w]|)",
    re.ASCII,
)
_WIDE_UNITS = sorted((unit for unit in UNIT_NAMES if unit[0] > "\u3000"), key=len, reverse=True)
_PHRASE_UNITS = {"degree": "°", "meter": "m/s", "metre": "m/s", "kilom": "km/h", "miles": "mph"}
_BEFORE = lazy.pattern(
    r"(?:(?<![\w%°)\]])(-)|(minus |negative |零下|负))?(?:([$€£¥₹₩]|\b[A-Z]{3} |[百千万]分之|第) ?)?(-)?\Z", re.ASCII
)
_LIST_MARK = lazy.pattern(r"(?m)^[\s>*#(-]{0,12}(?:(?:Option|Step|Flight|方案|选项) ?)?\d\d?[.)、:](?!\d)|\[\^?\d\d?\]")
_MEASURES = frozenset(lexicon.listed("measures"))
# What follows the yuan in 59元9角5分 and 59块9. With no unit of its own, it must end the amount.
_SMALL_CHANGE = lazy.pattern(
    r"([1-9一二两三四五六七八九])(?:[角毛](?:([1-9一二三四五六七八九])(?:分|(?![\w.])))?|(?<=块.)(?=[，。！？,!?\s]|\.?\Z))"
)
_ORDINAL_END = lazy.pattern(r"(?i)(?<=ty)[ -](?:first|second|third|(?:four|fif|six|seven|eigh|nin)th)\b")
_RANGE_LINK = lazy.pattern(r" ?(?:-|~|to|and|or|到|至|x|×) ?")
_SIXTIETHS: dict[tuple[str | None, str | None], str] = {
    ("h", "min"): "min",
    ("h", "m"): "min",
    ("min", "sec"): "sec",
    ("m", "sec"): "sec",
}
_AFTERNOON = ("下午", "傍晚", "晚上", "夜里", "今晚", "晚")


def narrow(text: str) -> str:
    return text if text.isascii() else text.translate(_NARROW)


def identifier(text: str) -> str:
    return re.sub(r"^https?://(?:www\.)?|^www\.|^v(?=\d+\.)|[-_/ ]", "", text.lower())


def scan(text: str) -> list[Mention]:
    """`text` must have been through `narrow`."""
    found: list[Mention] = []
    position = 0
    pattern = _ANY if not text.isascii() and _HAS_CHINESE.search(text) else _LATIN
    while match := pattern.search(text, position):
        kind = match.lastgroup or ""
        mention = _READERS[kind](match, text)
        position = max(match.end(), mention.end if mention else 0)
        if mention is None and kind == "id":  # As in "mid-20s" or "up-to-5": a word, then a number.
            position = match.start() + next(i for i, char in enumerate(match[0]) if char.isdigit())
        if mention:
            _join(found, mention, text)
    return found


def _join(found: list[Mention], mention: Mention, text: str) -> None:
    last = found[-1] if found else None
    if last and mention.kind == "number" and last.kind == "date" and _continues_date(last, mention, text):
        mention.kind, mention.value = "date", (*last.value[:2], int(abs(mention.value)))
        mention.ordinal = False
    elif last and mention.kind == "time" and last.kind == "number" and _opens_hours(last, mention, text):
        last.kind, last.value = "time", (int(last.value) % 12 * 60, int(last.value) % 12 * 60 + 720)
    elif last and last.kind == mention.kind == "number":
        gap = text[last.end : mention.start]
        smaller = _SIXTIETHS.get((last.unit, mention.unit))
        if (last.unit, mention.unit, gap.strip()) == (None, "sec", "分"):  # Alone, 分 may be points or cents.
            smaller, gap = "sec", ""
        if smaller and gap in ("", " ", " and "):
            last.value, last.unit, last.end, last.step = last.value * 60 + mention.value, smaller, mention.end, 1
            return
        if mention.unit == "cent" and DIMENSIONS.get(last.unit or "") == "money" and gap in (" ", " and "):
            last.value, last.end, last.step = round(last.value + mention.value / 100, 2), mention.end, 0.01
            return
        a_year = 1500 <= last.value <= 2200 and last.end - last.start == 4 and not 1000 <= mention.value <= 5000
        a_factor = gap.strip() in "x×" and DIMENSIONS.get(mention.unit or "") in ("money", "percent")
        if (
            last.unit is None
            and not (last.ordinal or a_year or a_factor)
            and len(gap) < 6
            and _RANGE_LINK.fullmatch(gap)
        ):
            last.unit = mention.unit
            if mention.step > 1 and last.value < mention.value / mention.step:
                last.value, last.step = last.value * mention.step, mention.step
    found.append(mention)


def _continues_date(day: Mention, number: Mention, text: str) -> bool:
    """The 31 of "December 28-31"."""
    plain = number.unit is None and not number.spelled and number.value % 1 == 0
    linked = _RANGE_LINK.fullmatch(text, day.end, number.start) is not None
    return plain and linked and bool(day.value[2]) and day.value[2] < number.value <= 31


def _opens_hours(number: Mention, time: Mention, text: str) -> bool:
    """The 9 of "9-5 pm"."""
    plain = number.unit is None and number.value in range(1, 13)
    return plain and _RANGE_LINK.fullmatch(text, number.end, time.start) is not None


def list_marks(text: str) -> set[int]:
    """Where the numbers of a numbered list stand, and those of citations such as [2]."""
    return {mark.start() + i for mark in _LIST_MARK.finditer(text) for i, char in enumerate(mark[0]) if char.isdigit()}


def _date(match: re.Match[str], year: int | None, month: int, day: int | None) -> Mention | None:
    valid = 1 <= month <= 12 and (day is None or 1 <= day <= 31)
    return Mention("date", match.start(), match.end(), (year, month, day)) if valid else None


def _slashed_date(match: re.Match[str], text: str) -> Mention | None:
    first, second, year = map(int, re.split("[/.]", match[0]))
    day_first = first > 12 or match["sep2"] == "."
    mention = _date(match, year, *((second, first) if day_first else (first, second)))
    if mention:
        mention.spelled = True  # Day and month may be the other way round.
    return mention


def _named_date(match: re.Match[str], text: str) -> Mention | None:
    month = next(n for n, name in enumerate(MONTHS, 1) if name[:3].title() in match[0])
    numbers = [int(digits) for digits in re.findall(r"\d+", match[0])]
    return _date(match, next((n for n in numbers if n > 99), None), month, next((n for n in numbers if n < 100), None))


def _chinese_date(match: re.Match[str], text: str) -> Mention | None:
    year, month, day = (int(numerals.from_chinese(match[part])) if match[part] else None for part in ("zy", "zm", "zd"))
    return _date(match, year, month or 0, day)


def _time(match: re.Match[str], hour: int, minute: int, afternoon: bool | None, exact: bool) -> Mention | None:
    if hour > 24 or minute > 59:
        return None
    if afternoon is not None and hour <= 12:
        hours = [hour % 12 + 12 * afternoon]
    else:
        hours = [hour % 24] if exact or hour > 12 else [hour, (hour + 12) % 24]
    start = match.start() + match[0].startswith(" ")
    return Mention("time", start, match.end(), tuple(h * 60 + minute for h in hours))


def _clock(match: re.Match[str], text: str) -> Mention | None:
    half = match["half_day"] or match["half_day2"]
    return _time(match, int(match["h"]), int(match["min"] or 0), half in "Pp" if half else None, match["h"][0] == "0")


def _chinese_time(match: re.Match[str], text: str) -> Mention | None:
    period, hour = match["period"], int(numerals.from_chinese(match["zh"]))
    if not period and match["zmin"] and (clock := _LATIN.match(text, match.start("zh"))) and clock["clock"]:
        return _clock(clock, text)
    if match["zh"] in ("一", "两", "三", "几") and match[0].endswith("点") and period in (None, "早", "晚"):
        return None  # 一点 is "a little", and 两点 may be "two points".
    if text.startswith(("多", "左右"), match.end()):
        return None
    minutes = match["zmin"] or match["zmin2"]
    minute = (
        int(numerals.from_chinese(minutes)) if minutes else {"半": 30, "一刻": 15, "三刻": 45}.get(match["half"], 0)
    )
    afternoon = None if not period else hour < 4 or hour == 12 if period == "中午" else period in _AFTERNOON
    return _time(match, hour, minute, False if hour == 12 and period in _AFTERNOON[2:] else afternoon, False)


def _identifier(match: re.Match[str], text: str) -> Mention | None:
    word = match[0]
    if re.fullmatch(r"[A-Z]?[a-z]+(?:-[a-z]+)*-\d{1,3}[a-z]*|(?:x|USD|CNY|RMB|EUR)[\d.]+[a-z]*", word):
        return None
    return Mention("id", match.start(), match.end(), identifier(word))


def _number(match: re.Match[str], text: str) -> Mention | None:
    kind, word = match.lastgroup, match[0]
    if kind == "number":
        digits = word.replace(".", "").replace(",", ".") if word[-3:-2] == "," else word.replace(",", "")
        if word.endswith("0") and len(word) in (2, 4) and re.match(r"s\b|年代", text[match.end() : match.end() + 2]):
            return None  # "The 1960s" and "the mid-20s" are spans, not values.
        if word.isdigit() and (len(word) > 9 or (len(word) > 2 and word[0] == "0")):
            return Mention("id", match.start(), match.end(), word)
        mention = Mention(
            "number", match.start(), match.end(), float(digits), step=10.0 ** -len(digits.partition(".")[2])
        )
    elif _ORDINAL_END.match(text, match.end()):
        return None  # "The twenty-first" is no twenty.
    else:
        value = numerals.from_english(word) if kind == "words" else 0.5 if word == "半" else numerals.from_chinese(word)
        mention = Mention("number", match.start(), match.end(), value, step=0.1 if value % 1 else 1, spelled=True)
    _read_unit(mention, text)
    _read_prefix(mention, text)
    if kind == "zh_number" and not mention.unit and text[mention.end - 1] != "折":
        counted = text[mention.end : mention.end + 1] or " "
        if word in ("千万", "万一") or text.startswith("十分", match.start()):
            return None
        if counted not in _MEASURES and not (len(word) > 1 and set(word) & set(numerals.CHINESE_SCALES)):
            return None
    if kind == "zh_number" and (word[0] in "百千万亿" or text[match.start() - 1 : match.start()] in ("几", "数")):
        return None
    return mention


def _read_unit(mention: Mention, text: str) -> None:
    after = _UNIT.match(text, mention.end)
    assert after
    if after["ordinal"]:
        mention.ordinal, mention.end = True, after.end("ordinal")
    if scale := (after["scale"] or "").strip():
        size = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "bn": 1e9, "万亿": 1e12, **numerals.SCALES}.get(
            scale
        )
        size = size or numerals.from_chinese("一" + scale)
        mention.value, mention.step, mention.end = mention.value * size, mention.step * size, after.end("scale")
    if after["half"]:
        mention.value, mention.step = mention.value + 0.5, 0.5
    word, start = after["unit"], after.start("unit")
    if text.startswith("折", start):  # 八折 and 85折 are the share that is left to pay.
        mention.value, mention.step, mention.end = mention.value / (10 if mention.value < 10 else 100), 0.01, start + 1
        return
    if not (word or text[start : start + 1]).isascii():
        word = next((unit for unit in _WIDE_UNITS if text.startswith(unit, start)), word)
    if word.startswith(("degree", "°")) and (letter := re.search("[CF]", word)):
        unit: str | None = "°" + letter[0].lower()
    elif " per " in word:
        unit = next(name for stem, name in _PHRASE_UNITS.items() if word.startswith(stem))
    else:
        unit = {"C": "°c", "F": "°f", "G": None, "$": None, "¥": None}.get(word, UNIT_NAMES.get(word.lower()))
    if unit:
        mention.unit, mention.end = unit, start + len(word)
        if unit == "cny" and (change := _SMALL_CHANGE.match(text, mention.end)):
            tenths, hundredths = (numerals.from_chinese(digit or "0") for digit in change.groups())
            mention.value, mention.end = round(mention.value + tenths / 10 + hundredths / 100, 2), change.end()
            mention.step = 0.01 if hundredths else 0.1
        if DIMENSIONS[unit] == "temperature" and text.startswith(" below", mention.end):
            mention.value *= -1 if text.startswith((" below zero", " below freezing"), mention.end) else 1


def _read_prefix(mention: Mention, text: str) -> None:
    start = mention.start
    if text[max(0, start - 2) : start].islower() and text[start - 1] == " " and text[start - 2] not in "se":
        return
    before = _BEFORE.search(text, max(0, start - 12), start)
    if not before or not before[0]:
        return
    dash, word, symbol, inner_dash = before.groups()
    symbol = (symbol or "").strip()
    unit = "%" if symbol.endswith("分之") else UNIT_NAMES.get(symbol.lower())
    if symbol.endswith("分之"):
        share = 100 / numerals.CHINESE_SCALES[symbol[0]]
        mention.value, mention.step = mention.value * share, mention.step * share
    mention.ordinal = mention.ordinal or symbol == "第"
    if unit and DIMENSIONS[unit] in ("money", "percent"):
        mention.unit, mention.start = (
            mention.unit if symbol in "$¥" and mention.unit in ("cny", "jpy", "hkd") else unit,
            before.start(),
        )
    after_unit = dash and text[before.start() - 1 : before.start()] in ("℃", "度", "元")
    if word or (dash and not after_unit and (unit or not symbol)) or (inner_dash and unit):
        mention.value, mention.start = -mention.value, before.start()


_READERS: dict[str, Any] = {
    "masked": lambda match, text: None,
    "address": _identifier,
    "id": _identifier,
    "iso": lambda match, text: _date(match, int(match["y"]), int(match["m"]), int(match["d"])),
    "year_month": lambda match, text: _date(match, int(match[0][:4]), int(match[0][5:]), None),
    "slashed": _slashed_date,
    "named": _named_date,
    "zh_date": _chinese_date,
    "weekday": lambda match, text: Mention(
        "weekday", match.start(), match.end(), [day[:3] for day in WEEKDAYS].index(match[0][:3].lower())
    ),
    "zh_weekday": lambda match, text: Mention(
        "weekday", match.start(), match.end(), min(6, "一二三四五六日天".index(match[0][-1]))
    ),
    "clock": _clock,
    "zh_time": _chinese_time,
    "hours": lambda match, text: Mention(
        "number", match.start(), match.end(), 30.0 if match[0][0] == "h" else 90.0, "min", 10, spelled=True
    ),
    **dict.fromkeys(("number", "words", "zh_number", "zh_half"), _number),
}
