"""A mock origin server on loopback, which emulates your app or a supplier in the examples."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def start_server(get_value: Callable[[str], object]) -> str:
    """Serves `get_value(path)` as JSON, with status 404 for None. Returns the base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            value = get_value(self.path)
            body = json.dumps(value).encode()
            self.send_response(404 if value is None else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
