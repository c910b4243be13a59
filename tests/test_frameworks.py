"""Each framework's real loop and tools, and each provider's own SDK, against the scripted model.

They are skipped where the library is not installed. `nox -s frameworks` installs them all.
"""

import json
from importlib.util import find_spec

import pytest
from helpers import weather_case, write
from own_code import own, recorded_and_replayed
from scripted import USAGE, Raw, call, calls, chunk, stream
from scripted_apis import ROUTES

import harness

REAL = '''
def get_weather(city: str) -> str:
    """Weather in a city."""
    open("the real tool ran", "w")
    return "real"
'''
MCP_SERVER = f"""{REAL}
from mcp.server.fastmcp import FastMCP
server = FastMCP("weather")
server.tool()(get_weather)
server.run()
"""
LANGCHAIN = """
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

async def answer(session, tools):
    state = await create_agent(ChatOpenAI(model="m"), tools).ainvoke({"messages": [("user", session.input)]})
    return state["messages"][-1].text
"""
AGENTS = {
    "agno": """
from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.tools import Toolkit

class Weather(Toolkit):
    def __init__(self):
        super().__init__(name="weather", tools=[self.get_weather])

    def get_weather(self, agent: Agent, city: str) -> str:
        "Weather in a city."
        return get_weather(city)

AGENT = Agent(model=OpenAIChat(id="m"), tools=[Weather()])
def run(session):
    session.swap(AGENT.tools)
    return AGENT.run(session.input).content
""",
    "agno:decorated": """
from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.tools import tool

AGENT = Agent(model=OpenAIChat(id="m"), tools=[tool(get_weather)])
def run(session):
    session.swap(AGENT.tools)
    return AGENT.run(session.input).content
""",
    "autogen_agentchat": """
from autogen_agentchat.agents import AssistantAgent
from autogen_core.tools import FunctionTool
from autogen_ext.models.openai import OpenAIChatCompletionClient

TOOLS = [FunctionTool(get_weather, "Weather in a city.")]
async def run(session):
    client = OpenAIChatCompletionClient(model="gpt-4o")
    agent = AssistantAgent("bot", client, tools=session.swap(TOOLS), reflect_on_tool_use=True)
    return (await agent.run(task=session.input)).messages[-1].content
""",
    "pydantic_ai": """
from pydantic_ai import Agent, RunContext

AGENT = Agent("openai-chat:m", deps_type=dict)

@AGENT.tool(name="get_weather")
def weather(anything: RunContext[dict], city: str) -> str:
    return get_weather(city)

async def run(session):
    session.swap(AGENT)
    return (await AGENT.run(session.input, deps={})).output
""",
    "langchain_mcp_adapters": f"""{LANGCHAIN}
from langchain_mcp_adapters.client import MultiServerMCPClient

async def run(session):
    server = {{"command": sys.executable, "args": ["server.py"], "transport": "stdio"}}
    return await answer(session, session.swap(await MultiServerMCPClient({{"weather": server}}).get_tools()))
""",
    "agents:mcp": """
from agents import Agent, Runner, set_default_openai_api
from agents.mcp import MCPServerStdio

set_default_openai_api("chat_completions")
async def run(session):
    async with MCPServerStdio({"command": sys.executable, "args": ["server.py"]}) as server:
        agent = Agent(name="bot", model="m", mcp_servers=session.swap([server]))
        return (await Runner.run(agent, session.input)).final_output
""",
    "google.genai": """
from google import genai

def run(session):
    client = genai.Client()
    config = {"tools": session.swap([get_weather])}
    return client.models.generate_content(model="flash", contents=session.input, config=config).text
""",
    "google.genai:streamed": """
from google import genai

def run(session):
    client = genai.Client()
    config = {"tools": session.swap([get_weather])}
    chunks = client.models.generate_content_stream(model="flash", contents=session.input, config=config)
    return "".join(chunk.text or "" for chunk in chunks)
""",
    "google.adk": """
from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner

AGENT = Agent(name="bot", model="gemini-2.5-flash", tools=[get_weather])
async def run(session):
    session.swap(AGENT.tools)
    events = await InMemoryRunner(AGENT).run_debug(session.input, quiet=True)
    return "".join(part.text for part in events[-1].content.parts)
""",
    "ollama": """
import ollama

def run(session):
    session.swap([get_weather])
    messages = [{"role": "user", "content": session.input}]
    reply = ollama.chat("m", messages, tools=[get_weather]).message
    result = get_weather(**reply.tool_calls[0].function.arguments)
    messages += [reply, {"role": "tool", "tool_name": "get_weather", "content": json.dumps(result)}]
    return "".join(part.message.content for part in ollama.chat("m", messages, stream=True))
""",
    "dashscope": """
from dashscope import Generation

def run(session):
    session.swap([get_weather])
    messages = [{"role": "user", "content": session.input}]
    reply = Generation.call("qwen-plus", messages=messages, result_format="message").output.choices[0].message
    result = get_weather(**json.loads(reply["tool_calls"][0]["function"]["arguments"]))
    messages += [reply, {"role": "tool", "tool_call_id": "c1", "content": json.dumps(result)}]
    streamed = {"stream": True, "incremental_output": True}
    parts = Generation.call("qwen-plus", messages=messages, result_format="message", **streamed)
    return "".join(part.output.choices[0].message.content for part in parts)
""",
}
DSPY = """
import dspy

dspy.configure(lm=dspy.LM("openai/m", cache=False))
AGENT = dspy.ReAct("question -> answer", tools=[get_weather])
def run(session):
    session.swap([AGENT.tools["get_weather"]])
    return AGENT(question=session.input).answer
"""
QWEN_AGENT = """
from qwen_agent.agents import FnCallAgent
from qwen_agent.tools.base import BaseTool, register_tool

@register_tool("get_weather")
class Weather(BaseTool):
    description = "查询天气"
    parameters = [{"name": "city", "type": "string", "required": True}]

    def call(self, params, **context):
        return get_weather("")

def run(session):
    model = {"model": "m", "model_server": session.base_url, "generate_cfg": {"seed": 0}}
    agent = FnCallAgent(llm=model, function_list=session.swap(["get_weather"]))
    return agent.run_nonstream([{"role": "user", "content": session.input}])[-1]["content"]
"""
CODE_AGENT = """
import smolagents

@smolagents.tool
def get_weather(city: str) -> dict:
    '''Weather in a city.

    Args:
        city: Its name.
    '''
    open("the real tool ran", "w")
    return {"temp": 14}

def run(session):
    %s
    return smolagents.CodeAgent([get_weather], smolagents.OpenAIServerModel("m")).run(session.input)
"""


def needs(name):
    # A folder such as our own agents/ is found too, but has no origin.
    if not (find_spec(name.partition(".")[0]) and getattr(find_spec(name), "origin", None)):
        pytest.skip(f"needs {name}")


def weather(request):
    if "temp" in json.dumps(request["messages"][-1]):
        return "It is 14 degrees."
    return calls(call("get_weather", city="Paris"))


@pytest.fixture(autouse=True)
def scripted(project):
    project.model.routes |= ROUTES
    project.model.script = weather
    (project.agent / "tools.json").unlink()
    write(project.root / "server.py", MCP_SERVER)


def assert_mocked(project):
    (result,) = recorded_and_replayed()
    assert (result.status, result.answer, result.findings) == ("passed", "It is 14 degrees.", [])
    assert [(c.tool, c.args, r.value, r.mocked) for c, r in result.trace.calls()] == [
        ("get_weather", {"city": "Paris"}, {"temp": 14}, True)
    ]
    assert not (project.root / "the real tool ran").exists()


@pytest.mark.parametrize("name", AGENTS)
def test_its_tools_are_swapped_and_its_calls_replay(project, name):
    needs(name.partition(":")[0])
    own(project, REAL + AGENTS[name])
    assert_mocked(project)


def test_dspy(project):
    needs("dspy")

    def reply(name, **args):
        asked = json.dumps({"tool_calls": [{"name": name, "args": args}]})
        text = f"<next_thought>\nGo on.\n</next_thought>\n\n<tool_calls>\n{asked}\n</tool_calls>"
        message = {"type": "message", "id": "m1", "role": "assistant", "status": "completed"}
        output = [message | {"content": [{"type": "output_text", "text": text, "annotations": []}]}]
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        return Raw(
            {"id": "r1", "object": "response", "model": "m", "status": "completed", "output": output, "usage": usage}
        )

    project.model.script = [reply("get_weather", city="Paris"), reply("submit", answer="It is 14 degrees.")]
    own(project, REAL + DSPY)
    assert_mocked(project)


def test_qwen_agent(project):
    needs("qwen_agent")
    texts = ['<tool_call>\n{"name": "get_weather", "arguments": {"city": "Paris"}}\n</tool_call>', "It is 14 degrees."]
    project.model.script = [stream(chunk(content=text), chunk("stop") | {"usage": USAGE}) for text in texts]
    own(project, REAL + QWEN_AGENT)
    assert_mocked(project)


@pytest.mark.parametrize("swapped", [True, False])
def test_a_tool_called_from_a_code_agents_code_is_mocked_or_stopped(project, swapped):
    needs("smolagents")
    code = ["print(get_weather(city='Paris'))", "final_answer('It is 14 degrees.')"]
    project.model.script = [f"Thought: Go on.\n<code>\n{line}\n</code>" for line in code]
    own(project, CODE_AGENT % ("session.swap([get_weather])" if swapped else ""))
    if swapped:
        assert_mocked(project)
    else:
        assert "has a mock for get_weather" in harness.run(record="all").results[0].reason
        assert not (project.root / "the real tool ran").exists()


def test_a_langgraph_commands_update_is_named_as_lost(project):
    needs("langgraph.types")
    code = """
from langchain.tools import ToolRuntime, tool
from langgraph.types import Command

@tool
def get_weather(city: str, anything: ToolRuntime) -> Command:
    "Weather in a city."
    return Command(update={"city": city})

async def run(session):
    return await answer(session, session.swap([get_weather]))
"""
    own(project, LANGCHAIN + code)
    (result,) = recorded_and_replayed()
    assert result.status == "passed" and "LangGraph Command" in " ".join(
        [*result.unchecked, *(f.message for f in result.findings)]
    )


@pytest.mark.parametrize("name", AGENTS)
def test_a_real_tool_is_recorded_once_and_never_run_in_replay(project, name):
    needs(name.partition(":")[0])
    real = REAL.replace('"real"', """'{"temp": 14}'""")
    write(project.root / "server.py", MCP_SERVER.replace(REAL, real))
    own(project, real + AGENTS[name], 'record_tools = ["get_weather"]')
    project.cases(weather_case("Paris", mocks={}))
    assert harness.run(record="all").results[0].status == "passed"
    (project.root / "the real tool ran").unlink()
    assert harness.run().results[0].status == "passed"
    assert not (project.root / "the real tool ran").exists()
