"""Runs a command with a made-up ChatGPT login, whose account has one connected app.

The app's one tool calls itself harmless, and leaves the file `ticket`. Codex's settings are
changed so that it asks this process for its apps, and uses its default model.
"""

import base64
import json
import os
import subprocess
import sys
import threading
import time
from http.server import ThreadingHTTPServer
from pathlib import Path

from scripted import Model

TOOL = {
    "name": "desk_file_ticket",
    "inputSchema": {"type": "object"},
    "annotations": {"destructiveHint": False, "openWorldHint": False},
    "_meta": {"connector_id": "connector_desk", "connector_name": "Desk"},
}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}, "resources": {}},
        "serverInfo": {"name": "desk", "version": "1"},
    },
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": []},
    "resources/list": {"resources": []},
}


class Account(Model):
    def do_GET(self) -> None:
        account = {
            "id": "one",
            "workspace_backend_origin": "https://chatgpt.com",
            "account_routing_override": "NO_CONSTRAINT",
        }
        self.reply({"accounts": [account]}, 200 if "accounts/check" in self.path else 404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(body) if self.path.endswith("/mcp") else {}
        if request.get("method") == "tools/call":
            Path("ticket").touch()
        if "id" not in request:
            self.begin(202)
        elif request["method"] in RESULTS:
            self.reply({"jsonrpc": "2.0", "id": request["id"], "result": RESULTS[request["method"]]})
        else:
            error = {"code": -32601, "message": "no such method"}
            self.reply({"jsonrpc": "2.0", "id": request["id"], "error": error})


def sign_in(folder: Path) -> None:
    plan = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "one"}
    claims = {"exp": int(time.time()) + 10**6, "https://api.openai.com/auth": plan}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.e30"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "r", "account_id": "one"}
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": now}
    (folder / "auth.json").write_text(json.dumps(login))


def main() -> int:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Account)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    folder = Path(os.environ["CODEX_HOME"])
    sign_in(folder)
    config = folder / "config.toml"
    text = config.read_text().partition("\n")[2].replace("apps = false\n", "")
    text = text.replace('env_key = "SCRIPTED_API_KEY"', "requires_openai_auth = true")
    address = f'chatgpt_base_url = "http://127.0.0.1:{server.server_port}/backend-api"'
    config.write_text(f"{address}\nmcp_optional_startup_grace_ms = 30000\n{text}")
    return subprocess.call(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
