import json

import anthropic

PROMPT = "You are a weather assistant. Use the tool, and never guess. Answer in one sentence."


def run(session):
    client = anthropic.Anthropic()
    tools = [
        {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
        for t in session.tool_definitions
    ]
    messages = [{"role": "user", "content": session.input}]
    while True:
        with client.messages.stream(
            model=session.model, max_tokens=200, system=PROMPT, tools=tools, messages=messages
        ) as stream:
            reply = stream.get_final_message()
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return "".join(block.text for block in reply.content if block.type == "text")
        results = [
            {
                "type": "tool_result",
                "tool_use_id": call.id,
                "content": json.dumps(session.tools[call.name](**call.input)),
            }
            for call in calls
        ]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
