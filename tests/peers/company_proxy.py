"""A company's network on loopback: a proxy that wants a login, and a site behind it.

    company_proxy.py CERTIFICATE KEY

The site serves the current folder, on port 80 and with TLS on 443. The proxy is on port 3128, takes
the login `me:p@ss`, and leads every name to that site. Each prints the requests that it gets.
"""

import base64
import select
import socket
import ssl
import sys
import threading
from http.server import (
    BaseHTTPRequestHandler,
    SimpleHTTPRequestHandler,
    ThreadingHTTPServer,
)
from urllib.parse import urlsplit

LOGIN = "Basic " + base64.b64encode(b"me:p@ss").decode()


def note(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


class Site(SimpleHTTPRequestHandler):
    def log_request(self, code: object = "", size: object = "") -> None:
        logins = (self.headers.get(name, "") for name in ("Authorization", "Proxy-Authorization"))
        note(f"site {self.headers['Host']} {''.join(logins)}".strip())


class Proxy(BaseHTTPRequestHandler):
    def join(self, host: str, port: int, opening: bytes) -> None:
        if self.headers["Proxy-Authorization"] != LOGIN:
            self.send_error(407)
            return
        note(f"proxy {host}")
        with socket.create_connection(("127.0.0.1", port)) as site:
            site.sendall(opening)
            if not opening:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {site: self.connection, self.connection: site}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def do_CONNECT(self) -> None:
        host, _, port = self.path.rpartition(":")
        self.join(host, int(port), b"")

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        request = f"GET {url.path} HTTP/1.0\r\nHost: {url.netloc}\r\n\r\n"
        self.join(url.netloc, 80, request.encode())


def main() -> None:
    plain, secure = (ThreadingHTTPServer(("", port), Site) for port in (80, 443))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[1], sys.argv[2])
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    proxy = ThreadingHTTPServer(("127.0.0.1", 3128), Proxy)
    for server in (plain, secure):
        threading.Thread(target=server.serve_forever, daemon=True).start()
    note("ready")
    proxy.serve_forever()


if __name__ == "__main__":
    main()
