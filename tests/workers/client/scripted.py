"""A local server that gives the answers a test lines up, for faults that the real service does not have."""

import gzip
import json
import threading
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        target = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = SimpleNamespace(
            path=target.path, query=dict(parse_qsl(target.query)), headers=self.headers, body=body
        )
        self.server.requests.append(request)
        answer = self.server.answers.pop(0)
        status, content, *headers = answer() if callable(answer) else answer
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write((content if isinstance(content, str) else json.dumps(content)).encode())

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """`answers` holds (status, content, *headers), or functions that return them."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers, self.requests = [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


def files_sent(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    parts = message_from_bytes(head + gzip.decompress(request.body)).get_payload()
    return {part.get_filename(): part.get_payload(decode=True) for part in parts}
