"""A scripted Gemini API, for Gemini CLI. The directives are in scripted.py."""

import json

from scripted import Model, Script, serve

# Gemini CLI sends context of its own in the user role.
INJECTED = "<session_context>"
USAGE = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}


def call(name, arguments):
    return {"functionCall": {"name": name, "args": arguments}}


def parts(script):
    """Yields the parts of the reply, one for each streamed chunk."""
    if script.verb == "run":
        yield call("run_shell_command", {"command": script.rest})
    elif script.verb == "write":
        yield call("write_file", {"file_path": script.first, "content": script.others})
    elif script.verb == "read":
        yield call("read_file", {"file_path": script.rest})
    elif script.verb == "call":
        yield call(script.first, json.loads(script.others))
    else:
        if script.verb == "think":
            yield {"text": "**Thinking**\n" + script.rest, "thought": True}
        yield from ({"text": delta} for delta in script.deltas())


def chunk(content, last=False):
    candidate = {"content": {"role": "model", "parts": content}, "index": 0}
    if last:
        return {"candidates": [{**candidate, "finishReason": "STOP"}], "usageMetadata": USAGE}
    return {"candidates": [candidate]}


class Gemini(Model):
    def script(self, request):
        prompts, result = [], None
        for turn in request.get("contents", []):
            for part in turn.get("parts", []) if turn.get("role") == "user" else []:
                if "functionResponse" in part:
                    response = part["functionResponse"]["response"]
                    result = str(response.get("output", response.get("error", response)))
                elif "text" in part and not part["text"].startswith(INJECTED):
                    prompts.append(part["text"])
                    result = None
        return Script(prompts, result)

    def answer(self, _request, script):
        if ":countTokens" in self.path:
            self.reply({"totalTokens": 10})
        elif ":streamGenerateContent" in self.path:
            self.begin()
            for part in parts(script):
                self.event(chunk([part]))
            self.event(chunk([{"text": ""}], last=True))
        else:
            self.reply(chunk(list(parts(script)), last=True))


if __name__ == "__main__":
    serve(Gemini)
