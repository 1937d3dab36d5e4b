"""The same binaries return the same responses under `sam local` and `kindling up`."""

import contextlib
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
import unittest
import uuid
from pathlib import Path

from offline import REPOSITORY
from servers import SERVICE_KEY, run_server, send_request
from stack import TEMPLATE

BINARIES = Path(os.environ["BINARIES"])
LOGICAL_IDS_BY_FUNCTION = {
    Path(resource["Properties"]["CodeUri"]).name: name
    for name, resource in TEMPLATE["Resources"].items()
    if resource["Type"] == "AWS::Serverless::Function"
}
COMPARED_HEADERS = ["idempotent-replayed", "set-cookie", "www-authenticate"]
# Matches tokens, timestamps and versions, which differ between runs.
VOLATILE_VALUES = re.compile(r"kst_[\w-]+|\d{4}-\d\d-\d\dT[\d:.]+Z|\b\d{16}\b")


def run_docker(*arguments):
    return subprocess.check_output(["docker", *arguments], text=True)


def run_scenario(port):
    """Exercises the gateway's paths, queries, encodings, headers, cookies and errors."""
    responses = []

    def run_step(route, expected_status, body=None, headers=None):
        status, response_headers, response_body = send_request(
            port, route, body, headers
        )
        assert status == expected_status, f"{route} returned {status}: {response_body}"
        # SAM sets Content-Type even on an empty response.
        names = (
            COMPARED_HEADERS
            if response_body is None
            else [*COMPARED_HEADERS, "content-type"]
        )
        responses.append(
            json.dumps(
                [route, {name: response_headers[name] for name in names}, response_body]
            )
        )
        return response_headers, response_body

    run_step("GET /v1/health", 200, headers={})
    run_step("POST /v1/views", 401, {"item": "teapot"}, {})
    run_step("POST /v1/views", 400, {"item": ""})
    for item in ["teapot", "tea & café, 1/2", "teapot"]:
        run_step("POST /v1/views", 204, {"item": item, "user": "ann@shop.example"})
    run_step("GET /v1/views/top?window=day&limit=2", 200)
    run_step("GET /v1/users/ann%40shop.example/views/top", 200)
    run_step("GET /v1/items/stats?item=tea%20%26%20caf%C3%A9", 200)

    account = {"login": "ann@shop.example", "password": "correct horse"}
    run_step("POST /v1/accounts", 201, account)
    run_step("POST /v1/login", 401, account | {"password": "wrong horse"}, {})
    response_headers, session = run_step("POST /v1/login", 200, account, {})
    cookie = {"cookie": "theme=dark; " + response_headers["set-cookie"].split(";")[0]}
    run_step("PATCH /v1/session", 200, {"data": {"order": 2**70}}, cookie)

    idempotent_headers = {
        "authorization": f"Bearer {session['token']}",
        "idempotency-key": "1",
    }
    for _ in range(2):
        run_step(
            "POST /v1/users/me/cart/items", 200, {"item": "teapot"}, idempotent_headers
        )
    run_step("GET /v1/users/me/cart", 200, headers=cookie)
    run_step("DELETE /v1/session", 204, headers=cookie)
    run_step("GET /v1/session", 401, headers=cookie)
    return [
        VOLATILE_VALUES.sub("…", response.replace(session["user"], "ann"))
        for response in responses
    ]


def get_result_shape(result):
    """Returns the status and keys of a function's result. Many of the values are random."""
    if not isinstance(result, dict) or "statusCode" not in result:
        return result and sorted(result)
    body = json.loads(result.get("body") or "{}")
    return result["statusCode"], sorted(body or {})


class SamLocalTest(unittest.TestCase):
    def setUp(self):
        self.exit_stack = contextlib.ExitStack()
        self.addCleanup(self.exit_stack.close)
        self.directory = Path(
            self.exit_stack.enter_context(tempfile.TemporaryDirectory())
        )
        self.docker_name = f"kindling-check-{uuid.uuid4().hex[:8]}"
        self.stage_functions()
        self.start_store()
        up_command = [BINARIES / "kindling", "up", "--service-key", SERVICE_KEY]
        self.local_port = self.exit_stack.enter_context(
            run_server(up_command, cwd=self.directory)
        )

    def stage_functions(self):
        """Creates the layout of `make package` in the temporary directory."""
        shutil.copy(REPOSITORY / "template.yaml", self.directory)
        for function in LOGICAL_IDS_BY_FUNCTION:
            code_directory = self.directory / "target/lambda" / function
            code_directory.mkdir(parents=True)
            shutil.copy(BINARIES / function, code_directory / "bootstrap")

    def start_store(self):
        binaries = [BINARIES / function for function in LOGICAL_IDS_BY_FUNCTION]
        subprocess.check_output(
            [
                REPOSITORY / "tools/scripts/build-runtime-image",
                self.docker_name,
                *binaries,
            ]
        )
        self.exit_stack.callback(self.remove_images)
        run_docker("network", "create", "--internal", self.docker_name)
        self.exit_stack.callback(run_docker, "network", "rm", self.docker_name)
        options = [
            "--detach",
            "--name",
            self.docker_name,
            "--network",
            self.docker_name,
        ]
        run_docker(
            "run",
            *options,
            self.docker_name,
            "redis-server",
            "--protected-mode",
            "no",
            "--save",
            "",
        )
        self.exit_stack.callback(run_docker, "rm", "--force", self.docker_name)

    def remove_images(self):
        # SAM builds an image with its emulator, under the same name with another tag.
        run_docker(
            "rmi",
            *run_docker(
                "images", "--format", "{{.Repository}}:{{.Tag}}", self.docker_name
            ).split(),
        )

    def build_sam_command(self, *arguments):
        """Returns the command and subprocess options, as in docs/running.md but for the image."""
        architecture = platform.machine().replace("aarch64", "arm64")
        command = ["sam", "local", *arguments, "--docker-network", self.docker_name]
        command += ["--invoke-image", self.docker_name, "--skip-pull-image"]
        command += ["--layer-cache-basedir", str(self.directory / "layers")]
        command += [
            "--parameter-overrides",
            f"Store=external Architecture={architecture}",
        ]
        variables = {
            "KINDLING_STORE_URL": f"redis://{self.docker_name}",
            "KINDLING_SERVICE_KEY_SHA256": hashlib.sha256(
                SERVICE_KEY.encode()
            ).hexdigest(),
            "KINDLING_SOCKET_URL": "ws://127.0.0.1:9/live",
        }
        return command, {"cwd": self.directory, "env": os.environ | variables}

    def test_sample_event_results_match(self):
        for function, resource in sorted(LOGICAL_IDS_BY_FUNCTION.items()):
            with self.subTest(function):
                event = REPOSITORY / "events" / f"{function}.json"
                command, options = self.build_sam_command(
                    "invoke", resource, "--event", event
                )
                result = subprocess.run(
                    command,
                    capture_output=True,
                    text=True,
                    timeout=300,
                    check=False,
                    **options,
                )
                self.assertEqual(result.returncode, 0, result.stderr)
                invoke_route = f"POST /_local/invoke/{function}"
                status, _, expected = send_request(
                    self.local_port, invoke_route, json.loads(event.read_text())
                )
                self.assertEqual(status, 200, expected)
                self.assertEqual(
                    get_result_shape(json.loads(result.stdout)),
                    get_result_shape(expected),
                    result.stderr,
                )

    def test_gateway_responses_match(self):
        expected = run_scenario(self.local_port)
        command, options = self.build_sam_command("start-api")
        with run_server(command, **options) as port:
            responses = run_scenario(port)
        self.maxDiff = None
        self.assertEqual(responses, expected)
