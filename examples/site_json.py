"""A site's render JSON: written through on edit, and reloaded after the store is flushed."""

from contextlib import suppress

from api import ApiError, call_api

database: dict[str, object] = {}


def update_site(site: str, page: object) -> None:
    database[site] = page
    call_api("PUT /v1/caches/sites/entry", {"value": page, "ttl": None}, query={"key": site})


def load_site(site: str) -> tuple[object, str]:
    try:
        return call_api("GET /v1/caches/sites/entry", query={"key": site})[
            "value"
        ], "from the cache"
    except ApiError as error:
        if error.code != "cache_miss":
            raise
        page = database[site]
        # An edit since the miss invalidates the lease. The write then fails, and is unnecessary.
        if lease := error.problem.get("lease"):
            entry = {"value": page, "ttl": None, "lease": lease}
            with suppress(ApiError):
                call_api("PUT /v1/caches/sites/entry", entry, query={"key": site})
        return page, "from the database"


update_site("bakery", {"title": "Fresh bread"})
print(*load_site("bakery"))
call_api("DELETE /v1/caches/sites/entries")
print(*load_site("bakery"))
print(*load_site("bakery"))
