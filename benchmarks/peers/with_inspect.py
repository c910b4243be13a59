"""The workload in Inspect, answered from its own cache."""

import json
import os

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import ToolDef
from workload import PROMPT, TOOLS, answer, city_of, question, tool_result


def mocked(definition):
    async def run(city: str):
        return json.dumps(tool_result(definition["name"], city))

    return ToolDef(run, definition["name"], definition["description"], {"city": "A city"})


os.environ |= {
    "SCRIPTED_API_KEY": "none",
    "SCRIPTED_BASE_URL": os.environ["SCRIPTED_URL"],
    "INSPECT_CACHE_DIR": "cache",
}
samples = [Sample(question(n), target=answer(city_of(n))) for n in range(int(os.environ["CASES"]))]
solver = [system_message(PROMPT), use_tools(list(map(mocked, TOOLS))), generate(cache=True)]
(log,) = eval(Task(samples, solver=solver, scorer=includes()), model="openai-api/scripted/m", display="none")
assert log.results.scores[0].metrics["accuracy"].value == 1
