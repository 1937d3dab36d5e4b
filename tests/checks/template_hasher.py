"""The custom resource that hashes the service key, with Secrets Manager stubbed."""

import hashlib
import sys
import unittest
from unittest import mock

import boto3
from botocore.stub import Stubber
from stack import TEMPLATE

HANDLER_SOURCE = TEMPLATE["Resources"]["Hasher"]["Properties"]["Code"]["ZipFile"]


class HasherTest(unittest.TestCase):
    def setUp(self):
        self.client = boto3.client("secretsmanager")
        self.stubber = Stubber(self.client)

    def invoke_handler(self, request_type):
        """Returns the status, data, physical id and reason sent to CloudFormation."""
        # CloudFormation provides the cfnresponse module to inline code.
        cfnresponse = mock.Mock(SUCCESS="SUCCESS", FAILED="FAILED")
        namespace: dict = {}
        with (
            self.stubber,
            mock.patch.dict(sys.modules, cfnresponse=cfnresponse),
            mock.patch("boto3.client", {"secretsmanager": self.client}.get),
        ):
            exec(HANDLER_SOURCE, namespace)  # noqa: S102 - the template's own code
            namespace["handler"](
                {"RequestType": request_type, "ResourceProperties": {"Secret": "key"}},
                None,
            )
        cfnresponse.send.assert_called_once()
        call = cfnresponse.send.call_args
        return *call.args[2:], call.kwargs["reason"]

    def test_returns_hash_with_stable_physical_id(self):
        expected_data = {"Hex": hashlib.sha256(b"try-me").hexdigest()}
        for request_type, key in [("Create", "try-me"), ("Update", "try-me\n")]:
            self.stubber.add_response(
                "get_secret_value", {"SecretString": key}, {"SecretId": "key"}
            )
            self.assertEqual(
                self.invoke_handler(request_type),
                ("SUCCESS", expected_data, "sha256", None),
            )

    def test_delete_does_not_read_secret(self):
        self.assertEqual(self.invoke_handler("Delete"), ("SUCCESS", {}, "sha256", None))

    def test_error_sends_failed_response(self):
        self.stubber.add_client_error("get_secret_value", "AccessDeniedException")
        status, data, _, reason = self.invoke_handler("Create")
        self.assertEqual((status, data), ("FAILED", {}))
        self.assertIn("AccessDeniedException", reason)
