"""The workload in pydantic-evals, with a scripted model in the same process."""

import os

from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected
from workload import PROMPT, TOOLS, answer, city_of, question, tool_result


async def scripted(messages, info):
    city, done = messages[0].parts[-1].content.split()[-1], len(messages) // 2
    return ModelResponse([TextPart(answer(city)) if done == 2 else ToolCallPart(TOOLS[done]["name"], {"city": city})])


async def get_weather(city: str):
    return tool_result("get_weather", city)


async def find_train(city: str):
    return tool_result("find_train", city)


agent = Agent(FunctionModel(scripted), system_prompt=PROMPT, tools=[get_weather, find_train])


async def task(text):
    return (await agent.run(text)).output


cases = [
    Case(name=str(n), inputs=question(n), expected_output=answer(city_of(n))) for n in range(int(os.environ["CASES"]))
]
report = Dataset(name="speed", cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(task, progress=False)
assert report.averages().assertions == 1
assert not report.failures
