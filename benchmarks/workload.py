"""The work that every tool in the speed benchmark does, and the scripted model that drives it.

A case is three model calls and two tool calls: the weather, then a train, then an answer.
"""

import json

PROMPT = "You are a travel assistant. Use the tools, and never guess."
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [
    {"name": "get_weather", "description": "Current weather in a city.", "parameters": CITY},
    {"name": "find_train", "description": "The next train to a city.", "parameters": CITY},
]


def city_of(number):
    return "Town" + "".join(chr(97 + int(digit)) for digit in str(number))


def question(number):
    return f"What is the weather, and when is the next train, for {city_of(number)}"


def tool_result(tool, city):
    seed = sum(map(ord, city))
    return (
        {"temp_c": seed % 30, "sky": "cloudy"}
        if tool == "get_weather"
        else {"train": f"G{seed}", "price": seed % 400 + 50}
    )


def answer(city):
    weather, train = tool_result("get_weather", city), tool_result("find_train", city)
    return f"It is {weather['temp_c']}°C and cloudy in {city}. Train {train['train']} costs ${train['price']}."


def scripted_reply(request):
    messages = request["messages"]
    city = next(message["content"] for message in messages if message["role"] == "user").split()[-1]
    done = sum(message["role"] == "tool" for message in messages)
    if done == len(TOOLS):
        return answer(city)
    function = {"name": TOOLS[done]["name"], "arguments": json.dumps({"city": city})}
    return {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": f"c{done}", "type": "function", "function": function}],
    }
