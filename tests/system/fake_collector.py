"""A collector on loopback that keeps what it is sent and fails when it is told to."""
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG_UP, STALL = "hang up", "stall"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = bytearray()
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return bytes(body)

    def answer(self):
        collector, body = self.server, self.read_body()
        name = self.path.rsplit("/", 1)[1]
        status = collector.interfere(self, body)
        collector.requests.append((self.command, name, status))
        if status == STALL:
            collector.closing.wait()
        if status in (STALL, HANG_UP):
            self.close_connection = True
            return
        if not status and self.command == "POST":
            collector.windows.append(body)
        if not status and self.command == "PUT":
            collector.binaries.setdefault(name, []).append(body)
        if not status and self.command == "HEAD" and name not in collector.binaries:
            status = 404
        reply = b'{"error": "as the test asked"}' if status and self.command != "HEAD" else b""
        self.send_response(status or 200)
        self.send_header("Content-Length", str(len(reply)))
        if status == 429:
            self.send_header("Retry-After", "2")
        self.end_headers()
        self.wfile.write(reply)

    do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


class FakeCollector(ThreadingHTTPServer):
    """interfere(request, body) returns a status, HANG_UP, STALL, or None to accept the request."""

    def __init__(self, interfere=lambda request, body: None, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.interfere, self.closing = interfere, threading.Event()
        self.requests, self.windows, self.binaries = [], [], {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, address):
        """A killed agent leaves its request unfinished."""

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()
