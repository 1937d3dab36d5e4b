"""The OpenAPI document, against a running stack and as the input of a client generator."""

import importlib
import os
import subprocess
import sys
import tempfile
import typing
import unittest
from pathlib import Path

from servers import SERVICE_KEY, run_server

KINDLING = Path(os.environ["BINARIES"], "kindling")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance"


class DocumentTest(unittest.TestCase):
    def setUp(self):
        self.directory = self.enterContext(tempfile.TemporaryDirectory())
        up = [KINDLING, "up", "--service-key", SERVICE_KEY, "--set", "OtpCountries=SE"]
        self.url = (
            f"http://127.0.0.1:{self.enterContext(run_server(up, cwd=self.directory))}"
        )

    def run_tool(self, *command, **variables):
        environment = (
            os.environ | {"no_proxy": "*", "PYTHONDONTWRITEBYTECODE": "1"} | variables
        )
        subprocess.run(command, cwd=self.directory, env=environment, check=True)

    def test_responses_match_their_schemas(self):
        self.run_tool(
            *["schemathesis", "run", f"{self.url}/openapi.json", "--checks", CHECKS],
            *[
                "--phases",
                "examples,coverage,fuzzing",
                "--warnings",
                "off",
                "--workers",
                "2",
            ],
            *["--max-examples", os.environ.get("KINDLING_OPENAPI_EXAMPLES", "15")],
            *["--seed", os.environ.get("KINDLING_TEST_SEED", "1")],
            *["--suppress-health-check", "all"],
            PYTHONPATH=str(Path(__file__).resolve().parent),
            SCHEMATHESIS_HOOKS="openapi_hooks",
        )

    def test_generated_client_calls_the_api(self):
        self.run_tool(
            *["openapi-python-client", "generate", "--url", f"{self.url}/openapi.json"],
            *["--meta", "none", "--output-path", "generated", "--fail-on-warning"],
        )
        sys.path.insert(0, self.directory)
        generated = importlib.import_module("generated")

        def call_operation(client, operation, *path, **arguments):
            """Calls `operation`, with the JSON `body` converted to its generated model."""
            module = importlib.import_module(f"generated.api.{operation}")
            if "body" in arguments:
                body_type = typing.get_type_hints(module.sync_detailed)["body"]
                model = (*typing.get_args(body_type), body_type)[0]
                arguments["body"] = model.from_dict(arguments["body"])
            return module.sync_detailed(*path, client=client, **arguments).parsed

        def create_client(token):
            return self.enterContext(
                generated.AuthenticatedClient(
                    self.url, token, httpx_args={"trust_env": False}
                )
            )

        backend = create_client(SERVICE_KEY)
        grant = call_operation(
            backend,
            "accounts.create_account",
            body={"login": "ann", "password": "a long walk"},
        )
        ann = create_client(grant.token)
        self.assertEqual(call_operation(ann, "sessions.get_session").user, grant.user)

        call_operation(ann, "analytics.record_view", body={"item": "größe & 100%"})
        top = call_operation(backend, "analytics.list_top_views", limit=5)
        self.assertEqual(
            [(entry.item, entry.count) for entry in top.items], [("größe & 100%", 1)]
        )

        line = {"item": "teapot", "quantity": 2, "details": {"id": 1656698374114156635}}
        for _ in range(2):
            cart = call_operation(
                ann, "shop.add_cart_item", "me", body=line, idempotency_key="k"
            )
        self.assertEqual([it.to_dict() for it in cart.items], [line])
        problem = call_operation(
            ann, "shop.set_cart_line", "me", body=line | {"version": 1}
        )
        self.assertEqual((problem.status, problem.code), (409, "version_conflict"))

        call_operation(backend, "shop.configure_campaign", "welcome", body={"stock": 1})
        coupon = call_operation(
            backend, "shop.claim_coupon", grant.user, body={"campaign": "welcome"}
        )
        coupon = call_operation(
            backend, "shop.redeem_coupon", grant.user, coupon.id, body={"order": "7"}
        )
        self.assertEqual((coupon.status, coupon.order), ("redeemed", "7"))

        call_operation(
            backend, "queues.enqueue_jobs", "mail", body={"jobs": [{"payload": [1]}]}
        )
        [job] = call_operation(backend, "queues.claim_jobs", "mail", body={}).jobs
        settled = call_operation(
            backend, "queues.ack_jobs", "mail", body={"receipts": [job.receipt]}
        )
        self.assertEqual((job.payload, settled.settled), ([1], [job.receipt]))
