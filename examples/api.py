"""A minimal client for Kindling's API, shared by the examples."""

import json
import os
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

URL = os.environ.get("KINDLING_URL", "http://127.0.0.1:3000")
SERVICE_KEY = os.environ.get("KINDLING_SERVICE_KEY", "try-me")


class ApiError(Exception):
    """A response with status 400 or higher. `problem` is the response body."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code: str = problem.get("code", "")


def call_api(
    route: str,
    body: object = None,
    *,
    query: dict[str, Any] | None = None,
    token: str | None = SERVICE_KEY,
) -> Any:
    """Calls a route such as "GET /v1/health". With `token=None`, the request is anonymous."""
    method, path = route.split(" ")
    request = urllib.request.Request(
        f"{URL}{path}?{urllib.parse.urlencode(query or {})}",
        data=None if body is None else json.dumps(body).encode(),
        headers={"Authorization": f"Bearer {token}"} if token else {},
        method=method,
    )
    try:
        with urllib.request.urlopen(request, timeout=35) as response:
            return json.loads(response.read() or "null")
    except urllib.error.HTTPError as error:
        raise ApiError(json.load(error)) from None
