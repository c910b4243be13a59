"""The workload as pytest tests of an openai loop, replayed by vcrpy from JSON cassettes."""

import json
import os

import openai
import pytest
import vcr
from workload import PROMPT, TOOLS, answer, city_of, question, tool_result

client = openai.OpenAI(base_url=os.environ["SCRIPTED_URL"], api_key="none")
recorder = vcr.VCR(serializer="json", record_mode="once", match_on=["uri", "body"])


@pytest.mark.parametrize("number", range(int(os.environ["CASES"])))
def test_case(number):
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": question(number)}]
    tools = [{"type": "function", "function": tool} for tool in TOOLS]
    with recorder.use_cassette(f"vcr/{number}.json"):
        while (
            reply := client.chat.completions.create(model="m", messages=messages, tools=tools).choices[0].message
        ).tool_calls:
            (call,) = reply.tool_calls
            result = tool_result(call.function.name, json.loads(call.function.arguments)["city"])
            messages += [
                reply.model_dump(exclude_none=True),
                {"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)},
            ]
    assert reply.content == answer(city_of(number))
