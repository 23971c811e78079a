"""The vendors' hosts under their real names, over HTTPS, in front of the scripted models.

It needs a network namespace of its own, in which ADDRESS is on the loopback, and runs in a folder
that has `host.pem` and `host.key`. A secret counts if it holds MARK. A refresh token counts once,
and an access token until it is called `expired`. It also serves a company's proxy, and a local
model on plain HTTP. Each request is appended to `requests.jsonl`.

Two files steer it. While `streamed` exists, the end of an answer waits until the events in `events`
show its beginning. While `hold` exists, the answer to a refresh waits.
"""

import base64
import hashlib
import http.client
import json
import select
import socket
import ssl
import struct
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from chat_model import Chat
from claude_model import Messages
from codex_model import Responses
from gemini_model import Gemini

Json = dict[str, Any]

ADDRESS = "203.0.113.7"
PROXY_PORT, LOCAL_PORT = 3128, 11434
MARK = "REALSECRET"
CREDENTIAL_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
PATIENCE = 60

lock = threading.Lock()
spent: set[str] = set()
# Each request for a message, by the id of its reply: pi sends only what follows that.
threads: dict[str, Json] = {}


def start(server: ThreadingHTTPServer) -> int:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


PORTS: dict[type, int] = {
    model: start(ThreadingHTTPServer(("127.0.0.1", 0), model))
    for model in (Chat, Messages, Responses, Gemini)
}


def note(**record: Any) -> None:
    with lock, open("requests.jsonl", "a", encoding="utf-8") as log:
        print(json.dumps(record), file=log)


def wait_until(condition: Callable[[], bool]) -> bool:
    limit = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < limit:
        time.sleep(0.02)
    return condition()


def jwt(signature: str, lifetime: int) -> str:
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"}
    claims = {"exp": int(time.time()) + lifetime, "https://api.openai.com/auth": account}
    parts = [json.dumps(part).encode() for part in ({"alg": "RS256"}, claims)]
    return ".".join([*(base64.urlsafe_b64encode(it).decode().rstrip("=") for it in parts), signature])


def new_tokens(host: str) -> Json:
    access, refresh, identity = (f"{MARK}{kind}{uuid.uuid4().hex}" for kind in ("Access", "Refresh", "Id"))
    tokens = {"access_token": f"sk-ant-oat01-{access}", "refresh_token": refresh, "expires_in": 36000}
    if host == "auth.openai.com":
        return {**tokens, "access_token": jwt(access, 864000), "id_token": jwt(identity, 864000)}
    return {**tokens, "token_type": "Bearer", "scope": "user:inference user:profile"}


def has_bash(request: Json) -> bool:
    """The tools may be listed anywhere in a request."""
    return '"name": "bash"' in json.dumps(request)


def model_events(model: type, path: str, body: Json) -> Iterator[Json]:
    """What the scripted model streams, or its one reply."""
    connection = http.client.HTTPConnection("127.0.0.1", PORTS[model])
    # Under its own name, a newer model would be scripted to call Codex's JavaScript tool.
    asked = {**body, "model": "m"} if has_bash(body) else body
    connection.request("POST", path, json.dumps(asked), {"Authorization": "Bearer dummy"})
    has_waited = not Path("streamed").exists()
    for line in connection.getresponse():
        text = line.decode().removeprefix("data: ")
        if "LAST" in text and not has_waited:
            has_waited = True
            note(streamed=wait_until(lambda: "text.delta" in Path("events").read_text("utf-8")))
        if text.startswith("{"):
            yield from for_any_agent(json.loads(text), body)


def for_any_agent(event: Json, request: Json) -> Iterator[Json]:
    """The scripted models speak to Claude Code and Codex. Others have `bash`, and want more members."""
    if event.get("type") == "message_start":
        threads[event["message"]["id"]] = request
    if has_bash(request) and event.get("content_block", {}).get("name") == "Bash":
        event["content_block"]["name"] = "bash"
    if event.get("type", "").startswith("response."):
        event.update(output_index=0, content_index=0)
        event.get("response", {}).update(created_at=1, model=request["model"], status="completed")
    if has_bash(request) and (item := event.get("item", {})).get("name") == "exec_command":
        arguments = {"command": json.loads(item["arguments"])["cmd"], "description": "scripted"}
        item.update(id=item["call_id"], name="bash", arguments=json.dumps(arguments), status="completed")
        yield {**event, "type": "response.output_item.added"}
    yield event


def aws_frame(event: Json) -> bytes:
    pairs = ((b":event-type", b"chunk"), (b":message-type", b"event"))
    headers = b"".join(bytes([len(a)]) + a + b"\x07" + struct.pack(">H", len(b)) + b for a, b in pairs)
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def copilot_model(name: str) -> Json:
    limits = {"max_context_window_tokens": 200000, "max_output_tokens": 8000, "max_prompt_tokens": 190000}
    supports = {"streaming": True, "tool_calls": True}
    return {
        "id": name,
        "name": name,
        "vendor": "OpenAI",
        "version": name,
        "model_picker_enabled": True,
        "policy": {"state": "enabled"},
        "supported_endpoints": ["/chat/completions"],
        "capabilities": {"type": "chat", "family": name, "limits": limits, "supports": supports},
    }


ACCOUNT = {"id": "a", "workspace_backend_origin": "https://chatgpt.com"}
COPILOT_API = {"api": "https://api.individual.githubcopilot.com"}
COPILOT_TOKEN = f"tid=a;proxy-ep=proxy.business.githubcopilot.com;8kp=1:{MARK}short"
SESSION = {"session_token": "chosen", "expires_at": 4102444800}
TIER = {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "sample"}

# What an agent asks besides its model, by the end of the path.
REPLIES: dict[str, Json] = {
    "/accounts/check": {"accounts": [{**ACCOUNT, "account_routing_override": "NO_CONSTRAINT"}]},
    "/copilot_internal/user": {"login": "a", "chat_enabled": True, "endpoints": COPILOT_API},
    "/copilot_internal/v2/token": {"token": COPILOT_TOKEN, "expires_at": 4102444800},
    "githubcopilot.com/models": {"data": [copilot_model("gpt-4.1")]},
    "/models/session": {"selected_model": "gpt-4.1", "available_models": ["gpt-4.1"], **SESSION},
    "api.github.com/user": {"login": "a", "id": 1},
    "/tokeninfo": {"expires_in": 3600, "scope": "openid"},
    "/userinfo": {"email": "a@example.test"},
    ":loadCodeAssist": TIER,
    ":listExperiments": {},
    ":retrieveUserQuota": {},
}


class Vendor(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: Any) -> None:
        pass

    def begin(self, status: int, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Connection", "close")
        self.end_headers()

    def reply(self, body: Json, status: int = 200) -> None:
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def do_GET(self) -> None:
        self.do_POST()

    def do_POST(self) -> None:
        host, path, body = self.headers["Host"], self.path.partition("?")[0], self.body()
        credentials = " ".join(self.headers[name] or "" for name in CREDENTIAL_HEADERS).strip()
        if path.endswith("/token") and self.command == "POST":
            self.grant(host, path, body.decode())
            return
        is_local = self.server.server_address == ("127.0.0.1", LOCAL_PORT)
        is_valid = MARK in credentials and "expired" not in credentials
        is_valid |= credentials.startswith("AWS4-HMAC-SHA256 Credential=AKIAa/")
        is_upgrade = self.headers["Upgrade"] is not None
        note(host=host, path=path, sent=credentials, upgrade=is_upgrade)
        reply = next((it for end, it in REPLIES.items() if (host + path).endswith(end)), None)
        if not (is_valid or is_local):
            self.reply({"error": {"type": "authentication_error", "message": "no login"}}, 401)
        elif reply is not None:
            self.reply(reply)
        elif is_upgrade:
            self.converse()
        elif not (body.startswith(b"{") and self.answer(path, json.loads(body))):
            self.reply({"error": {"message": "not found"}}, 404)

    def grant(self, host: str, path: str, text: str) -> None:
        form = json.loads(text) if text.startswith("{") else dict(parse_qsl(text))
        token, tokens = form.get("refresh_token", ""), new_tokens(host)
        with lock:
            is_valid = form.get("grant_type") == "refresh_token" and MARK in token and token not in spent
            # Google alone lets a refresh token be used again.
            if host == "oauth2.googleapis.com":
                del tokens["refresh_token"]
            elif is_valid:
                spent.add(token)
        issued = tokens.get("refresh_token", tokens["access_token"]) if is_valid else None
        note(host=host, path=path, sent=text, grant=form.get("grant_type"), issued=issued)
        if Path("hold").exists():
            Path("holding").touch()
            wait_until(lambda: not Path("hold").exists())
        self.reply(*((tokens, 200) if is_valid else ({"error": "invalid_grant"}, 400)))

    def answer(self, path: str, body: Json) -> bool:
        """Answers a model call, in the form of the service at this path."""
        if earlier := threads.get(body.get("thread", {}).get("previous_message_id")):
            body = {**earlier, "messages": earlier["messages"] + body["messages"]}
        if path.endswith("/invoke-with-response-stream"):
            self.begin(200, "application/vnd.amazon.eventstream")
            for event in model_events(Messages, path, {**body, "model": "m", "stream": True}):
                self.wfile.write(aws_frame(event))
        elif path.endswith(("/messages", ":streamRawPredict")) and body.get("stream"):
            self.stream(model_events(Messages, path, {"model": "m", **body}))
        elif path.endswith("/responses"):
            self.stream(model_events(Responses, path, body))
        elif path.endswith("/chat/completions") and body.get("stream"):
            self.stream(model_events(Chat, path, body))
            self.wfile.write(b"data: [DONE]\n\n")
        elif path.endswith("/chat/completions"):
            self.reply(next(model_events(Chat, path, body)))
        elif path.endswith((":streamGenerateContent", ":generateContent", ":countTokens")):
            events = model_events(Gemini, path, body.get("request", body))
            events = ({"response": it} for it in events) if "request" in body else events
            self.stream(events) if ":stream" in path else self.reply(next(events))
        else:
            return False
        return True

    def stream(self, events: Iterator[Json]) -> None:
        self.begin(200, "text/event-stream")
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def converse(self) -> None:
        """The Responses API on a WebSocket, where a request has only what is new."""
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        self.end_headers()
        self.close_connection = True
        items: list[Json] = []
        while request := self.receive():
            items = (items if request.get("previous_response_id") else []) + request["input"]
            if request.get("generate") is False:
                self.send({"type": "response.completed", "response": {"id": "warm"}})
                continue
            note(answered_on_websocket=True)
            for event in model_events(Responses, "/responses", {**request, "input": items}):
                self.send(event)

    def receive(self) -> Json | None:
        message = b""
        while len(head := self.rfile.read(2)) == 2 and head[0] & 15 != 8:
            size = head[1] & 127
            if size > 125:
                size = int.from_bytes(self.rfile.read(2 if size == 126 else 8))
            mask, data = self.rfile.read(4), self.rfile.read(size)
            if head[0] & 15 < 8:
                message += (int.from_bytes(data) ^ int.from_bytes((mask * size)[:size])).to_bytes(size)
                if head[0] & 128:
                    return json.loads(message)
        return None

    def send(self, event: Json) -> None:
        data = json.dumps(event).encode()
        size = bytes([len(data)]) if len(data) < 126 else b"\x7e" + struct.pack(">H", len(data))
        self.wfile.write(b"\x81" + size + data)


class CompanyProxy(BaseHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass

    def do_CONNECT(self) -> None:
        login = "Basic " + base64.b64encode(f"me:{MARK}".encode()).decode()
        is_known = self.headers["Proxy-Authorization"] == login
        self.send_response(200 if is_known else 407)
        self.end_headers()
        if not is_known:
            return
        note(proxied=self.path)
        with socket.create_connection((ADDRESS, 443)) as server:
            other = {self.connection: server, server: self.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


class Quiet(ThreadingHTTPServer):
    """Clients go away in the middle, and refuse certificates."""

    request_queue_size = 128

    def handle_error(self, *_: Any) -> None:
        pass


def main() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("host.pem", "host.key")
    secure = Quiet((ADDRESS, 443), Vendor)
    secure.socket = context.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
    start(Quiet(("127.0.0.1", LOCAL_PORT), Vendor))
    start(Quiet(("127.0.0.1", PROXY_PORT), CompanyProxy))
    print(jwt(f"{MARK}expired", -100), flush=True)
    secure.serve_forever()


if __name__ == "__main__":
    main()
