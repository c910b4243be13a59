import json

PROMPT = "You are a weather assistant. Use the tool, and never guess. Answer in one sentence."


def run(session):
    messages = session.state.setdefault("messages", [{"role": "system", "content": PROMPT}])
    messages.append({"role": "user", "content": session.input})
    tools = [{"type": "function", "function": tool} for tool in session.tool_definitions]
    while True:
        request = {"model": session.model, "messages": messages, "tools": tools, "temperature": 0}
        with session.client.chat.completions.create(
            **request, stream=True, stream_options={"include_usage": True}
        ) as stream:
            reply = collect(stream)
        messages.append(reply)
        if "tool_calls" not in reply:
            return reply["content"]
        for call in reply["tool_calls"]:
            result = session.tools[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
            messages.append(
                {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result, ensure_ascii=False)}
            )


def collect(stream):
    text, calls = "", {}
    for delta in (chunk.choices[0].delta for chunk in stream if chunk.choices):
        text += delta.content or ""
        for part in delta.tool_calls or ():
            function = {"name": part.function.name, "arguments": ""}
            call = calls.setdefault(part.index, {"id": part.id, "type": "function", "function": function})
            call["function"]["arguments"] += part.function.arguments or ""
    return {"role": "assistant", "content": text} | ({"tool_calls": list(calls.values())} if calls else {})
