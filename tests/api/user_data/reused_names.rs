//! A new user with the name of an erased user inherits no data.

use super::find_user_keys;
use crate::support::*;

fn erase_user(app: &App, user: &str) {
    app.backend_client.delete(&format!("/v1/users/{user}")).expect_status(204);
}

fn configure_cache(app: &App, key: [&str; 2], readers: &str) {
    app.backend_client
        .put("/v1/caches/pages", json!({ "key": key, "readers": readers }))
        .expect_ok();
}

fn build_entry_path(user: &str, path: &str) -> String {
    format!("/v1/caches/pages/entry?user={user}&path={path}")
}

fn write_entry(app: &App, user: &str, path: &str, ttl: Option<u32>) {
    let body = json!({ "value": format!("page of {user}"), "ttl": ttl });
    app.backend_client.put(&build_entry_path(user, path), body).expect_status(204);
}

#[test]
fn multi_part_cache_entries_are_deleted() {
    let app = App::start();
    configure_cache(&app, ["user", "path"], "owner");
    let paths = [("/orders/17", None), ("unread", None), ("expiring", Some(600))];
    for (user, (path, ttl)) in
        ["erased", "other"].into_iter().flat_map(|user| paths.map(|path| (user, path)))
    {
        write_entry(&app, user, path, ttl);
    }
    app.sign_in("erased").get(&build_entry_path("me", "/orders/17")).expect_ok();
    let lease =
        app.backend_client.get(&build_entry_path("erased", "leased")).expect_status(404)["lease"]
            .take();

    erase_user(&app, "erased");
    assert_eq!(find_user_keys(&app, "erased", &[]), [""; 0]);
    let late_fill = json!({ "value": 1, "lease": lease });
    app.backend_client
        .put(&build_entry_path("erased", "leased"), late_fill)
        .expect_problem(409, "lease_lost");
    for (path, _) in paths {
        app.sign_in("erased").get(&build_entry_path("me", path)).expect_problem(404, "cache_miss");
        app.backend_client.get(&build_entry_path("other", path)).expect_ok();
    }
}

#[test]
fn entries_from_earlier_settings_are_hidden() {
    for (earlier_key, earlier_readers) in
        [(["user", "path"], "service"), (["path", "user"], "owner")]
    {
        let app = App::start();
        configure_cache(&app, earlier_key, earlier_readers);
        for (user, path) in [("ann", "a"), ("ann", "b"), ("bob", "a")] {
            write_entry(&app, user, path, None);
        }
        configure_cache(&app, ["user", "path"], "owner");
        erase_user(&app, "ann");

        write_entry(&app, "ann", "b", None);
        let statuses = [("ann", "a"), ("ann", "b"), ("bob", "a")]
            .map(|(user, path)| app.backend_client.get(&build_entry_path(user, path)).status);
        assert_eq!(statuses, [404, 200, 200]);
    }
}

#[test]
fn owner_index_shrinks_with_its_entries() {
    let app = App::start();
    configure_cache(&app, ["user", "path"], "owner");
    (0..20).for_each(|index| write_entry(&app, "ann", &index.to_string(), Some(600)));
    app.backend_client.delete(&build_entry_path("ann", "0")).expect_status(204);
    assert_eq!(app.count_members("cache-owners"), 19);
    app.backend_client.delete("/v1/caches/pages/entries").expect_status(204);
    assert_eq!(app.count_members("cache-owners"), 0);
}

#[test]
fn reused_name_gets_a_new_direct_room() {
    let app = App::builder().with_parameter("UserRooms", true).start();
    let bob = app.sign_in("bob");
    let read_texts = |client: &Client, room: &str| {
        pluck_field(
            client.get(&format!("{room}/messages")).expect_ok()["messages"].as_array().unwrap(),
            "text",
        )
    };
    let mut old_rooms = Vec::<String>::new();
    for has_left in [false, true, false] {
        let ann = app.sign_in("ann");
        let opened = ann.post("/v1/direct-rooms", json!({ "with": "bob" })).expect_ok();
        assert_eq!(bob.post("/v1/direct-rooms", json!({ "with": "ann" })).expect_ok(), opened);
        let room = format!("/v1/rooms/{}", opened["room"].as_str().unwrap());
        assert_eq!(read_texts(&ann, &room), json!([]));
        assert_eq!(ann.get("/v1/users/me/rooms").expect_ok()["rooms"].as_array().unwrap().len(), 1);
        for old_room in &old_rooms {
            ann.get(&format!("{old_room}/messages")).expect_problem(403, "forbidden");
            assert_eq!(read_texts(&bob, old_room), json!(["private"]));
        }

        bob.post(&format!("{room}/messages"), json!({ "text": "private" })).expect_status(201);
        if has_left {
            ann.delete(&format!("{room}/members/me")).expect_status(204);
        }
        erase_user(&app, "ann");
        old_rooms.push(room);
    }
}

#[test]
fn erasure_releases_message_client_ids() {
    let app = App::start();
    let room = app
        .backend_client
        .post("/v1/rooms", json!({ "user": "bob", "members": ["ann"] }))
        .expect_status(201);
    let room = format!("/v1/rooms/{}", room["room"].as_str().unwrap());
    let send_message = |client_id: u32, text: &str| {
        let body = json!({ "user": "ann", "text": text, "client_id": client_id });
        app.backend_client.post(&format!("{room}/messages"), body).expect_status(201)["seq"].take()
    };
    assert_eq!([send_message(1, "same"), send_message(2, "old")], [1, 2]);
    erase_user(&app, "ann");
    app.backend_client.put(&format!("{room}/members/ann"), json!({})).expect_status(204);
    assert_eq!(
        [send_message(1, "same"), send_message(2, "new"), send_message(1, "same")],
        [3, 4, 3]
    );
}

#[test]
fn erasure_releases_idempotency_keys() {
    let app = App::start();
    for is_backend in [false, true, false] {
        let client = if is_backend { app.backend_client.clone() } else { app.sign_in("ann") };
        let add_item = |key: &str, item: &str| {
            client
                .with_header("idempotency-key", key)
                .post("/v1/users/ann/cart/items", json!({ "item": item }))
        };
        let first = add_item("1", "tea");
        assert_eq!(first.get_header("idempotent-replayed"), None);
        assert_eq!(client.get("/v1/users/ann/cart").expect_ok()["units"], 1);
        assert_eq!(add_item("1", "tea").expect_ok(), first.expect_ok());
        add_item("1", "cup").expect_problem(409, "idempotency_conflict");
        add_item("2", &is_backend.to_string()).expect_ok();
        erase_user(&app, "ann");
    }
}

#[test]
fn share_codes_are_part_of_user_data() {
    let app = App::start();
    let created = app
        .sign_in("ann")
        .post("/v1/share-codes", json!({ "data": "wishlist" }))
        .expect_status(201);
    assert_eq!(
        pluck_field(&super::export_user(&app, "ann").0["share_codes"], "data"),
        json!(["wishlist"])
    );
    erase_user(&app, "ann");
    let body = json!({ "text": created["code"] });
    app.backend_client.post("/v1/share-codes/resolve", body).expect_problem(410, "expired");
}
