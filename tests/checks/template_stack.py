"""The resources that template.yaml creates for different parameter values."""

import json
import re
import subprocess
import unittest

from offline import REPOSITORY
from stack import (
    USE_CASE_FLAGS,
    RuleViolation,
    build_stack,
    build_stack_with_only,
    get_dependencies,
)

STORE_PARAMETERS = {
    "durable": {},
    "serverless": {"Store": "serverless"},
    "external": {"Store": "external", "StoreSecret": "store-url"},
}
OPTIONAL_PARAMETERS = {
    "AlarmEmail": "ops@shop.example",
    "AllowedOrigins": "https://shop.example,http://localhost:5173",
    "CertificateArn": "arn:aws:acm:us-east-1:123456789012:certificate/1",
    "CookieDomain": "shop.example",
    "DomainName": "api.shop.example",
    "HostedZoneId": "Z1",
    "ServiceKeySha256": "0" * 64,
    "StoreGeneration": "2",
    "StoreSnapshot": "monday",
    "StoreZones": "use1-az2,use1-az4",
}
REQUIRED_FLAGS = {
    "UseAccounts": ["UseSessions"],
    "UseCodes": ["UseSessions"],
    "UseChat": ["UseSessions"],
    "UseHelpDesk": ["UseChat", "UseSessions"],
}


def build_minimal_stack(flag):
    """Builds the stack with only `flag` and the flags that it requires."""
    return build_stack_with_only(flag, *REQUIRED_FLAGS.get(flag, []))


def generate_stack_variants():
    for name, parameters in STORE_PARAMETERS.items():
        yield name, build_stack(**parameters)
        yield (
            f"{name}, with every option",
            build_stack(**parameters, **OPTIONAL_PARAMETERS),
        )
        yield f"{name}, with no use case", build_stack_with_only(**parameters)
    for flag in USE_CASE_FLAGS:
        yield f"only {flag}", build_minimal_stack(flag)


def run_on_every_stack(test_method):
    """Decorates a test method to run once per stack variant, each as a subtest."""

    def run_subtests(self):
        for name, stack in generate_stack_variants():
            with self.subTest(name):
                test_method(self, stack)

    return run_subtests


class TemplateTest(unittest.TestCase):
    def test_passes_sam_validate(self):
        subprocess.run(["sam", "validate", "--lint"], cwd=REPOSITORY, check=True)

    @run_on_every_stack
    def test_has_no_dangling_references(self, stack):
        for name, node in [*stack.resources.items(), *stack.outputs.items()]:
            self.assertEqual(
                get_dependencies(node) - stack.resources.keys(), set(), name
            )

    @run_on_every_stack
    def test_stays_below_quotas(self, stack):
        # The quotas are 500 resources, 1 MB and 300 routes.
        self.assertLess(len(stack.transformed["Resources"]), 350)
        self.assertLess(len(json.dumps(stack.transformed)), 750_000)
        self.assertLess(len(stack.get_routes()), 250)

    @run_on_every_stack
    def test_environment_is_below_3_kb(self, stack):
        # Reserves 1 KB of Lambda's 4 KB limit for long parameter values.
        for name, function in stack.get_functions().items():
            text = json.dumps(function["Environment"]["Variables"])
            self.assertLess(len(re.sub("<.*?>", "x" * 100, text)), 3072, name)

    @run_on_every_stack
    def test_invoke_permissions_match_routes(self, stack):
        permissions = {
            (
                *get_dependencies(permission["FunctionName"]),
                permission["SourceArn"].split("/", 2)[2],
            )
            for permission in stack.get_resources("Lambda::Permission").values()
            if "ServerlessHttpApi" in permission["SourceArn"]
        }
        routes = {
            (*get_dependencies(operation), method.upper() + re.sub("{.*?}", "*", path))
            for (method, path), operation in stack.get_routes().items()
        }
        self.assertEqual(routes, permissions)

    @run_on_every_stack
    def test_only_send_otp_may_send_sms(self, stack):
        for name, function in stack.get_functions().items():
            actions = stack.get_allowed_actions(function)
            sns_actions = {action for action in actions if action.startswith("sns:")}
            self.assertEqual(
                sns_actions, {"sns:Publish"} if name == "send-otp" else set()
            )

    @run_on_every_stack
    def test_allows_no_wildcard_actions(self, stack):
        for name, function in stack.get_functions().items():
            self.assertNotIn("*", "".join(stack.get_allowed_actions(function)), name)

    @run_on_every_stack
    def test_fan_out_permissions_match_configuration(self, stack):
        for name, function in stack.get_functions().items():
            variables = function["Environment"]["Variables"]
            uses_fan_out = bool(variables.get("KINDLING_FAN_OUT_FUNCTION"))
            actions = stack.get_allowed_actions(function)
            self.assertEqual("lambda:InvokeFunction" in actions, uses_fan_out, name)
            can_push = "execute-api:ManageConnections" in actions
            self.assertEqual(can_push, uses_fan_out or name == "fan-out", name)

    @run_on_every_stack
    def test_dashboard_is_valid_json(self, stack):
        (dashboard,) = stack.get_resources("CloudWatch::Dashboard").values()
        self.assertTrue(json.loads(dashboard["DashboardBody"])["widgets"])


class UseCaseTest(unittest.TestCase):
    def test_no_flags_leaves_core_functions(self):
        stack = build_stack_with_only()
        self.assertEqual(
            stack.get_functions().keys(), {"health", "cleanup", "user-data"}
        )
        self.assertCountEqual(
            list(stack.get_routes()),
            [
                ("get", "/v1/health"),
                ("head", "/v1/health"),
                ("get", "/v1/usage"),
                ("delete", "/v1/users/{user}"),
                ("get", "/v1/users/{user}"),
            ],
        )

    def test_each_flag_adds_functions(self):
        for flag in USE_CASE_FLAGS:
            functions = build_minimal_stack(flag).get_functions().keys()
            base_stack = build_stack_with_only(*REQUIRED_FLAGS.get(flag, []))
            self.assertGreater(functions, base_stack.get_functions().keys(), flag)

    def test_flags_cover_every_binary(self):
        functions = {
            name
            for flag in USE_CASE_FLAGS
            for name in build_minimal_stack(flag).get_functions()
        }
        sources = REPOSITORY.glob("functions/*/src/bin/*.rs")
        self.assertEqual(functions, {source.stem for source in sources})

    def test_rules_reject_missing_prerequisites(self):
        for flag, required_flags in REQUIRED_FLAGS.items():
            self.assertRaisesRegex(
                RuleViolation, required_flags[0], build_stack_with_only, flag
            )
        for parameters, missing_parameter in [
            ({"Store": "external"}, "StoreSecret"),
            ({"DomainName": "a.example"}, "CertificateArn"),
            ({"CookieDomain": "a.example"}, "DomainName"),
        ]:
            with self.assertRaisesRegex(RuleViolation, missing_parameter):
                build_stack(**parameters)

    def test_nat_gateway_exists_only_for_egress(self):
        flags = {
            flag
            for flag in USE_CASE_FLAGS
            if build_minimal_stack(flag).get_resources("EC2::NatGateway")
        }
        self.assertEqual(flags, {"UseCodes", "UseCaches", "UseChat", "UseHelpDesk"})


class StoreTest(unittest.TestCase):
    def test_functions_connect_to_created_store(self):
        for store, service, resource_type, name_property in [
            ("durable", "memorydb", "MemoryDB::Cluster", "ClusterName"),
            (
                "serverless",
                "elasticache",
                "ElastiCache::ServerlessCache",
                "ServerlessCacheName",
            ),
        ]:
            stack = build_stack(**STORE_PARAMETERS[store], **OPTIONAL_PARAMETERS)
            ((logical_id, properties),) = stack.get_resources(resource_type).items()
            (user,) = stack.get_resources(
                resource_type.split("::")[0] + "::User"
            ).values()
            for function in stack.get_functions().values():
                variables = function["Environment"]["Variables"]
                url_prefix = f"rediss://{user['UserName']}@<{logical_id}."
                self.assertRegex(variables["KINDLING_STORE_URL"], f"^{url_prefix}")
                self.assertEqual(
                    variables["KINDLING_STORE_IAM"],
                    f"{service}:{properties[name_property]}",
                )
                self.assertEqual(variables["KINDLING_STORE_CLUSTER"], "true")
                self.assertIn(f"{service}:Connect", stack.get_allowed_actions(function))
                self.assertEqual(
                    bool(function["VpcConfig"]["SubnetIds"]), store == "durable"
                )

    def test_external_store_url_comes_from_secret(self):
        function = build_stack(**STORE_PARAMETERS["external"]).get_functions()["health"]
        variables = function["Environment"]["Variables"]
        self.assertEqual(
            variables["KINDLING_STORE_URL"], "{{resolve:secretsmanager:store-url}}"
        )
        self.assertEqual(variables["KINDLING_STORE_IAM"], "")

    def test_only_selected_store_is_created(self):
        expected_services = {
            "durable": {"EC2", "MemoryDB"},
            "serverless": {"ElastiCache"},
            "external": set(),
        }
        for store, expected in expected_services.items():
            resources = build_stack(**STORE_PARAMETERS[store]).resources.values()
            services = {resource["Type"].split("::")[1] for resource in resources}
            self.assertEqual(services & {"EC2", "ElastiCache", "MemoryDB"}, expected)

    def test_only_store_dependencies_are_retained(self):
        for store, logical_id in [
            ("durable", "MemoryDb"),
            ("serverless", "ElastiCache"),
        ]:
            resources = build_stack(**STORE_PARAMETERS[store]).resources
            retained_ids, pending_ids = set(), {logical_id}
            while pending_ids:
                retained_ids |= pending_ids
                pending_ids = {
                    dependency
                    for name in pending_ids
                    for dependency in get_dependencies(resources[name])
                } - retained_ids
            for name, resource in resources.items():
                policies = (
                    resource.get("DeletionPolicy"),
                    resource.get("UpdateReplacePolicy"),
                )
                expected = (
                    ("RetainExceptOnCreate", "Retain")
                    if name in retained_ids
                    else (None, None)
                )
                self.assertEqual(policies, expected, name)

    def test_daily_snapshots_are_enabled(self):
        durable = build_stack().resources["MemoryDb"]["Properties"]
        serverless = build_stack(Store="serverless").resources["ElastiCache"][
            "Properties"
        ]
        self.assertEqual(durable["SnapshotRetentionLimit"], "7")
        self.assertEqual(serverless["SnapshotRetentionLimit"], "7")
        self.assertIn("DailySnapshotTime", serverless)


class CorsTest(unittest.TestCase):
    def test_allowed_origins_can_call_every_route(self):
        stack = build_stack(**OPTIONAL_PARAMETERS)
        cors = stack.get_api_definition()["x-amazon-apigateway-cors"]
        self.assertEqual(
            cors["allowOrigins"], OPTIONAL_PARAMETERS["AllowedOrigins"].split(",")
        )
        self.assertIs(cors["allowCredentials"], True)
        self.assertEqual(
            set(cors["allowMethods"]),
            {method.upper() for method, _ in stack.get_routes()},
        )
        self.assertEqual(
            cors["allowHeaders"],
            ["authorization", "content-type", "idempotency-key", "idempotency-ttl"],
        )
        self.assertEqual(cors["exposeHeaders"], ["idempotent-replayed", "retry-after"])

    def test_default_allows_no_origin(self):
        cors = build_stack().get_api_definition()["x-amazon-apigateway-cors"]
        self.assertEqual(cors, {"allowOrigins": ["https://none.invalid"]})
