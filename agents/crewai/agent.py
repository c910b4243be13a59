from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool


@tool
def get_weather(city: str) -> str:
    """Current weather in a city."""
    raise RuntimeError("the real weather service was called")


def run(session):
    forecaster = Agent(
        role="Weather assistant",
        goal="Use the tool, and never guess.",
        backstory="You answer in one sentence.",
        tools=session.swap([get_weather]),
        llm=LLM(model=session.model, provider="openai", temperature=0),
    )
    task = Task(description=session.input, expected_output="One sentence.", agent=forecaster)
    return Crew(agents=[forecaster], tasks=[task]).kickoff().raw
