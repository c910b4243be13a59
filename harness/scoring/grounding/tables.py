"""The detector's vocabulary. The rules hold none, and `[grounding]` in agent.toml extends it."""

# dimension -> size in the dimension's first unit -> spellings. The first spelling names the unit.
_UNITS: dict[str, list[tuple[float, str]]] = {
    "length": [
        (1, "m meter meters metre metres 米"),
        (1000, "km kilometer kilometers kilometre kilometres 公里 千米"),
        (0.01, "cm centimeters 厘米"),
        (0.001, "mm millimeter millimeters 毫米"),
        (1609.344, "mi mile miles 英里"),
        (0.3048, "ft foot feet 英尺"),
        (0.0254, "inch inches 英寸"),
    ],
    "mass": [
        (1, "kg kgs kilogram kilograms kilos 公斤 千克"),
        (0.001, "g gram grams 克"),
        (1e-6, "mg 毫克"),
        (0.5, "斤"),
        (1000, "ton tons tonne tonnes 吨"),
        (0.453592, "lb lbs pound pounds 磅"),
        (0.0283495, "oz ounce ounces"),
    ],
    "volume": [(1, "liter liters litre litres 升"), (0.001, "ml 毫升"), (3.78541, "gallon gallons")],
    "duration": [
        (1, "min mins minute minutes 分钟"),
        (1 / 60, "sec secs second seconds 秒"),
        (1 / 60000, "ms milliseconds 毫秒"),
        (60, "h hr hrs hour hours 小时 个小时 钟头"),
        (1440, "day days night nights 天 晚"),
        (10080, "week weeks 周 星期 个星期"),
        (43800, "month months 个月"),
        (525600, "year years 岁"),
    ],
    "speed": [
        (1, "m/s mps 米/秒 米每秒"),
        (1 / 3.6, "km/h kmh kph 公里/小时 公里每小时"),
        (0.44704, "mph"),
        (0.514444, "knots"),
    ],
    "data": [
        (1, "gb gigabytes"),
        (1024, "tb"),
        (1 / 1024, "mb megabytes"),
        (1 / 1024**2, "kb"),
        (1 / 1024**3, "bytes"),
    ],
    "pressure": [(1, "hpa mbar 百帕")],
    "frequency": [(1, "hz"), (1e6, "mhz"), (1e9, "ghz")],
    "charge": [(1, "mah 毫安时")],
    "percent": [(1, "% percent pct percentage 个百分点")],
    "temperature": [
        (1, "°c ℃ celsius 摄氏度"),
        (1, "°f ℉ fahrenheit 华氏度"),
        (1, "kelvin"),
        (1, "° degree degrees 度"),
    ],
    "money": [
        (1, "usd $ dollar dollars 美元 美金"),
        (1, "cny rmb yuan 元 块 人民币"),
        (1, "eur € euro euros 欧元"),
        (1, "gbp £ 英镑"),
        (1, "jpy yen 日元"),
        (1, "hkd 港币 港元"),
        (1, "inr ₹ rupees"),
        (1, "¥"),
        (0.01, "cent cents"),
    ],
}
UNIT_NAMES = {word: words.split()[0] for units in _UNITS.values() for _, words in units for word in words.split()}
UNIT_SIZES = {words.split()[0]: size for units in _UNITS.values() for size, words in units}
DIMENSIONS = {words.split()[0]: dimension for dimension, units in _UNITS.items() for _, words in units}
KEY_UNITS = {**UNIT_NAMES, "c": "°c", "f": "°f", "s": "sec"}
for _ambiguous in ("day", "week", "month", "year", "second", "night", "min", "degree", "degrees"):
    del KEY_UNITS[_ambiguous]

# What a key's word says of its value, when no unit is given.
_KEY_HINTS = {
    "temperature": "temp temperature feel 温度 气温",
    "money": "price cost amount fee fare balance salary revenue refund 价格 金额 票价",
    "speed": "speed gust",
    "pressure": "pressure",
    "duration": "duration elapsed",
    "length": "distance",
    "mass": "weight",
    "label": "id zip icon timestamp",
}
KEY_DIMENSIONS = {word: dimension for dimension, words in _KEY_HINTS.items() for word in words.split()}
# The units that a bare number of a dimension is likely to be in.
LIKELY_UNITS = {
    "temperature": ("°c", "°f", "kelvin"),
    "speed": ("m/s", "km/h"),
    "duration": ("min", "sec", "h"),
    "length": ("m", "km"),
    "mass": ("kg", "g"),
}

# Words of an answer that name a field whose key is spelt otherwise.
FIELD_WORDS = {
    "temp": "temperature 气温 温度",
    "feel": "体感",
    "humidity": "湿度",
    "wind": "风速 风力",
    "high": "最高",
    "low": "最低",
    "price": "价格 票价 售价 单价",
    "balance": "余额",
    "adult": "成人",
    "child": "儿童 children",
    "depart": "departure leave leaving 出发 起飞 发车",
    "arriv": "arrival land 到达 抵达 降落",
    "open": "开门 开馆",
    "clos": "关门 闭馆",
    "stock": "库存",
    "rating": "评分",
}
# Keys whose value says which thing a row is about, even in lower case.
NAMING_KEYS = frozenset(
    {"name", "title", "label", "item", "product", "plan", "type", "kind", "category", "size", "city"}
)

# Sets of states that exclude each other. A state is its spellings; a trailing * allows any ending.
OPPOSITES: list[list[str]] = [
    [
        "sunny|sunshine|clear|晴",
        "cloud*|overcast|多云|阴天|阴",
        "rain*|shower*|drizzl*|雨",
        "snow*|sleet|flurries|雪",
        "fog*|mist|misty|haze|hazy|雾|霾",
        "thunder*|storm*|雷",
    ],
    [
        "in stock|available|有货|有现货|有库存|库存充足|有票|有余票|有房|有空房",
        "out of stock|sold out|unavailable|fully booked|缺货|无货|没货|售罄|售完|卖完|无票|满房|已满",
    ],
    ["open|营业中|正在营业|正常开放|开放|开门", "closed|已打烊|闭馆|关闭|停业|休息"],
    ["on time|on schedule|准点|正点|准时", "delayed|延误|晚点", "cancelled|canceled|已取消|被取消|取消了|停运"],
    [
        "processing|pending|packing|preparing|待发货|未发货|处理中|备货中",
        "shipped|in transit|on its way|dispatched|out for delivery|已发货|已经发货|运输中|派送中|配送中",
        "delivered|已送达|已经送达|已签收|已经签收",
        "cancelled|canceled|已取消|被取消",
    ],
    [
        "approved|accepted|已通过|已批准|审核通过",
        "rejected|denied|declined|被拒|已拒绝|驳回|未通过",
        "pending|under review|审核中|待审",
    ],
    ["paid|已支付|已付款", "unpaid|overdue|未支付|未付款|待支付|待付款"],
    ["active|enabled|valid|有效|已启用", "inactive|disabled|expired|suspended|frozen|已过期|已停用|已冻结|失效"],
    ["online|running|healthy|在线|运行中", "offline|stopped|unhealthy|离线|已停止"],
    ["refundable|可退|可以退|能退", "non-refundable|nonrefundable|不可退|不可以退|不能退"],
    ["passed|succeeded|successful|成功", "failed|失败"],
]
FORECAST_STATES = 0
"""The set whose results speak of the future, so that "will be" is a claim too."""
EVERYDAY_STATES = [
    "available",
    "valid",
    "open",
    "active",
    "successful",
    "failed",
    "processing",
    "online",
    "running",
    "clear",
    "成功",
    "失败",
    "开放",
    "开门",
]
OTHER_SENSES = (
    r"雨[伞具衣]|防[雨雪]|开[放门]时[间段]|雪[山糕]|滑雪|rain ?(?:coat"
    r"|jacket|gear)|(?:will|to|ally) clear\b(?! sk)|clear up"
    r"|(?:will|to) (?:subside|stop|ease|end)"
)
# A state that brings another with it: rain is no contradiction of cloud.
IMPLIES = {"rain*": "cloud*", "snow*": "cloud*", "fog*": "cloud*", "thunder*": "rain* cloud*", "delivered": "shipped"}

# Deeds: the words in a tool's name or description, then the words that claim the deed is done.
ACTIONS = [
    (
        "send mail message notify forward sms 发送 通知",
        "sent|emailed|messaged|texted|forwarded|notified|发送|发给|发出|转发|通知",
    ),
    ("refund 退款", "refunded|退款|退还|退回"),
    (
        "book reserv order purchase buy 预订 预约 下单",
        "booked|reserved|ordered|purchased|placed|预订|预定|预约|订好|下单|购买",
    ),
    ("cancel 取消", "cancelled|canceled|取消|退订"),
    ("delete remove 删除", "deleted|removed|删除|移除"),
    ("creat add schedul set save 创建 添加", "created|added|scheduled|saved|set|创建|添加|设置|保存|安排|加入"),
    (
        "updat chang modif edit reset 修改 更新",
        "updated|changed|modified|upgraded|rescheduled|reset|修改|更新|更改|改签|重置",
    ),
    ("pay transfer charge 支付 转账", "paid|transferred|charged|支付|转账|付款|转接"),
    ("submit issue process file 提交", "submitted|issued|processed|filed|提交|办理"),
]
# Deeds that a looked-up record bears out, if it has a key with one of these endings: an order exists, so it was placed.
RECORD_KEYS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("placed", "booked", "ordered", "purchased", "processed"), ("status", "state", "_id", "_at")),
    **dict.fromkeys(("sent", "发出"), ("status", "state")),
}
READING_VERBS = frozenset(
    [
        "get",
        "search",
        "list",
        "find",
        "lookup",
        "look",
        "query",
        "fetch",
        "read",
        "check",
        "calculate",
        "calc",
        "think",
        "retrieve",
        "show",
        "view",
        "track",
        "describe",
    ]
)
SILENT_TOOLS = frozenset({"think", "note", "log", "reflect", "wait", "sleep", "plan"})

AHEAD = r"\b(?:beat|defeat(?:ed|ing)|won|victory|triumphed|outscored)\b|战胜|击败|获胜"
"""Words that put their subject on the higher side of a pair of numbers."""

MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾"
    "肖田董潘袁蔡蒋余杜叶程魏苏吕丁沈姚卢姜崔钟谭陆汪范金廖贾夏韦傅"
)
NAME_ENDINGS = [
    "酒店",
    "宾馆",
    "饭店",
    "餐厅",
    "医院",
    "大学",
    "公园",
    "博物馆",
    "大厦",
    "广场",
    "航空",
    "快递",
    "银行",
    "公司",
    "机场",
    "书店",
    "影院",
]
