"""A local server that answers the Hugging Face client as the hub does, for one tiny network."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME, COMMIT = "somebody/tiny", "c0" * 20


class MockHub(ThreadingHTTPServer):
    """Serves the files of `folder`.

    Attributes:
        faults: For a method and a file, the statuses and headers that it answers with first.
        requests: The method and file of each request.
    """

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.faults, self.requests = folder, {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def answer(self, method, path):
        """Return the status, the headers and the body."""
        if path.startswith("/api/"):
            return 200, {}, json.dumps(self._listing(as_tree="/tree/" in path)).encode()
        file = re.fullmatch(rf"/{NAME}/resolve/\w+/(.*)", path)[1]
        self.requests.append((method, file))
        if fault := next(self.faults.get((method, file), iter(())), None):
            return *fault, b""
        headers = {"X-Repo-Commit": COMMIT}
        if not (self.folder / file).is_file():
            return 404, headers | {"X-Error-Code": "EntryNotFound"}, b""
        body = (self.folder / file).read_bytes()
        return 200, headers | {"ETag": f'"{hashlib.sha1(body).hexdigest()}"'}, body

    def _listing(self, *, as_tree):
        files = [
            {"type": "file", "path": path.name, "size": path.stat().st_size, "oid": "0" * 40}
            for path in self.folder.iterdir()
        ]
        siblings = [{"rfilename": file["path"]} for file in files]
        return files if as_tree else {"id": NAME, "sha": COMMIT, "siblings": siblings}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = self.server.answer(self.command, self.path.partition("?")[0])
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        """Keep the requests off standard error, which the tests read."""
