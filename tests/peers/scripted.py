"""What the scripted models share: the directives, and a loopback HTTP server.

A model obeys the last line of the latest user text that is one of these:

  say TEXT         stream TEXT in several deltas
  think TEXT       think TEXT, then answer "done"
  run CMD          call the shell tool, then answer "tool said: OUTPUT"
  write PATH TEXT  call the tool that writes a file, then likewise
  read PATH        call the tool that reads a file, then likewise
  call TOOL JSON   call any tool with this input, then likewise
  slow N           N deltas, 200 ms apart
  flood N          N small deltas at once
  big N            N bytes of text in one delta
  scene NAME       a reply that only one model knows: see its file
  play JSON        for the Nth prompt of the conversation, obey the Nth of these lists of
                   directives, one for each reply. All but the last of a list are `run`
  history          answer with the number of user prompts in the conversation
  fail [STATUS]    refuse with HTTP 400, or STATUS

Without a directive it says "ok". If MODEL_LOG names a file, requests are appended to it.
"""

import json
import os
import re
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIRECTIVE = re.compile(
    r"^(?:(?:say|think|run|read) .+|(?:write|call) \S+ .+|(?:slow|flood|big) \d+"
    r"|scene \S+|play \[.+|history|fail(?: \d+)?)$",
    re.MULTILINE,
)


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def pieces(text):
    size = max(1, -(-len(text) // 3))
    return [text[at : at + size] for at in range(0, len(text), size)]


def played(prompts, result):
    """The next directive of the conversation's `play`, if it has one."""
    plays = re.findall(r"^play (\[.+)$", "\n".join(prompts), re.MULTILINE)
    if not plays:
        return None
    turns = json.loads(plays[0])
    steps = turns[min(len(prompts), len(turns)) - 1]
    # Each command prints the number of the step after it, so the model needs no memory.
    marks = re.findall(r"next-step-(\d+)", result or "")
    if result is not None and not marks:
        return None
    step = int(marks[-1]) if marks else 0
    line = steps[step] if step < len(steps) else "say done"
    return f"{line}; echo next-step-{step + 1}" if line.startswith("run ") else line


class Script:
    """What to do next, given the user's prompts and the tool result after the last, if any."""

    def __init__(self, prompts, result):
        found = DIRECTIVE.findall("".join(prompts[-1:]))
        line = found[-1] if found else "say ok"
        if result is not None:
            line = f"say tool said: {result.strip()}"
        elif line == "history":
            line = f"say {len(prompts)}"
        line = played(prompts, result) or line
        self.verb, _, self.rest = line.partition(" ")
        self.first, _, self.others = self.rest.partition(" ")

    def deltas(self):
        """The text of the answer, for a verb that calls no tool."""
        if self.verb in ("slow", "flood"):
            for n in range(int(self.rest)):
                yield f"{n} "
                if self.verb == "slow":
                    time.sleep(0.2)
        elif self.verb == "big":
            # Gemini CLI takes a repeated character for a model that is stuck in a loop.
            size = int(self.rest)
            yield "".join(f"{n:07x}-" for n in range(size // 8 + 1))[:size]
        elif self.verb == "think":
            yield "done"
        else:
            yield from pieces(self.rest)


class Model(BaseHTTPRequestHandler):
    """A subclass gives `script(request)` and `answer(request, script)`."""

    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if os.environ.get("MODEL_LOG"):
            # In one write, as requests come at the same time.
            with open(os.environ["MODEL_LOG"], "ab", buffering=0) as log:
                log.write(json.dumps({"path": self.path, "body": request}).encode() + b"\n")
        script = self.script(request)
        try:
            if script.verb == "fail" and script.rest == "429":
                # Some agents pass on only the message, and retry for as long as the header says.
                self.refuse(429, "Rate limit reached", {"retry-after-ms": "1"})
            elif script.verb == "fail":
                self.refuse(int(script.rest or 400))
            else:
                self.answer(request, script)
        except ConnectionError:
            pass  # The turn was interrupted.

    def begin(self, status=200, content_type="text/event-stream", headers=None):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, status=200, headers=None):
        self.begin(status, "application/json", headers)
        self.wfile.write(json.dumps(body).encode())

    def refuse(self, status, message="scripted failure", headers=None):
        error = {"code": status, "type": "invalid_request_error", "message": message}
        self.reply({"type": "error", "error": error}, status, headers)

    def event(self, body):
        name = f"event: {body['type']}\n" if "type" in body else ""
        self.wfile.write(f"{name}data: {json.dumps(body)}\n\n".encode())

    def log_message(self, *_):
        pass


def serve(model):
    """Prints the port, then serves until stopped."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), model)
    print(server.server_port, flush=True)
    server.serve_forever()
