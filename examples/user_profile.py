"""A user's profile: readable by its owner only, and invalidated on edit."""

from api import ApiError, call_api
from stand_in import start_server

database = {"ann": {"name": "Ann"}}
origin_url = start_server(lambda path: database.get(path.removeprefix("/profiles/")))

call_api(
    "PUT /v1/caches/profiles",
    {"key": ["user"], "origin": origin_url + "/profiles/{user}", "readers": "owner"},
)


def update_profile(user: str, name: str) -> None:
    # Writes before invalidating. In the reverse order, a concurrent read could cache the old name.
    database[user] = {"name": name}
    call_api("DELETE /v1/caches/profiles/entry", query={"user": user})


def get_profile(user: str, token: str) -> object:
    try:
        return call_api("GET /v1/caches/profiles/entry", query={"user": user}, token=token)
    except ApiError as error:
        return error.code


ann_token, bob_token = (
    call_api("POST /v1/sessions", {"user": user})["token"] for user in ["ann", "bob"]
)
update_profile("ann", "Ann")
print(get_profile("me", ann_token))
print(get_profile("me", ann_token))
update_profile("ann", "Ann Lee")
print(get_profile("me", ann_token))
print(get_profile("ann", bob_token))
