"""A publicly readable product cache, with a nightly bulk warm-up."""

from api import call_api
from stand_in import start_server

database = {f"sku-{index}": {"price": index} for index in range(2500)}
origin_url = start_server(lambda path: database.get(path.removeprefix("/products/")))

call_api(
    "PUT /v1/caches/products",
    {
        "key": ["sku"],
        "origin": origin_url + "/products/{sku}",
        "readers": "anyone",
        # Even after up to 10% of jitter, the TTL extends past the next nightly warm-up.
        "ttl": 28 * 3600,
        "stale": 3600,
    },
)


def warm_cache() -> int:
    skus, stored_count = list(database), 0
    for start in range(0, len(skus), 1000):
        batch = [{"key": {"sku": sku}, "value": database[sku]} for sku in skus[start:][:1000]]
        stored_count += call_api("POST /v1/caches/products/entries", {"entries": batch})["stored"]
    return stored_count


call_api("DELETE /v1/caches/products/entries")
print(warm_cache(), "warmed")
database["sku-new"] = {"price": 5}
for sku in ["sku-2400", "sku-new"]:
    print(call_api("GET /v1/caches/products/entry", query={"sku": sku}, token=None))
