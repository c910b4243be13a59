from agents.extensions.handoff_filters import remove_all_tools

from agents import Agent, ModelSettings, Runner, function_tool, handoff, set_tracing_disabled

set_tracing_disabled(True)


@function_tool
def get_weather(city: str) -> str:
    """Current weather in a city."""
    raise RuntimeError("the real weather service was called")


COMMON = {"model": "SmolLM3-3B", "model_settings": ModelSettings(temperature=0, max_tokens=120)}
weather = Agent(
    "weather",
    handoff_description="Answers questions about the weather.",
    instructions="You are a weather assistant. Use the tool, and never guess. Answer in one sentence.",
    tools=[get_weather],
    **COMMON,
)
desk = Agent(
    "desk",
    instructions="For any weather question, call the transfer_to_weather tool.",
    handoffs=[handoff(weather, input_filter=remove_all_tools)],
    **COMMON,
)


async def run(session):
    session.swap(weather.tools)
    return (await Runner.run(desk, session.input)).final_output
