"""A worker that drains a deduplicated queue of media jobs into a database."""

import sqlite3

from api import call_api

database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE media (id TEXT PRIMARY KEY, bytes INTEGER NOT NULL)")
file_sizes = {"cat.jpg": 52_000, "dog.jpg": 61_000}


def enqueue_files(*names: str) -> None:
    jobs = [{"payload": name, "dedupe": name, "max_attempts": 2} for name in names]
    call_api("POST /v1/queues/media/jobs", {"jobs": jobs})


def drain_queue() -> None:
    # `wait` exceeds the first retry backoff. A production worker waits 20 s and loops forever.
    while jobs := call_api("POST /v1/queues/media/claim", {"max": 100, "wait": 2})["jobs"]:
        completed_receipts, failed_receipts = [], []
        with database:
            for job in jobs:
                try:
                    # Delivery is at least once, so the write must be idempotent.
                    row = (job["payload"], file_sizes[job["payload"]])
                    database.execute("REPLACE INTO media VALUES (?, ?)", row)
                    completed_receipts.append(job["receipt"])
                except KeyError:
                    failed_receipts.append(job["receipt"])
        # Acknowledges jobs only after the transaction has committed.
        call_api("POST /v1/queues/media/ack", {"receipts": completed_receipts})
        call_api("POST /v1/queues/media/nack", {"receipts": failed_receipts})


call_api("DELETE /v1/queues/media/dead")
enqueue_files("cat.jpg", "dog.jpg", "cat.jpg", "gone.jpg", "cat.jpg")
print(call_api("GET /v1/queues/media")["ready"], "ready")
drain_queue()
print(database.execute("SELECT * FROM media ORDER BY id").fetchall())
print("Dead:", [job["payload"] for job in call_api("GET /v1/queues/media/dead")["jobs"]])
