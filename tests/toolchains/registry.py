"""registry.py ADDRESS: a registry for cargo, npm, pip, Go, Maven and RubyGems, with tiny packages.

It prints its port, and then each request on stderr.
"""

import base64
import gzip
import hashlib
import io
import json
import re
import sys
import tarfile
import zipfile
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NAME = "(one|two|old)"
DEBIAN_MAVEN = Path("/usr/share/maven-repo")


def tar(files: dict[str, bytes]) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for path, content in files.items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def tarball(files: dict[str, str]) -> bytes:
    return gzip.compress(tar({path: text.encode() for path, text in files.items()}), mtime=0)


def zipped(files: dict[str, str]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return data.getvalue()


def crate(name: str) -> bytes:
    return tarball({
        f"{name}-1.0.0/Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"\n',
        f"{name}-1.0.0/src/lib.rs": f'pub const NAME: &str = "{name}";\n',
    })


def crate_index(name: str) -> str:
    digest = hashlib.sha256(crate(name)).hexdigest()
    return json.dumps({"name": name, "vers": "1.0.0", "deps": [], "cksum": digest, "features": {}})


def npm_manifest(name: str) -> dict[str, object]:
    return {"name": name, "version": "1.0.0", "bin": {name: "main.js"}}


def npm_package(name: str) -> bytes:
    return tarball({
        "package/package.json": json.dumps(npm_manifest(name)),
        "package/main.js": f"#!/usr/bin/env node\nconsole.log('{name}')\n",
    })


def npm_index(name: str) -> str:
    package = npm_package(name)
    dist = {
        "tarball": f"{base}/npm/{name}-1.0.0.tgz",
        "shasum": hashlib.sha1(package).hexdigest(),
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(package).digest()).decode(),
    }
    versions = {"1.0.0": {**npm_manifest(name), "dist": dist}}
    return json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions})


def wheel(name: str) -> bytes:
    info = f"{name}-1.0.0.dist-info"
    files = {
        f"{name}.py": f"def main(): print('{name}')\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    record = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    return zipped({**files, f"{info}/RECORD": record})


def wheel_index(name: str) -> str:
    file = f"{name}-1.0.0-py3-none-any.whl"
    return f'<!DOCTYPE html><a href="../{file}#sha256={hashlib.sha256(wheel(name)).hexdigest()}">{file}</a>'


def go_module(name: str) -> bytes:
    top = f"example.test/{name}@v1.0.0"
    return zipped({
        f"{top}/go.mod": f"module example.test/{name}\n",
        f"{top}/name.go": f'package {name}\nconst Name = "{name}"\n',
    })


def pom(name: str) -> str:
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId>"
        f"<artifactId>{name}</artifactId><version>1.0.0</version></project>"
    )


def gem(name: str) -> bytes:
    specification = f"""--- !ruby/object:Gem::Specification
name: {name}
version: !ruby/object:Gem::Version
  version: 1.0.0
platform: ruby
authors: [Tester]
summary: {name}
files: [lib/{name}.rb]
require_paths: [lib]
specification_version: 4
"""
    return tar({
        "metadata.gz": gzip.compress(specification.encode(), mtime=0),
        "data.tar.gz": tarball({f"lib/{name}.rb": f"puts '{name}'\n"}),
    })


def gem_info(name: str) -> str:
    return f"---\n1.0.0 |checksum:{hashlib.sha256(gem(name)).hexdigest()}\n"


def gem_versions(_: str) -> str:
    digests = {name: hashlib.md5(gem_info(name).encode()).hexdigest() for name in ["one", "two"]}
    return "---\n" + "".join(f"{name} 1.0.0 {digest}\n" for name, digest in digests.items())


def debian_artifact(path: str) -> bytes | None:
    file = DEBIAN_MAVEN / path
    if ".." not in path and file.is_file():
        return file.read_bytes()
    # Maven adds an old version of this to each plugin that names none.
    if "/plexus-utils/1.1/" in path:
        return debian_artifact(path.replace("1.1", "2.x"))
    return None


def checksum(path: str) -> str | None:
    body = answer(path)
    return None if body is None else hashlib.sha1(body).hexdigest()


ROUTES: dict[str, Callable[[str], bytes | str | None]] = {
    "/cargo/(config).json": lambda _: json.dumps({"dl": f"{base}/cargo/files"}),
    f"/cargo/3/./{NAME}": crate_index,
    f"/cargo/files/{NAME}/1.0.0/download": crate,
    f"/npm/{NAME}": npm_index,
    f"/npm/{NAME}-1.0.0.tgz": npm_package,
    f"/pypi/{NAME}/": wheel_index,
    f"/pypi/{NAME}-1.0.0-py3-none-any.whl": wheel,
    f"/go/example.test/{NAME}/@v/list": lambda _: "v1.0.0\n",
    f"/go/example.test/{NAME}/@v/v1.0.0.info": lambda _: '{"Version": "v1.0.0"}',
    f"/go/example.test/{NAME}/@v/v1.0.0.mod": lambda name: f"module example.test/{name}\n",
    f"/go/example.test/{NAME}/@v/v1.0.0.zip": go_module,
    "/ruby/(versions)": gem_versions,
    f"/ruby/info/{NAME}": gem_info,
    f"/ruby/gems/{NAME}-1.0.0.gem": gem,
    "(/maven/.*).sha1": checksum,
    f"/maven/test/{NAME}/1.0.0/.*.pom": pom,
    f"/maven/test/{NAME}/1.0.0/.*.jar": lambda name: zipped({"name": f"{name}\n"}),
    "/maven/+(.*)": debian_artifact,
}


def answer(path: str) -> bytes | None:
    for pattern, make in ROUTES.items():
        if match := re.fullmatch(pattern, path):
            body = make(match[1])
            return body.encode() if isinstance(body, str) else body
    return None


class Registry(BaseHTTPRequestHandler):
    def do_HEAD(self) -> None:
        body = answer(self.path)
        kind = "text/html" if self.path.endswith("/") else "application/json"
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()

    def do_GET(self) -> None:
        self.do_HEAD()
        self.wfile.write(answer(self.path) or b"")


class Server(ThreadingHTTPServer):
    def server_bind(self) -> None:
        # The usual one looks the address up, which without a network takes long.
        self.socket.bind(self.server_address)


server = Server((sys.argv[1], 0), Registry)
port = server.socket.getsockname()[1]
base: str = f"http://{sys.argv[1]}:{port}"
print(port, flush=True)
server.serve_forever()
