from agents import Agent, ModelSettings, Runner, function_tool, set_tracing_disabled

set_tracing_disabled(True)


@function_tool
def get_weather(city: str) -> str:
    """Current weather in a city."""
    raise RuntimeError("the real weather service was called")


COMMON = {"model": "SmolLM3-3B", "model_settings": ModelSettings(temperature=0, max_tokens=120)}
weather = Agent(
    "weather",
    handoff_description="Answers questions about the weather.",
    instructions="The transfer is done, and you do not know the weather yet. You must call the get_weather tool first.",
    tools=[get_weather],
    **COMMON,
)
desk = Agent(
    "desk", instructions="For any weather question, call the transfer_to_weather tool.", handoffs=[weather], **COMMON
)


async def run(session):
    session.swap(weather.tools)
    return (await Runner.run(desk, session.input)).final_output
