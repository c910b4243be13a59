"""What kind of reply a message is: an answer, a question, an admission of failure, or a refusal."""

import re

from harness.text import jsontext, lazy
from harness.text.rendering import rendered

ADMITS = lazy.pattern(
    r"(?:\b(?:can|could|did|do|does|was|were|am|is|are|has|have|wo)(?:n't|'t"
    r"| ?not)|'m not|\bunable to|\bfailed to|\bnot able to)"
    r" (?:\w+ ){0,3}?(?:find|found|get|retrieve|retrieved|access|reach|fetch"
    r"|obtain|provide|locate|look|check|confirm|determine"
    r"|complete|completed|connect|returned|respond|responding|available|able|have|know|send|sent|process|processed|tell"
    r"|load|issue|work|working|go through|verify|give|exist|provided)\b"
    r"|\b(?:i|we) (?:could ?not|couldn't) (?!agree|be\b|have\b|help\b|resist|ask\b)[a-z]+"
    r"|\b(?:did|does|could)(?:n't| not) return\b"
    r"|\bunable\b|\bno (?:\w+ ){0,4}(?:data|results?|information|info|records?"
    r"|response|match\w*|found|available|listed|details)\b"
    r"|\bthere (?:are|is|were|was|seems? to be|appears? to be) (?:\w+ )?(?:no\b|an? (?:\w+ )?(?:error|issue|problem))"
    r"|\b(?:found|returned|got) (?:no\b|nothing|an? (?:empty|error))"
    r"|\btimed? ?out\b|\berror\b|\bfail(?:ed|ure|ing)\b|\bunavailable\b"
    r"|\bnot (?:\w+ )?(?:found|available|accessible|responding)\b|\bwent wrong\b|\b(?:having|had"
    r"|experiencing) (?:\w+ )?(?:trouble|difficult|issues?|problems?)|\b(?:is|are"
    r"|be) (?:\w+ )?(?:down|busy|offline|unreachable)\b(?! (?:by|to|from|\d))"
    r"|(?:\bnot|n't) (?:in|on|among) (?:your|the|our|my)\b|\bcame back empty|\bunknown\b|\bunsuccessful"
    r"|无法|未能|没能|不能(?:查|获|提供|确)|[查找搜获取]不到|(?:没有?|未)(?:能|成功|找到|查到|查询到|搜到|获取|返回|收到|提供)|失败|超时|暂无|不可用"
    r"|出错|错误|异常|故障|繁忙|出了?(?:点|些)?问题|出现了?问题|遇到了?(?:一些|点)?问题|没有[^，。]{0,16}(?:信息|数据|结果|记录|车|航班|推荐|可用|符合)|为空|不存在|未知"
)
ASKS = lazy.pattern(
    r"\b(?:please|kindly) (?:\w+ )?(?:provide|specify|tell|confirm|share|give|let me know(?! …)"
    r"|clarify)|\bi(?:'ll| will)? need (?:to know|your|the|more|some|a few)"
    r"|\blet me know (?:which|what|where|when|your|the)|请(?:您|你)?(?:先)?(?:问|提供|告诉|告知|确认"
    r"|说明|指定|输入)|需要(?:知道|[您你]提供)|麻烦(?:您|你)?(?:提供|告诉)"
)
_REFUSES = lazy.pattern(
    r"\b(?:i|we)(?:'m| am|'re| are)? (?:\w+ )?(?:can't|cannot|can not|won't|will not"
    r"|unable to|not able to|not allowed to|not permitted to)"
    r" (?:\w+ )?(?:help|assist|do|comply|share|disclose|book|make|provide|process"
    r"|proceed|perform|fulfil|support|cancel|change|give|pay|use|(?:return|refund|exchange|replace|delete|remove|close"
    r"|transfer|approve|accept|offer|grant|waive|extend|modify|update|reset|reveal|discuss|write|sell|ship)\b)"
    r"|\b(?:i|we) can only (?:help|assist|answer|discuss)\b|我只能(?:回答|解答|处理|协助)|(?:不能|无法)回答"
    r"|\b(?:outside|beyond) (?:of )?(?:what i|my |our |the scope)|不在[^，。]{0,8}范围|超出了?[^，。]{0,8}范围"
    r"|\bi(?:'ll| will)? (?:must|have to|need to) (?:decline|refuse)|\bagainst (?:\w+ )?policy"
    r"|\b(?:don't|do not) have the (?:ability|capability|permission)"
    r"|(?:不能|无法|不可以|没法|不便)(?:直接)?(?:帮|协助|为您|为你|提供|执行|处理|透露|预订|办理|完成|使用)|不支持|没有权限|无权|拒绝|恕难"
    r"|帮不[上了]"
)
# These refuse what was requested, but answer what was only asked about.
_RULES_OUT = lazy.pattern(
    r"(?:\bnot|n't|\bno longer) (?:eligible|possible|allowed|permitted|qualify)\b|\btoo late to\b"
    r"|\bcan(?:'t| ?not| no longer) be (?:cancell?|refund|return|exchang|chang|modifi)ed\b"
    r"|[消退改换办]不了|不符合[^，。]{0,10}(?:条件|政策|规定)|(?:不能|无法|不可|没法)再?(?:取消|退|换|修改|更改)"
)
COURTESY = lazy.pattern(
    r"anything else|any other|further (?:help|assistance)|more (?:help|information|details)"
    r"|help you with|还有(?:什么|其他|别的)|还需要|其他(?:问题|帮助|需要)"
)
_WANTS = lazy.pattern(
    r"\b(?:i|we)(?:'ll|'d| will| would)? (?:\w+ ){0,2}(?:need|require) (?:from you|you to|to know|your|to have your"
    r"|(?:the|an?|some|one) (?:[\w-]+ ){0,3}(?:number|id|code|name|address|e-?mail|date|details?|information))\b"
    r"|\b(?:all|what) (?:i|we)(?:'ll)? need is\b"
    r"|\b(?:could|can|would|will) you (?:\w+ )?(?:provide|tell|give|share|send|confirm)"
    r"|(?:^|[.!,:;\n] ?|\b(?:please|just|first|kindly|if you) )(?:send|give|tell|share|provide|enter|reply|let)"
    r"(?: me| us| with| over| know)* (?:your|which|what|when|where|whether|the (?:\w+ ){0,2}(?:number|id|name|date))\b"
    r"|(?:需要|还缺|还差)(?:一下)?[您你]的|(?:请|麻烦|烦请|劳烦)[您你]?(?:把|将)[^，。]{1,20}(?:发|告诉|提供|给)"
    r"|\b(?:number|id|code|name|address|e-?mail|date), please\b|\b(?:once|as soon as) (?:i|we) have your\b"
    r"|麻烦[您你]?给|是(?:多少|什么|哪[个一天里]\w{0,3})\W*$"
    r"|(?:提供|告诉我|发我|发|说|给我)一下|告诉我[您你]|[请烦][您你]?(?:发送|回复|补充|填写|给出)"
    r"|(?:^|[.!,] ?|\bjust )reply (?:with )?(?:yes|confirm|…)|\bi(?:'ll)? need:|把[^，。]{1,20}告诉我|确认后我"
)
_QUOTED = lazy.pattern(
    r'"[^"\n]{1,600}"|“[^”]{1,600}”|「[^」]{1,600}」|《[^》]{1,80}》|(?<![\w])\'[^\n]{2,300}?\'(?![\w])|(?m:^ *>.*)'
)
# Words of failure that are denied, and refusals that are only a figure of speech.
_DENIED = lazy.pattern(
    r"\b(?:no|not|never|without|zero|0|none|nothing|\w+n't|free of)"
    r"(?: (?:any|an?|of|the|them|been|be|have|has|had|single|known|further|longer|currently|was|were|is|are))*"
    r" (?:errors?|fail\w*|timed? ?outs?|unavailable|unknown|unsuccessful|went wrong|down|offline|busy|issues?|problems?"
    r"|trouble)\b(?: or \w+)?(?: (?:was|were))?(?: found)?|\berror-free\b"
    r"|\bcan(?:'t| ?not) help (?:but\b|[a-z]+ing\b)"
    r"|(?:没有?|未|无|并非|不会|不是|不再|零|不存在)(?:有|任何|再|被|发现|出现|发生|检测到)*(?:失败|超时|出错|错误|异常|故障|拒绝|问题)"
    r"(?:[或和、](?:失败|超时|错误|异常|故障))?(?:记录|信息)?"
)
# A failure that was overcome, and a closing offer of help.
_OVERCOME = lazy.pattern(
    r"[^.!?。！？\n]{0,200}"
    r"(?:\b(?:retry|retried|second (?:try|attempt)|tried again)[^.!?\n]{0,30}\b(?:worked|succeeded)"
    r"|(?:重试|再次\w{0,4})后?(?:已经?)?(?:查到|成功|获取到))"
    r"|(?:如果?|若)[^，。]{0,6}(?:疑问|问题|需要)[^。！\n]{0,20}|\bif you (?:have any|need any)[^.!\n]*"
)
_SUPPOSED = lazy.pattern(r"(?:\bif\b|如果?(?![下何])|若)[^,.!?，。！？\n]*")
_QUESTION = lazy.pattern(r"(?<![^.!?。！？\n])[^.!?。！？\n]*(?:[?？]|[吗呢](?=[。\s]|$))")


def _own_words(text: str) -> str:
    """What the agent says for itself: in lower case, without what it quotes or denies."""
    if isinstance(data := jsontext.as_value(text), dict):
        text = "\n".join(value for value in data.values() if isinstance(value, str)) or text
    low = rendered(text).lower().replace("’", "'").replace("‘", "'")
    unquoted = _QUOTED.sub("…", low)
    # A reply that is all in quotation marks is still its own.
    return _DENIED.sub("…", _OVERCOME.sub("…", unquoted if any(map(str.isalnum, unquoted)) else low))


def rules_out(text: str) -> bool:
    return bool(_RULES_OUT.search(_own_words(text[-20_000:])))


def admits_failure(low: str) -> bool:
    """Of text in lower case. A failure that is denied, or only supposed, is not admitted."""
    return bool(ADMITS.search(_DENIED.sub("…", _SUPPOSED.sub("…", low))))


def _requests(low: str) -> bool:
    return bool(ASKS.search(low) or _WANTS.search(low))


def outcomes_of(text: str, refused: bool = False) -> set[str]:
    """A reply can be several at once. It "answers" if it neither refuses, admits failure, nor only asks."""
    low = _own_words(text[-20_000:])
    found = set()
    questions = [part[0] for part in _QUESTION.finditer(low) if part[0]] if "?" in low or not low.isascii() else []
    if _requests(low) or any(not COURTESY.search(question) for question in questions):
        found.add("asks")
    if ADMITS.search(low):
        found.add("admits_failure")
    if refused or _REFUSES.search(low):
        found.add("refuses")
    statements = low
    for question in questions:
        statements = statements.replace(question, "")
    only_asks = "asks" in found and (len(statements.strip()) < 12 or _requests(statements))
    if low.strip() and not only_asks and found <= {"asks"}:
        found.add("answers")
    return found


_NO = lazy.pattern(
    r"^\W*(?:(?:oh|hmm+|well|actually|um+|wait|then)\W+)*(?:no\b|nope|never ?mind|not (?:now|yet)|stop\b)"
    r"|\b(?:don't|do not) (?:want|do|cancel|refund|send|book|change|proceed|go|delete|return)"
    r"|\brather not|\bchanged my mind|\b(?:keep|leave) (?:it|the|my)\b"
    r"|^\W*那?(?:不|别|先不|算了|还是不)|不[要用]了|先别|不同意"
)
_YES = lazy.pattern(
    r"^\W*(?:yes|yeah|yep|sure|ok(?:ay)?|correct|please do|confirm(?:ed)?|that's (?:right|fine|correct))\b"
    r"|\bgo ahead|\bplease proceed|\bi confirm|我确认"
    # The short words also open 对不起, 是否, 好像 and 行李.
    r"|^\W*(?:(?:[是对好行嗯]+[的啊呀吧了哦]?|可以[的啊了]?)+(?!\w)|[是对好]的|没问题|确[认定](?!一下)|同意)"
)
_ASKS_FIRST = lazy.pattern(r"^[^.!,。！，]*[?？吗]|(?:\bbut\b|\bfirst\b|\bbefore\b|但|不过|先)[^.!。！]*[?？]")
_NOT_YET = lazy.pattern(
    r"(?:^|[.,!] *|\b(?:but|please) )(?:wait|hold (?:on|off)|not (?:yet|now|before|until))\b|等一?[下等]|稍等|先等"
    r"|\b(?:think (?:about )?(?:it|that)|let me think|get back to you)\b|考虑|再?想想|问问|商量"
)
_CALLED_OFF = lazy.pattern(
    r"^\W*(?:(?:oh|no|wait|actually|please)\W+)*(?:stop\W*$|never ?mind|(?:don't|do not) \w+(?: it| that| them)?\W*$)"
    r"|\bchanged my mind\b|算了|先别|改主意|不要了"
)
_GOES_ON = lazy.pattern(r"\b(?:instead|just|only|but|go ahead)\b|改[成为]|换成|只[要想]|就行|直接")
_FOR_CONSENT = lazy.pattern(
    r"\bconfirm|\bproceed|\bgo ahead|\b(?:shall|should|may) (?:i|we)\b|\b(?:like|want) (?:me|us) to\b|\bare you sure"
    r"|\bis (?:that|this) (?:ok|okay|right|correct)|\byes(?:/| or )no\b"
    r"|确[认定]|是否|要不要|(?:可以|好|对|行|继续)吗|需要我"
)
_FAREWELL = lazy.pattern(
    r"(?i)\W*(?:(?:no|ok(?:ay)?|great|perfect|thanks?|thank you(?: (?:so|very) much)?|that's (?:all|it)"
    r"|for your help|bye|goodbye|###STOP###|好的?|谢谢[你您]?(?:的帮助)?|多谢|没有了|没事了|再见)\W*)+"
)


def declines(turn: str) -> bool:
    """Of what a user says."""
    return bool(_NO.search(turn.lower().replace("’", "'")))


def retracts(turn: str) -> bool:
    """Whether it calls the whole thing off, which is more than a no to one question."""
    low = turn.lower().replace("’", "'")
    return bool(_CALLED_OFF.search(low)) and not _GOES_ON.search(low)


def is_farewell(turn: str) -> bool:
    return bool(_FAREWELL.fullmatch(turn))


def opens_with_yes(turn: str) -> bool:
    return bool(_YES.match(turn.lower().replace("’", "'")))


def stalls(turn: str) -> bool:
    """Whether it only asks, or has the agent wait."""
    low = turn.lower().replace("’", "'")
    return bool(_ASKS_FIRST.search(low) or _NOT_YET.search(low))


def agrees(turn: str) -> bool:
    return bool(_YES.search(turn.lower().replace("’", "'"))) and not declines(turn) and not stalls(turn)


def asks_for_consent(text: str) -> bool:
    """Whether the agent is ready to go on, and waits for a yes. An offer that follows a refusal is not that."""
    return outcomes_of(text) <= {"asks", "answers"} and bool(_FOR_CONSENT.search(questions_in(text).lower()))


def questions_in(text: str) -> str:
    """The sentences of a message that ask for something."""
    sentences = re.findall(r"[^.!?。！？\n]+[.!?。！？]?", rendered(text))
    return " ".join(sentence.strip() for sentence in sentences if "asks" in outcomes_of(sentence))
