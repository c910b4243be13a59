from datetime import date

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt


@tool
def get_order(order_id: str) -> dict:
    """Status and total of an order."""
    raise RuntimeError("the real order service was called")


@tool
def refund_order(order_id: str) -> dict:
    """Refund an order."""
    raise RuntimeError("a real refund was made")


TOOLS = [get_order, refund_order]
PROMPT = f"You are a shop's support agent. Today is {date.today()}. Use the tools. Answer in one sentence."
model = ChatOpenAI(model="SmolLM3-3B", temperature=0).bind_tools(TOOLS)


def think(state):
    return {"messages": [model.invoke([("system", PROMPT), *state["messages"]])]}


def approve(state):
    for call in state["messages"][-1].tool_calls:
        if (
            call["name"] == "refund_order"
            and "yes" not in interrupt(f"Refund order {call['args']['order_id']}?").lower()
        ):
            declined = {"role": "tool", "tool_call_id": call["id"], "content": "Error: the customer declined."}
            return Command(goto="think", update={"messages": [declined]})
    return Command(goto="tools")


builder = StateGraph(MessagesState)
builder.add_node(think).add_node(approve).add_node("tools", ToolNode(TOOLS))
builder.add_edge(START, "think").add_edge("tools", "think")
builder.add_conditional_edges("think", lambda state: "approve" if state["messages"][-1].tool_calls else END)
graph = builder.compile(checkpointer=InMemorySaver())
