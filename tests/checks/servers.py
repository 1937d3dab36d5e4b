"""Starts HTTP servers on loopback, and sends requests to them."""

import contextlib
import http.client
import json
import signal
import socket
import subprocess
import tempfile
import time

SERVICE_KEY = "try-me"


@contextlib.contextmanager
def run_server(command, **popen_options):
    """Runs `command` with a free `--port`, and yields the port once it accepts connections."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [*command, "--port", str(port)], stdout=log, stderr=log, **popen_options
        )
        try:
            deadline = time.monotonic() + 180
            while not is_port_open(port):
                assert process.poll() is None, f"{command} exited"
                assert time.monotonic() < deadline, (
                    f"{command} did not listen within 180 s"
                )
                time.sleep(0.1)
            yield port
        except Exception:
            log.seek(0)
            print(log.read())
            raise
        finally:
            # SAM removes its containers on this signal.
            process.send_signal(signal.SIGTERM)
            process.wait(120)


def is_port_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def send_request(port, route, body=None, headers=None):
    """Returns the response's status, headers and JSON. `headers` defaults to the service key."""
    method, path = route.split()
    if headers is None:
        headers = {"authorization": f"Bearer {SERVICE_KEY}"}
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    with contextlib.closing(connection):
        connection.request(
            method, path, None if body is None else json.dumps(body), headers
        )
        response = connection.getresponse()
        return response.status, response.headers, json.loads(response.read() or "null")
