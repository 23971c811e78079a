"""A scripted Anthropic Messages API, for Claude Code. The directives are in scripted.py.

Its scenes:

  cut        stop at the limit of output tokens, after the text "cut", if it is the first reply
  refusal    stop with a refusal
  full       report a context so full that the next prompt begins with a compaction
  limit      HTTP 429, lifted at the start of the year 2100
  overflow   HTTP 400 for a prompt that is too long
"""

import json

from scripted import Model, Script, new_id, pieces, serve

# Claude Code sends notes of its own in the user role.
INJECTED = ("<system-reminder>", "[Request interrupted")
STOPS = {"cut": "max_tokens", "refusal": "refusal"}
LIMIT = {
    "anthropic-ratelimit-unified-status": "rejected",
    "anthropic-ratelimit-unified-reset": "4102444800",
    "x-should-retry": "false",
}


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def tool(name, arguments):
    start = {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}}
    parts = pieces(json.dumps(arguments))
    return start, [{"type": "input_json_delta", "partial_json": part} for part in parts]


def content(script):
    """Yields each content block with its deltas."""
    if script.verb == "run":
        yield tool("Bash", {"command": script.rest, "description": "Run a command"})
    elif script.verb == "write":
        yield tool("Write", {"file_path": script.first, "content": script.others})
    elif script.verb == "read":
        yield tool("Read", {"file_path": script.rest})
    elif script.verb == "call":
        yield tool(script.first, json.loads(script.others))
    else:
        if script.verb == "think":
            deltas = [{"type": "thinking_delta", "thinking": part} for part in pieces(script.rest)]
            deltas.append({"type": "signature_delta", "signature": "c2NyaXB0ZWQ="})
            yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
        deltas = ({"type": "text_delta", "text": delta} for delta in script.deltas())
        yield {"type": "text", "text": ""}, deltas


class Messages(Model):
    def script(self, request):
        prompts, result = [], None
        for message in request["messages"]:
            for block in blocks(message["content"]) if message["role"] == "user" else []:
                if block["type"] == "tool_result":
                    result = "".join(b.get("text", "") for b in blocks(block.get("content", "")))
                elif block["type"] == "text" and not block["text"].startswith(INJECTED):
                    prompts.append(block["text"])
                    result = None
        return Script(prompts, result)

    def answer(self, request, script):
        scene = script.rest if script.verb == "scene" else ""
        if scene == "cut" and any(said["role"] == "assistant" for said in request["messages"]):
            scene = ""
        if scene == "limit":
            self.refuse(429, headers=LIMIT)
        elif scene == "overflow":
            self.refuse(400, "prompt is too long: 2000000 tokens > 1000000 maximum")
        elif request.get("stream"):
            self.stream(request, script, scene)
        else:
            self.refuse(400)

    def stream(self, request, script, scene):
        message = {"id": new_id("msg"), "type": "message", "role": "assistant", "content": []}
        usage = {"input_tokens": 990000 if scene == "full" else 10, "output_tokens": 1}
        message.update(model=request["model"], stop_reason=None, usage=usage)
        self.begin()
        self.event({"type": "message_start", "message": message})
        for index, (start, deltas) in enumerate(content(script)):
            self.event({"type": "content_block_start", "index": index, "content_block": start})
            for delta in deltas:
                self.event({"type": "content_block_delta", "index": index, "delta": delta})
            self.event({"type": "content_block_stop", "index": index})
        stop = "tool_use" if start["type"] == "tool_use" else STOPS.get(scene, "end_turn")
        delta = {"stop_reason": stop, "stop_sequence": None}
        self.event({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 5}})
        self.event({"type": "message_stop"})


if __name__ == "__main__":
    serve(Messages)
