"""The validation and SAM arguments of `make deploy`, with the build and SAM mocked."""

import os
import subprocess
import tempfile
import unittest
from itertools import pairwise
from pathlib import Path
from shutil import copy, copytree

from offline import REPOSITORY
from samcli.cli.types import CfnParameterOverridesType


class DeployTest(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.checkout = Path(directory.name)
        copy(REPOSITORY / "Makefile", self.checkout)
        copy(REPOSITORY / "template.yaml", self.checkout)
        copytree(REPOSITORY / "tools/scripts", self.checkout / "tools/scripts")
        virtualenv = self.checkout / "target/python"
        (virtualenv / "bin").mkdir(parents=True)
        (virtualenv / "aws-tools.txt").touch()
        for program in [
            virtualenv / "bin/sam",
            self.checkout / "tools/scripts/package-functions",
        ]:
            program.write_text(
                f"#!/bin/sh\nprintf '%s\\n' \"$@\" >{program.name}.called\n"
            )
            program.chmod(0o755)

    def run_deploy(self, *variables):
        return subprocess.run(
            ["make", "deploy", *variables],
            cwd=self.checkout,
            env={"PATH": os.defpath},
            capture_output=True,
            text=True,
            check=False,
        )

    def get_recorded_arguments(self, program):
        return (self.checkout / f"{program}.called").read_text().splitlines()

    def test_parameters_reach_sam_unchanged(self):
        parameters = r'''Store=serverless ServiceKeySha256= OtpMessage="{code} is \"it\", Store=x"'''
        result = self.run_deploy(
            "STACK=shop-2", "ARCH=x86_64", f"PARAMS={parameters}", "ARGS=--region r"
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.get_recorded_arguments("package-functions"), ["x86_64"])
        arguments = self.get_recorded_arguments("sam")
        option_values = dict(pairwise(arguments))
        self.assertEqual(
            (option_values["--stack-name"], option_values["--region"]), ("shop-2", "r")
        )
        self.assertEqual(
            CfnParameterOverridesType().convert(
                option_values["--parameter-overrides"], None, None
            ),
            {
                "Architecture": "x86_64",
                "Store": "serverless",
                "ServiceKeySha256": "",
                "OtpMessage": '{code} is "it", Store=x',
            },
        )

    def test_invalid_input_fails_before_build(self):
        invalid_stack_names = [
            "",
            "Shop",
            "2shop",
            "shop-",
            "my--shop",
            "my_shop",
            "s" * 33,
            "default",
        ]
        for variable, expected_message in [
            *((f"STACK={name}", "STACK") for name in invalid_stack_names),
            ("PARAMS=UseChats=false", "no parameter UseChats"),
            ("PARAMS=Logs=1", "no parameter Logs"),
            ("PARAMS=Store", "Parameter=value"),
            ("PARAMS=Architecture=x86_64", "ARCH"),
        ]:
            with self.subTest(variable):
                result = self.run_deploy(variable)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(expected_message, result.stderr)
                self.assertEqual(list(self.checkout.glob("*.called")), [])
