"""A scripted OpenAI chat-completions API, for most agents. The directives are in scripted.py.

Tools and their argument names are picked from those that the request offers.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from scripted import DIRECTIVE, Model, Script, new_id, pieces, serve

Json = dict[str, Any]

# Agents wrap context of their own in tags, in the user role.
INJECTED = re.compile(r"<([\w-]+)>.*?</\1>", re.DOTALL)
USAGE = {
    "prompt_tokens": 100,
    "prompt_tokens_details": {"cached_tokens": 40},
    "completion_tokens": 20,
    "total_tokens": 120,
}
TOOLS = {
    "run": ("bash", "shell", "run_shell_command"),
    "write": ("write", "write_file", "writefile", "create"),
    "read": ("read", "read_file", "readfile", "view"),
}
ARGUMENTS = {
    "command": ("command",),
    "text": ("content", "file_text"),
    "path": ("file_path", "filePath", "path", "absolute_path"),
}
FILLERS = {"string": "scripted", "boolean": False, "integer": 30, "number": 30}


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def call(name: str, arguments: Json) -> Iterator[Json]:
    start = {"index": 0, "id": new_id("call"), "type": "function"}
    yield {"tool_calls": [{**start, "function": {"name": name, "arguments": ""}}]}
    for piece in pieces(json.dumps(arguments)):
        yield {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}


def offered_call(request: Json, verb: str, **values: str) -> Iterator[Json]:
    for tool in (tool["function"] for tool in request["tools"] if "function" in tool):
        if tool["name"].lower().rpartition("__")[2] in TOOLS[verb]:
            members = tool["parameters"]["properties"]
            required = tool["parameters"].get("required", [])
            arguments = {key: FILLERS.get(str(members[key].get("type"))) for key in required}
            for role, value in values.items():
                arguments[next(key for key in ARGUMENTS[role] if key in members)] = value
            return call(tool["name"], arguments)
    return iter([{"content": f"no tool to {verb} with"}])


def deltas(request: Json, script: Script) -> Iterator[Json]:
    if script.verb == "run":
        yield from offered_call(request, "run", command=script.rest)
    elif script.verb == "write":
        yield from offered_call(request, "write", path=script.first, text=script.others)
    elif script.verb == "read":
        yield from offered_call(request, "read", path=script.rest)
    elif script.verb == "call":
        yield from call(script.first, json.loads(script.others))
    else:
        if script.verb == "think":
            yield from ({"reasoning_content": piece} for piece in pieces(script.rest))
        yield from ({"content": piece} for piece in script.deltas())


class Chat(Model):
    def do_GET(self) -> None:
        self.reply({"object": "list", "data": [{"id": n, "object": "model"} for n in ("one", "two")]})

    def script(self, request: Json) -> Script:
        prompts: list[str] = []
        result = None
        # A request without tools is the agent's own, for a title or a summary.
        for message in request["messages"] if request.get("tools") else []:
            text = text_of(message)
            if message["role"] == "tool":
                result = text
            elif message["role"] == "assistant" and not message.get("tool_calls"):
                # Whatever follows an answer is a new prompt, even one with no directive.
                result, prompts = None, [*prompts, ""]
            elif message["role"] == "user":
                own = INJECTED.sub("\n", text)
                is_playing = any("play [" in prompt for prompt in prompts)
                if DIRECTIVE.search(own) or (is_playing and own.strip()):
                    result, prompts = None, [*filter(None, prompts), own]
        return Script(prompts, result)

    def answer(self, request: Json, script: Script) -> None:
        if not self.headers.get("Authorization", "").endswith("dummy"):
            self.refuse(401, "no API key")
            return
        head = {"id": new_id("chatcmpl"), "created": 1, "model": request.get("model")}
        if not request.get("stream"):
            text = "".join(delta.get("content", "") for delta in deltas(request, script))
            choice = {"index": 0, "message": {"role": "assistant", "content": text}}
            choices = [{**choice, "finish_reason": "stop"}]
            self.reply({**head, "object": "chat.completion", "choices": choices, "usage": USAGE})
            return

        def chunk(delta: Json, finish: str | None = None, **more: Json) -> None:
            choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
            self.event({**head, "object": "chat.completion.chunk", "choices": choices, **more})

        self.begin()
        delta: Json = {"role": "assistant", "content": ""}
        chunk(delta)
        for delta in deltas(request, script):
            chunk(delta)
        chunk({}, "tool_calls" if "tool_calls" in delta else "stop", usage=USAGE)
        self.wfile.write(b"data: [DONE]\n\n")


if __name__ == "__main__":
    serve(Chat)
