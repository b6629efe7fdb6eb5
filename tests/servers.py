"""A model server on loopback that fails as it is told to."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.reply(404 if self.server.metadata is None else 200, self.server.metadata or {})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(
                {"time": time.monotonic(), "path": self.path, "headers": self.headers, "body": body}
            )
            fault = server.faults.get(len(server.requests), server.faults.get("all"))
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
        time.sleep(server.delay)
        with server.lock:
            server.busy -= 1
        with suppress(OSError):
            if fault:
                return fault(self)
            if "dataframe_split" not in body:
                return self.reply(200, server.model(body))
            server.answered.append(rows := pd.DataFrame(**body["dataframe_split"]))
            self.reply(200, {"predictions": pd.Series(server.model(rows)).tolist()})

    def reply(self, status, body="", headers=(), length=None):
        content = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": length or len(content), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        self.close_connection = length is not None

    def log_message(self, *args):
        pass


@contextmanager
def serving(model, faults=(), delay=0, metadata=None):
    """`faults` maps a request's number, or "all", to a function of the handler that answers in its place."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    vars(server).update(
        model=model, faults=dict(faults), delay=delay, metadata=metadata, lock=threading.Lock()
    )
    vars(server).update(
        requests=[], answered=[], busy=0, busiest=0, root=f"http://127.0.0.1:{server.server_port}"
    )
    server.url = f"{server.root}/invocations"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
