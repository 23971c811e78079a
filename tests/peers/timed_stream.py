"""Both ends of a streamed answer over TLS, for the benchmark.

    timed_stream.py serve CERTIFICATE KEY    answers a request that has the key `real-token`
    timed_stream.py URL                      prints the median seconds that a piece was on its way

`/pieces/N` is N lines, each with the time at which it was sent, and `/megabytes/N` is that much.
"""

import os
import ssl
import statistics
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen


class Stream(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_request(self, code: object = "", size: object = "") -> None:
        pass

    def piece(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def do_GET(self) -> None:
        if self.headers["Authorization"] != "Bearer real-token":
            self.send_error(401)
            return
        _, kind, count = self.path.split("/")
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        for _ in range(int(count)):
            if kind == "megabytes":
                self.piece(bytes(1_000_000))
            else:
                # As between a model's tokens, every process on the way falls asleep.
                time.sleep(0.005)
                self.piece(b"%f\n" % time.monotonic())
        self.piece(b"")


def serve(certificate: str, key: str) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ThreadingHTTPServer(("", 443), Stream)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    print("ready", flush=True)
    server.serve_forever()


def receive(url: str) -> None:
    with urlopen(Request(url, headers={"Authorization": f"Bearer {os.environ['TOKEN']}"})) as answer:
        print(statistics.median(time.monotonic() - float(line) for line in answer))


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(*sys.argv[2:])
    else:
        receive(sys.argv[1])
