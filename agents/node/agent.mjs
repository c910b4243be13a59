import { createInterface } from "node:readline";

const post = async (url, body) => {
  const response = await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
};

const messages = [{ role: "system", content: "You are a weather assistant. Use the tool, and never guess. Answer in one sentence." }];

for await (const line of createInterface({ input: process.stdin })) {
  const turn = JSON.parse(line);
  const tools = turn.tools.map((tool) => ({ type: "function", function: tool }));
  messages.push({ role: "user", content: turn.input });
  for (;;) {
    const request = JSON.stringify({ model: turn.model, temperature: 0, messages, tools });
    const { message } = (await post(`${process.env.OPENAI_BASE_URL}/chat/completions`, request)).choices[0];
    messages.push(message);
    if (!message.tool_calls?.length) break;
    for (const call of message.tool_calls) {
      const result = await post(`${process.env.HARNESS_TOOLS_URL}/${call.function.name}`, call.function.arguments);
      messages.push({ role: "tool", tool_call_id: call.id, content: JSON.stringify(result) });
    }
  }
  console.log(JSON.stringify({ answer: messages.at(-1).content }));
}
