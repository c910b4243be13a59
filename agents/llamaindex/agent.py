from llama_index.core.agent.workflow import ReActAgent
from llama_index.core.tools import FunctionTool
from llama_index.llms.openai_like import OpenAILike


def get_weather(city: str) -> dict:
    """Current weather in a city."""
    raise RuntimeError("the real weather service was called")


async def run(session):
    llm = OpenAILike(
        model=session.model,
        is_chat_model=True,
        temperature=0,
        max_tokens=200,
        additional_kwargs={"stop": ["Observation:"]},
    )
    agent = ReActAgent(tools=session.swap([FunctionTool.from_defaults(get_weather)]), llm=llm, streaming=False)
    return str(await agent.run(session.input))
