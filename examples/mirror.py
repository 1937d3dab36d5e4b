"""Mirrors counters, carts and comments into SQLite."""

import argparse
import json
import sqlite3
import sys
import time
from typing import Any

from api import call_api

SCHEMA = """
CREATE TABLE IF NOT EXISTS cursors (kind PRIMARY KEY, cursor);
CREATE TABLE IF NOT EXISTS counters (name, key, value, PRIMARY KEY (name, key));
CREATE TABLE IF NOT EXISTS carts (user PRIMARY KEY, items);
CREATE TABLE IF NOT EXISTS comments (thread, id, user, text, parent, at, PRIMARY KEY (thread, id));
"""
# For each kind of change: the primary key columns, and the value columns.
COLUMNS_BY_KIND = {
    "counters": (["name", "key"], ["value"]),
    "carts": (["user"], ["items"]),
    "comments": (["thread", "id"], ["user", "text", "parent", "at"]),
}


def apply_change(database: sqlite3.Connection, kind: str, change: dict[str, Any]) -> None:
    key_columns, value_columns = COLUMNS_BY_KIND[kind]
    if change.get("deleted"):
        condition = " AND ".join(f"{name} = :{name}" for name in key_columns)
        database.execute(f"DELETE FROM {kind} WHERE {condition}", change)
    else:
        placeholders = ", ".join(f":{name}" for name in key_columns + value_columns)
        row = change | {"items": json.dumps(change.get("items"))}
        database.execute(f"REPLACE INTO {kind} VALUES ({placeholders})", row)


def apply_next_page(database: sqlite3.Connection, kind: str) -> int:
    """Applies the next page of changes of `kind`, and returns the number of changes."""
    cursor_row = database.execute("SELECT cursor FROM cursors WHERE kind = ?", [kind]).fetchone()
    page = call_api(
        f"GET /v1/changes/{kind}", query={"cursor": cursor_row[0]} if cursor_row else {}
    )
    if page["gap"]:
        sys.exit(f"Changes of {kind} were missed. Delete its cursor to continue without them.")
    # One transaction commits the changes and the cursor, so a crash skips or reapplies nothing.
    with database:
        for change in page["changes"]:
            apply_change(database, kind, change)
        database.execute("REPLACE INTO cursors VALUES (?, ?)", [kind, page["cursor"]])
    return len(page["changes"])


def main(file: str, follow: bool) -> None:
    database = sqlite3.connect(file)
    database.executescript(SCHEMA)
    while True:
        if sum(apply_next_page(database, kind) for kind in COLUMNS_BY_KIND) == 0:
            if not follow:
                return
            time.sleep(1)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file")
parser.add_argument("--follow", action="store_true", help="keep polling for new changes")
main(**vars(parser.parse_args()))
