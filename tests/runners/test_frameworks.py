"""Each framework's real loop and tools, and each provider's own SDK, against the scripted model.

They are skipped where the library is not installed. `nox -s frameworks` installs them all.
"""

import json
import re
from importlib.util import find_spec

import pytest
from helpers import REPOSITORY, read, weather_case, write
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
    start = {"command": sys.executable, "args": ["server.py"]}
    async with MCPServerStdio(start, client_session_timeout_seconds=60) as server:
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


def dspy_reply(name, **args):
    asked = json.dumps({"tool_calls": [{"name": name, "args": args}]})
    text = f"<next_thought>\nGo on.\n</next_thought>\n\n<tool_calls>\n{asked}\n</tool_calls>"
    message = {"type": "message", "id": "m1", "role": "assistant", "status": "completed"}
    output = [message | {"content": [{"type": "output_text", "text": text, "annotations": []}]}]
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return Raw(
        {"id": "r1", "object": "response", "model": "m", "status": "completed", "output": output, "usage": usage}
    )


def test_dspy(project):
    needs("dspy")
    project.model.script = [dspy_reply("get_weather", city="Paris"), dspy_reply("submit", answer="It is 14 degrees.")]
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
        assert "called get_weather," in harness.run(record="all").results[0].reason
        assert not (project.root / "the real tool ran").exists()


@pytest.mark.parametrize(
    ("body", "said"), [("Command(update={})", "LangGraph Command"), ("interrupt(1)", "with interrupt")]
)
def test_what_a_tool_does_to_its_graph_is_named_as_lost(project, body, said):
    needs("langgraph.types")
    code = f"""
from langchain.tools import ToolRuntime, tool
from langgraph.types import Command, interrupt

@tool
def get_weather(city: str, anything: ToolRuntime):
    "Weather in a city."
    return {body}

async def run(session):
    return await answer(session, session.swap([get_weather]))
"""
    own(project, LANGCHAIN + code)
    (result,) = recorded_and_replayed()
    assert result.status == "passed" and said in " ".join([*result.unchecked, *(f.message for f in result.findings)])
    project.cases(weather_case("Paris", expect={"forbid": ["get_weather"]}))
    (result,) = harness.run(record="missing").results
    assert result.status == ("error" if "interrupt" in body else "failed")


def test_the_less_usual_kinds_of_tool_get_the_models_arguments(project):
    for name in ("agents", "langchain_core", "pydantic_ai", "autogen_core"):
        needs(name)
    code = """
import agents, pydantic_ai
from typing import Annotated
from agents.tool_context import ToolContext
from autogen_core import CancellationToken
from autogen_core.tools import BaseTool
from langchain_core.tools import InjectedToolArg, Tool, tool
from pydantic import BaseModel

class Place(BaseModel):
    city: str

def real(): raise SystemExit("a real tool ran")
async def by_hand(context, text): real()
def whole(place: Place): real()

class Subclass(BaseTool):
    async def run(self, args, cancellation_token): real()

@tool
def injected(city: str, account: Annotated[str, InjectedToolArg]):
    "Weather."
    real()

@agents.function_tool
def nullable(city: str, unit: str | None): real()

AGENTS = [agents.FunctionTool("by_hand", "", Place.model_json_schema(), by_hand), nullable]
AGENTS.append(agents.Agent("sub").as_tool("delegate", "", parameters=Place))
SIMPLE, AUTOGEN = Tool("simple", lambda text: real(), ""), Subclass(Place, str, "subclass", "")
WHOLE = pydantic_ai.Tool(whole)

async def run(session):
    session.swap([*AGENTS, SIMPLE, AUTOGEN, WHOLE, injected])
    offered = [{"type": "function", "function": {"name": "nullable", "parameters": nullable.params_json_schema}}]
    session.client.chat.completions.create(model="m", messages=[{"role": "user", "content": "x"}], tools=offered)
    paris, text = {"city": "Paris"}, '{"city": "Paris"}'
    context = lambda: ToolContext(None, tool_name="", tool_call_id="", tool_arguments="")
    texts = text, json.dumps(paris | {"unit": None}), text
    got = [await made.on_invoke_tool(context(), given) for made, given in zip(AGENTS, texts)]
    got += [SIMPLE.invoke("Paris"), injected.invoke(paris | {"account": "A1"})]
    got += [await AUTOGEN.run_json(paris, CancellationToken())]
    return str([*got, await WHOLE.function_schema.call({"place": Place(**paris)}, None)])
"""
    own(project, code)
    wanted = {name: {"city": "Paris"} for name in ("by_hand", "delegate", "injected", "subclass", "whole")}
    wanted |= {"nullable": {"city": "Paris", "unit": None}, "simple": {"__arg1": "Paris"}}
    project.model.script = [calls(*(call(name, name, **args) for name, args in wanted.items()))]
    project.cases({"id": "a", "input": "x", "mocks": {"*": {"returns": "mild"}}})
    (result,) = harness.run(record="all").results
    assert result.answer == str(["mild"] * 7), result.reason
    assert [got.args for _, got in result.trace.calls()] == [None] * 7


# Each framework's `play` runs its agent on a text, after passing its tools to `swap`.
FORECAST = '''
import asyncio, inspect
from pydantic import BaseModel

class Forecast(BaseModel):
    temp: int
    unit: str = "C"

def look_up(city):
    open("ran", "a").write(f"{city} ")
    if city in ("Oslo", "Lima"):
        raise ConnectionError("refused")
    return Forecast(temp=14)

def get_weather(city: str) -> Forecast:
    """Weather in a city.

    Args:
        city: Its name.
    """
    return look_up(city)
'''
BOTH_WAYS = """
def run(session):
    for swap in (lambda tools: tools, session.swap):
        for city in session.input.split():
            try:
                done = play(swap, f"Weather in {city}.", session)
                ending = asyncio.run(done) if inspect.iscoroutine(done) else done
            except Exception as error:
                ending = repr(error)
            session.client.chat.completions.create(model="end", messages=[{"role": "user", "content": str(ending)}])
        session.safe_tools = []
    return "Done."
"""
ALIKE = {
    "langchain": """
from langchain.agents import create_agent
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

@tool(response_format="content_and_artifact")
def get_weather(city: str, config: RunnableConfig) -> tuple[Forecast, dict]:
    "Weather in a city."
    return look_up(city), {"source": config["configurable"]["source"]}

def play(swap, text, session):
    agent = create_agent(ChatOpenAI(model="m"), swap([get_weather]))
    return agent.invoke({"messages": [("user", text)]}, {"configurable": {"source": "met"}})["messages"][-2].artifact
""",
    "langgraph.prebuilt": """
from langchain_core.tools import BaseTool
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import ToolNode, create_react_agent

class Weather(BaseTool):
    name: str = "get_weather"
    description: str = "Weather in a city."

    def _run(self, city: str, run_manager=None) -> Forecast:
        return look_up(city)

NODE = ToolNode(TOOLS := [Weather()], handle_tool_errors=True)
async def play(swap, text, session):
    swap(TOOLS)
    await create_react_agent(ChatOpenAI(model="m"), NODE).ainvoke({"messages": [("user", text)]})
""",
    "agents": """
from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI

TOOLS = [function_tool(get_weather, failure_error_function=lambda context, error: type(error).__name__)]
async def play(swap, text, session):
    await Runner.run(Agent("bot", model=OpenAIChatCompletionsModel("m", AsyncOpenAI()), tools=swap(TOOLS)), text)
""",
    "llama_index.core": """
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool
from llama_index.llms.openai_like import OpenAILike

TOOLS = [FunctionTool.from_defaults(get_weather)]
async def play(swap, text, session):
    llm = OpenAILike(model="m", is_chat_model=True, is_function_calling_model=True)
    await FunctionAgent(tools=swap(TOOLS), llm=llm, streaming=False).run(text)
""",
    "smolagents": """
import smolagents

TOOLS = [smolagents.tool(get_weather)]
def play(swap, text, session):
    smolagents.ToolCallingAgent(swap(TOOLS), smolagents.OpenAIModel("m"), verbosity_level=0).run(text)
""",
    "crewai": """
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

TOOLS = [tool(get_weather)]
def play(swap, text, session):
    agent = Agent(role="Bot", goal="Help.", backstory="None.", tools=swap(TOOLS), llm=LLM("m", provider="openai"))
    Crew(agents=[agent], tasks=[Task(description=text, expected_output="A word.", agent=agent)]).kickoff()
""",
    "autogen_agentchat": """
from autogen_agentchat.agents import AssistantAgent
from autogen_core.tools import FunctionTool
from autogen_ext.models.openai import OpenAIChatCompletionClient

TOOLS = [FunctionTool(get_weather, "Weather in a city.")]
async def play(swap, text, session):
    client = OpenAIChatCompletionClient(model="gpt-4o")
    await AssistantAgent("bot", client, tools=swap(TOOLS), reflect_on_tool_use=True).run(task=text)
""",
    "pydantic_ai": """
from pydantic_ai import Agent

AGENT = Agent("openai-chat:m", tools=[get_weather])
def play(swap, text, session):
    swap(AGENT).run_sync(text)
""",
    "agno": """
from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.tools import tool

AGENT = Agent(model=OpenAIChat(id="m"), tools=[tool(get_weather)])
def play(swap, text, session):
    swap(AGENT.tools)
    AGENT.run(text)
""",
    "google.adk": """
from google.adk.agents import Agent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool

AGENT = Agent(name="bot", model=LiteLlm("openai/m"), tools=[FunctionTool(get_weather)])
async def play(swap, text, session):
    swap(AGENT.tools)
    await InMemoryRunner(AGENT).run_debug(text, quiet=True)
""",
    "dspy": """
import dspy

dspy.configure(lm=dspy.LM("openai/m", cache=False))
AGENT = dspy.ReAct("question -> answer", tools=[get_weather])
def play(swap, text, session):
    swap([AGENT.tools["get_weather"]])
    AGENT(question=text)
""",
    "qwen_agent": """
from qwen_agent.agents import FnCallAgent
from qwen_agent.tools.base import BaseTool, register_tool

@register_tool("get_weather")
class Weather(BaseTool):
    description = "查询天气"
    parameters = [{"name": "city", "type": "string", "required": True}]

    def call(self, params, **context):
        return {"temp": look_up(self._verify_json_format_args(params)["city"]).temp}

def play(swap, text, session):
    model = {"model": "m", "model_server": session.base_url, "generate_cfg": {"seed": 0}}
    FnCallAgent(llm=model, function_list=swap(["get_weather"])).run_nonstream([{"role": "user", "content": text}])
""",
    "langchain_mcp_adapters": """
from langchain.agents import create_agent
from langchain_mcp_adapters.tools import load_mcp_tools
from langchain_openai import ChatOpenAI
from mcp.server.fastmcp import FastMCP
from mcp.shared.memory import create_connected_server_and_client_session as connect

(server := FastMCP("weather")).tool()(get_weather)
async def play(swap, text, session):
    async with connect(server) as connection:
        agent = create_agent(ChatOpenAI(model="m"), swap(await load_mcp_tools(connection)))
        return (await agent.ainvoke({"messages": [("user", text)]}))["messages"][-2].artifact
""",
}
CREW = REPOSITORY / "agents/crewai/.venv"


def one_look_up(name):
    """A model that calls the tool once for the city in hand, in the framework's own way. Nowhere is a bad argument."""

    def script(request):
        text = json.dumps(request)
        if request.get("model") == "end":
            return "Noted."
        city = re.findall(r"Weather in ([A-Z]\w+)\.", text)[-1]
        args, done = {} if city == "Nowhere" else {"city": city}, len(seen) and seen[-1] == city
        seen.append(city)
        if name == "dspy":
            return dspy_reply("submit", answer="Done.") if done else dspy_reply("get_weather", **args)
        if name == "qwen_agent":
            asked = f"<tool_call>\n{json.dumps({'name': 'get_weather', 'arguments': args})}\n</tool_call>"
            return stream(chunk(content="Done." if done else asked), chunk("stop") | {"usage": USAGE})
        if name == "smolagents" and done:
            return calls(call("final_answer", "c2", answer="Done."))
        return "Done." if done else calls(call("get_weather", **args))

    seen = []
    return script


@pytest.mark.parametrize("name", ALIKE)
def test_the_model_is_sent_the_same_whether_a_tool_is_swapped_or_not(project, name):
    """Paris and Oslo have mocks, of which Oslo's raises. Rome and Lima are their like in `record_tools`."""
    needs("smolagents" if name == "crewai" else name)  # So that CrewAI's runs in the frameworks' session alone.
    if name == "crewai" and not CREW.is_dir():
        pytest.skip("needs CrewAI's environment")
    python = f"python = {json.dumps(str(CREW))}" if name == "crewai" else ""
    settings = (
        f'{python}\nsafe_tools = ["get_weather"]\nrecord_tools = ["get_weather"]\nmax_steps = 60\ntimeout_s = 300'
    )
    own(project, FORECAST + ALIKE[name] + BOTH_WAYS, settings)
    paris = {"returns": {"temp": 14}} | ({"artifact": {"source": "met"}} if name == "langchain" else {})
    rules = [{"when": {"city": "Paris"}, **paris}, {"when": {"city": "Oslo"}, "raises": "ConnectionError: refused"}]
    cities = "Paris Oslo Rome Lima Nowhere"
    if "mcp" in name:  # How a server words its results and errors is its own affair, so only real ones can be alike.
        rules, cities = [], "Rome Lima"
    if name == "qwen_agent":  # It leaves a bad argument to the tool's own code.
        cities = cities.removesuffix(" Nowhere")
    project.cases({"id": "a", "input": cities, "mocks": {"get_weather": rules}})
    project.model.script = one_look_up(name)
    (result,) = harness.run(record="all").results
    assert result.answer == "Done.", result.reason
    # A traceback has no frames of code that did not run.
    sent = [re.sub(r"(?:\\+n +File.*?)+(?=\\+n[^ ])", "", json.dumps(request)) for request in project.model.requests]
    assert sent[: len(sent) // 2] == sent[len(sent) // 2 :]
    unswapped = cities.removesuffix("Nowhere").split()  # These run again when the new recording is replayed.
    assert (project.root / "ran").read_text().split() == [*unswapped, "Rome", "Lima", *unswapped]
    assert [rule["when"] for rule in read(project.agent / "mocks.json")["mocks"]["get_weather"]] == [{"city": "Rome"}]
