"""Evaluates template.yaml like CloudFormation: the SAM transform, then the conditions."""

import copy
import functools
import json
import logging
import re

import offline
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

offline.isolate_environment()
# Suppresses the translator's warning about unpublished metrics.
logging.getLogger("samtranslator.metrics").setLevel(logging.ERROR)

TEMPLATE = yaml_parse((offline.REPOSITORY / "template.yaml").read_text())
USE_CASE_FLAGS = [name for name in TEMPLATE["Parameters"] if re.match("Use[A-Z]", name)]
NO_VALUE = object()
PSEUDO_PARAMETERS = {
    "AWS::AccountId": "123456789012",
    "AWS::NoValue": NO_VALUE,
    "AWS::Partition": "aws",
    "AWS::Region": "us-east-1",
    "AWS::StackName": "shop",
    "AWS::URLSuffix": "amazonaws.com",
}


class RuleViolation(Exception):
    """The parameters fail an assertion in the template's Rules section."""


class Stack:
    """An evaluated template. A resource reference becomes `<Name>` or `<Name.Attribute>`."""

    def __init__(self, overrides):
        defaults = {
            name: str(parameter["Default"])
            for name, parameter in TEMPLATE["Parameters"].items()
        }
        assert overrides.keys() <= defaults.keys(), overrides
        self.parameters = PSEUDO_PARAMETERS | defaults | overrides
        for rule in TEMPLATE["Rules"].values():
            for assertion in rule["Assertions"]:
                rule_applies = self.evaluate_node(rule["RuleCondition"])
                if rule_applies and not self.evaluate_node(assertion["Assert"]):
                    raise RuleViolation(assertion["AssertDescription"])

        # A transform takes seconds and does not depend on the flags, so its cache key omits them.
        transform_parameters = {
            name: value
            for name, value in overrides.items()
            if name not in USE_CASE_FLAGS
        }
        self.transformed = transform_template(**transform_parameters)
        self.resources = self.evaluate_section("Resources")
        self.outputs = self.evaluate_section("Outputs")

    def evaluate_section(self, name):
        return {
            key: self.evaluate_node(entry)
            for key, entry in self.transformed[name].items()
            if "Condition" not in entry or self.evaluate_condition(entry["Condition"])
        }

    def get_resources(self, resource_type):
        """Returns the properties of each `AWS::<resource_type>` resource, by logical id."""
        return {
            name: resource["Properties"]
            for name, resource in self.resources.items()
            if resource["Type"] == f"AWS::{resource_type}"
        }

    def get_functions(self):
        """Returns the properties of each Rust function, by binary name."""
        return {
            function["Code"]["S3Key"]: function
            for function in self.get_resources("Lambda::Function").values()
            if "S3Key" in function["Code"]
        }

    def get_api_definition(self):
        return self.get_resources("ApiGatewayV2::Api")["ServerlessHttpApi"]["Body"]

    def get_routes(self):
        return {
            (method, path): operation
            for path, methods in self.get_api_definition()["paths"].items()
            for method, operation in methods.items()
        }

    def get_allowed_actions(self, function):
        """Returns the actions of the Allow statements in the policies of `function`'s role."""
        (role_id,) = get_dependencies(function["Role"])
        role = self.get_resources("IAM::Role")[role_id]
        managed_policies = self.get_resources("IAM::ManagedPolicy")
        policies = role.get("Policies", []) + [
            managed_policies[arn.strip("<>")]
            for arn in role.get("ManagedPolicyArns", [])
        ]
        return {
            action
            for policy in policies
            for statement in policy["PolicyDocument"]["Statement"]
            if statement["Effect"] == "Allow"
            for action in ensure_list(statement["Action"])
        }

    def evaluate_condition(self, name):
        return self.evaluate_node(self.transformed["Conditions"][name])

    def evaluate_node(self, node):
        if isinstance(node, list):
            return [
                item for item in map(self.evaluate_node, node) if item is not NO_VALUE
            ]
        if not isinstance(node, dict):
            return node
        if len(node) == 1:
            ((key, argument),) = node.items()
            if key in ("Ref", "Condition") or key.startswith("Fn::"):
                return self.evaluate_intrinsic(key.removeprefix("Fn::"), argument)
        pairs = ((key, self.evaluate_node(value)) for key, value in node.items())
        return {key: value for key, value in pairs if value is not NO_VALUE}

    def evaluate_intrinsic(self, function, argument):
        if function == "If":
            condition, if_true, if_false = argument
            return self.evaluate_node(
                if_true if self.evaluate_condition(condition) else if_false
            )
        match function, self.evaluate_node(argument):
            case "Ref", name:
                return self.parameters.get(name, f"<{name}>")
            case "GetAtt", path:
                return f"<{'.'.join(path)}>"
            case "Condition", name:
                return self.evaluate_condition(name)
            case "Equals", [left, right]:
                return left == right
            case "Not", [value]:
                return not value
            case "And", values:
                return all(values)
            case "Or", values:
                return any(values)
            case "Split", [separator, text]:
                return text.split(separator)
            case "Select", [index, values]:
                return values[index]
            case "GetAZs", _:
                return ["us-east-1a", "us-east-1b"]
            case "Sub", str(text):
                return substitute_variables(text, self.parameters)
            case "Sub", [text, variables]:
                return substitute_variables(text, self.parameters | variables)
        raise NotImplementedError(function)


def substitute_variables(text, variables):
    return re.sub(
        r"\$\{(.*?)\}", lambda match: variables.get(match[1], f"<{match[1]}>"), text
    )


@functools.cache
def transform_template(**parameters):
    template = copy.deepcopy(TEMPLATE)
    for resource in template["Resources"].values():
        if resource["Type"] == "AWS::Serverless::Function":
            # `sam deploy` makes the same replacement after uploading the directory.
            code_uri = resource["Properties"]["CodeUri"]
            code_uri = code_uri.replace("target/lambda", "s3://uploads")
            resource["Properties"]["CodeUri"] = code_uri
    return Translator({}, Parser()).translate(template, parameters)


def get_dependencies(node):
    """Returns the logical ids that the evaluated `node` references or lists in DependsOn."""
    depends_on = (
        ensure_list(node.get("DependsOn", [])) if isinstance(node, dict) else []
    )
    return {*re.findall(r"<([\w:]+)[\w.]*>", json.dumps(node)), *depends_on}


def ensure_list(value):
    return value if isinstance(value, list) else [value]


@functools.cache
def build_stack(**parameters):
    return Stack(parameters)


def build_stack_with_only(*enabled_flags, **parameters):
    """Builds the stack with every use case disabled except `enabled_flags`."""
    flags = {name: str(name in enabled_flags).lower() for name in USE_CASE_FLAGS}
    return build_stack(**flags, **parameters)
