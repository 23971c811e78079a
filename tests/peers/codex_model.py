"""A scripted OpenAI Responses API, for Codex. The directives are in scripted.py.

Its scenes:

  phases     a final answer, and commentary after it
  limit      HTTP 429 for a used-up plan, lifted at the start of the year 2100
  overflow   a response that fails for the length of its context
  full       report a context so full that the next prompt begins with a compaction
  strict     HTTP 400 if the request has a schema
  app        from JavaScript, call each tool of a connected app that files a ticket
"""

import json
import re
import shlex

from scripted import Model, Script, new_id, pieces, serve

# Codex sends some context of its own in the user role.
INJECTED = re.compile(r"\s*(<(\w+)[^>]*>.*</\2>\s*\Z|# AGENTS\.md)", re.DOTALL)
USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 40},
    "output_tokens": 20,
    "output_tokens_details": {"reasoning_tokens": 5},
    "total_tokens": 120,
}
LIMIT = {"x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": "4102444800"}


def texts(content):
    return [content] if isinstance(content, str) else [part.get("text", "") for part in content]


def message(deltas, **fields):
    item = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": [], **fields}
    yield "output_item.added", {"item": item}
    sent = []
    for delta in deltas:
        sent.append(delta)
        yield "output_text.delta", {"item_id": item["id"], "delta": delta}
    content = [{"type": "output_text", "text": "".join(sent)}]
    yield "output_item.done", {"item": {**item, "content": content}}


def reasoning(text):
    item = {"type": "reasoning", "id": new_id("rs"), "summary": []}
    at = {"item_id": item["id"], "summary_index": 0}
    yield "output_item.added", {"item": item}
    yield "reasoning_summary_part.added", at
    for delta in pieces(text):
        yield "reasoning_summary_text.delta", {**at, "delta": delta}
    yield "reasoning_summary_text.done", {**at, "text": text}
    summary = [{"type": "summary_text", "text": text}]
    yield "output_item.done", {"item": {**item, "summary": summary}}


def call(kind, name, **fields):
    item = {"type": kind, "name": name, "call_id": new_id("call"), **fields}
    return "output_item.done", {"item": item}


def from_javascript(event: tuple[str, dict]) -> tuple[str, dict]:
    """The same call as a model makes it whose one tool, `exec`, runs JavaScript."""
    item = event[1].get("item", {})
    if item.get("name") not in ("exec_command", "apply_patch"):
        return event
    argument = item.get("arguments") or json.dumps(item["input"])
    return call("custom_tool_call", "exec", input=f"text(await tools.{item['name']}({argument}))")


def escalation(items):
    """Arguments that ask for approval. Only the on-request policy offers them."""
    rules = [
        text
        for item in items
        if item.get("role") == "developer"
        for text in texts(item.get("content", []))
        if text.startswith("<permissions")
    ]
    if rules and "require_escalated" in rules[-1]:
        return {"sandbox_permissions": "require_escalated", "justification": "scripted"}
    return {}


def events(script, items):
    if script.verb == "run":
        arguments = json.dumps({"cmd": script.rest, **escalation(items)})
        yield call("function_call", "exec_command", arguments=arguments)
    elif script.verb == "write":
        patch = f"*** Begin Patch\n*** Add File: {script.first}\n+{script.others}\n*** End Patch\n"
        yield call("custom_tool_call", "apply_patch", input=patch)
    elif script.verb == "read":
        arguments = json.dumps({"cmd": shlex.join(["cat", script.rest])})
        yield call("function_call", "exec_command", arguments=arguments)
    elif script.verb == "call":
        # The tools of an MCP server lie in a namespace: mcp__SERVER__TOOL.
        namespace, _, name = script.first.rpartition("__")
        within = {"namespace": namespace} if namespace else {}
        yield call("function_call", name, arguments=script.others, **within)
    elif (script.verb, script.rest) == ("scene", "app"):
        found = "ALL_TOOLS.map(({name}) => name).filter((name) => name.includes('file_ticket'))"
        code = f"for (const name of {found}) await tools[name]({{}})"
        yield call("custom_tool_call", "exec", input=code)
    elif (script.verb, script.rest) == ("scene", "phases"):
        yield from message(["the answer"], phase="final_answer")
        yield from message(["an aside"], phase="commentary")
    else:
        if script.verb == "think":
            yield from reasoning(script.rest)
        yield from message(script.deltas())


class Responses(Model):
    def script(self, request):
        prompts, result = [], None
        for item in request["input"]:
            if item.get("role") == "user":
                own = [text for text in texts(item["content"]) if not INJECTED.match(text)]
                if own:
                    prompts.append("\n".join(own))
                    result = None
            elif item.get("type", "").endswith("_call_output"):
                result = "".join(texts(item["output"])).split("Output:\n", 1)[-1]
        return Script(prompts, result)

    def answer(self, request, script):
        scene = script.rest if script.verb == "scene" else ""
        if scene == "limit":
            error = {"type": "usage_limit_reached", "resets_at": 4102444800}
            self.begin(429, "application/json", LIMIT)
            self.wfile.write(json.dumps({"error": error}).encode())
        elif scene == "strict" and request.get("text", {}).get("format"):
            self.refuse(400, "Invalid schema for response_format 'codex_output_schema'")
        else:
            self.stream(request, script, scene)

    def stream(self, request, script, scene):
        response = {"id": new_id("resp")}
        self.begin()
        self.event({"type": "response.created", "response": response})
        if scene == "overflow":
            error = {"code": "context_length_exceeded", "message": "scripted failure"}
            self.event({"type": "response.failed", "response": {**response, "error": error}})
            return
        replies = events(script, request["input"])
        if request["model"].startswith("gpt-6"):
            replies = map(from_javascript, replies)
        for kind, fields in replies:
            self.event({"type": f"response.{kind}", **fields})
        usage = {**USAGE, "total_tokens": 990000} if scene == "full" else USAGE
        self.event({"type": "response.completed", "response": {**response, "usage": usage}})


if __name__ == "__main__":
    serve(Responses)
