from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


@tool
def get_weather(city: str) -> dict:
    """Current weather in a city."""
    raise RuntimeError("the real weather service was called")


def run(session):
    model = ChatOpenAI(model=session.model, temperature=0)
    prompt = "You are a weather assistant. Use the tool, and never guess. Answer in one sentence."
    agent = create_agent(model, session.swap([get_weather]), system_prompt=prompt)
    return agent.invoke({"messages": [("user", session.input)]})["messages"][-1].text
