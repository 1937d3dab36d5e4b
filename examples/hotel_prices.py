"""Hotel prices from a slow supplier, keyed by hotel and date."""

import time
from concurrent.futures import ThreadPoolExecutor

from api import call_api
from stand_in import start_server

supplier_requests: list[str] = []


def get_supplier_quote(path: str) -> object:
    supplier_requests.append(path)
    time.sleep(1)
    return {"price": 120}


call_api(
    "PUT /v1/caches/prices",
    {
        "key": ["hotel", "date"],
        "origin": start_server(get_supplier_quote) + "/prices/{hotel}?date={date}",
        "origin_headers": {"Authorization": "Bearer the-suppliers-key"},
        "ttl": 300,
        "stale": 3600,
    },
)


def get_price(hotel: int, date: str) -> int:
    entry = call_api("GET /v1/caches/prices/entry", query={"hotel": hotel, "date": date})
    return int(entry["value"]["price"])


call_api("DELETE /v1/caches/prices/entries")
with ThreadPoolExecutor(20) as executor:
    prices = list(executor.map(lambda _: get_price(12, "2027-01-05"), range(20)))
print(len(prices), "visitors saw", set(prices))
print("The supplier saw", supplier_requests)
