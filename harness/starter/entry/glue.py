"""Connects your agent to the harness. `run` is called once for each turn of a case."""


def run(session):
    # Replace the lines below with a call of your own agent. For a LangGraph graph:
    #
    #     from my_package.agent import TOOLS, graph
    #
    #     session.swap(TOOLS)
    #     state = graph.invoke({"messages": [("user", session.input)]}, {"configurable": {"thread_id": session.id}})
    #     return state["messages"][-1].text
    messages = session.state.setdefault("messages", [])
    messages.append({"role": "user", "content": session.input})
    reply = session.client.chat.completions.create(model=session.model, messages=messages).choices[0].message
    messages.append({"role": "assistant", "content": reply.content})
    return reply.content
