from langgraph.types import Command
from shop.support import TOOLS, graph


def run(session):
    session.swap(TOOLS)
    config = {"configurable": {"thread_id": session.id}}
    paused = graph.get_state(config).interrupts
    state = graph.invoke(Command(resume=session.input) if paused else {"messages": [("user", session.input)]}, config)
    return state["__interrupt__"][0].value if "__interrupt__" in state else state["messages"][-1].text
