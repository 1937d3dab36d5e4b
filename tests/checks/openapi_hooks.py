"""Keeps schemathesis on loopback, and makes its requests return non-empty responses."""

import re
import zlib
from urllib.parse import urlsplit

import schemathesis
from servers import SERVICE_KEY, send_request

NAME = re.compile(r"[A-Za-z0-9._:@+|=~-]{1,128}")


@schemathesis.hook
def before_call(context, case, kwargs):
    body = case.body if isinstance(case.body, dict) else {}
    # A cache would fetch from whatever host this names.
    if "://" in str(body.get("origin")):
        del body["origin"]
    if isinstance(body.get("wait"), int | float) and 0 < body["wait"] <= 20:
        body["wait"] = 0.01

    # With names at random, nothing that one request writes would be read by another.
    for part, name in (case.path_parameters or {}).items():
        is_name = part not in ("kind", "type") and NAME.fullmatch(str(name))
        if is_name and zlib.crc32(str(name).encode()) % 4:
            case.path_parameters[part] = "ann" if part == "user" else "some"

    token = SERVICE_KEY
    if case.operation.definition.raw["x-callers"] in ("user", "user or guest"):
        port = urlsplit(case.operation.base_url).port
        token = send_request(port, "POST /v1/sessions", {"user": "ann"})[2]["token"]
    case.headers["Authorization"] = f"Bearer {token}"


@schemathesis.hook
def after_call(context, case, response):
    # An error response matches its schema too, so a run that got no further would pass.
    # Some cases omit the credential on purpose.
    if "Authorization" in response.request.headers:
        assert b'"unauthenticated"' not in response.content, case.operation.label
