//! Notifications, announcements and unread counts.

use std::time::Duration;

use chat::inbox::{InboxId, announcements, get_default_tab};
use shared::types::{BoundedJson, Name, User};

use super::*;

fn get_unread_counts(app: &App) -> Value {
    let unread = app.backend_client.get("/v1/users/ann/unread").expect_ok();
    json!([unread["total"], unread["tabs"]])
}

fn mark_read(app: &App, selector: Value) -> Value {
    app.backend_client.post("/v1/users/ann/notifications/read", selector).expect_ok()["unread"]
        .take()
}

fn list_notifications(app: &App) -> Vec<Value> {
    read_all_pages(&app.backend_client, "/v1/users/ann/notifications", "notifications", 7)
}

#[test]
fn unread_count_ignores_duplicate_updates() {
    let app = App::start();
    let delete_notification = |id| {
        app.backend_client.delete(&format!("/v1/users/ann/notifications/{id}")).expect_ok()["unread"].take()
    };
    send_notification(&app, "ann", json!({ "id": "A", "data": 1 }));
    assert_eq!(
        send_notification(&app, "ann", json!({ "id": "B", "tab": "orders", "data": 1 }))["unread"],
        2
    );
    assert_eq!(get_unread_counts(&app), json!([2, { "general": 1, "orders": 1 }]));
    assert_eq!(mark_read(&app, json!({ "ids": ["A", "A", "unknown"] })), 1);
    assert_eq!([delete_notification("A"), delete_notification("A")], [1, 1]);
    assert_eq!([0, 1].map(|_| mark_read(&app, json!({ "ids": ["B"] }))), [0, 0]);
    assert_eq!((delete_notification("B"), get_unread_counts(&app)), (json!(0), json!([0, {}])));
}

#[test]
fn resent_notification_updates_if_changed() {
    let app = App::start();
    let mut device = Device::connect(&app.sign_in("ann"));
    let send_data = |data: &str| {
        let body = format!(r#"{{"id":"order","data":{data}}}"#);
        app.backend_client
            .send_request("POST", "/v1/users/ann/notifications", body)
            .expect_status(201)["unread"]
            .take()
    };
    assert_eq!(send_data(EXACT_JSON), 1);
    assert_eq!(device.receive_frame()["at"], list_notifications(&app)[0]["at"]);
    assert!(app.backend_client.get("/v1/users/ann/notifications").text.contains(EXACT_JSON));
    mark_read(&app, json!({ "up_to": "order" }));
    assert_eq!(device.receive_frame()["unread"], 0);
    assert_eq!(send_data(&EXACT_JSON.replace(r#""a":[],"o":{}"#, r#""o": {}, "a": []"#)), 0);
    device.assert_no_pending_frames();
    assert_eq!(
        (send_data("2"), pluck_field(&list_notifications(&app), "data")),
        (json!(1), json!([2]))
    );
}

#[test]
fn notification_retry_is_idempotent() {
    let app = App::start();
    let keyed_client = app.backend_client.with_header("idempotency-key", "k");
    let [first, retry] = [0, 1].map(|_| {
        keyed_client.post("/v1/users/ann/notifications", json!({ "data": 3 })).expect_status(201)
    });
    assert_eq!((&first, &first["unread"]), (&retry, &json!(1)));
}

#[test]
fn up_to_leaves_newer_notifications_unread() {
    let app = App::start();
    for (id, tab) in [(1, "a"), (2, "b"), (3, "a"), (4, "b"), (5, "a")] {
        send_notification(&app, "ann", json!({ "id": id, "tab": tab, "data": null }));
        std::thread::sleep(Duration::from_millis(2));
    }
    assert_eq!(mark_read(&app, json!({ "up_to": 3, "tab": "a" })), 3);
    let tab_b_notifications =
        app.backend_client.get("/v1/users/ann/notifications?tab=b").expect_ok()["notifications"]
            .take();
    assert_eq!(pluck_field(tab_b_notifications.as_array().unwrap(), "id"), json!(["4", "2"]));
    assert_eq!(app.backend_client.get("/v1/users/ann/unread?tab=b").expect_ok()["total"], 2);

    app.backend_client.delete("/v1/users/ann/notifications/4").expect_ok();
    let post_read = |body| app.backend_client.post("/v1/users/ann/notifications/read", body);
    post_read(json!({ "up_to": 4 })).expect_problem(404, "not_found");
    post_read(json!({})).expect_invalid_field("ids");
    assert_eq!(mark_read(&app, json!({ "up_to": tab_b_notifications[0]["at"] })), 1);
    assert_eq!(pluck_field(&list_notifications(&app), "read"), json!([false, true, true, true]));
}

#[test]
fn unread_counts_survive_concurrent_writes() {
    let app = App::builder().with_parameter("InboxSize", 10).start();
    run_in_parallel(6, |index| {
        let mut rng = fastrand::Rng::with_seed(get_test_seed() + index as u64);
        for _ in 0..60 {
            let id = rng.u32(..25);
            match rng.u32(..5) {
                0 => app
                    .backend_client
                    .delete(&format!("/v1/users/ann/notifications/{id}"))
                    .expect_ok(),
                1 => mark_read(&app, json!({ "ids": [id, id + 1] })),
                _ => send_notification(
                    &app,
                    "ann",
                    json!({ "id": id, "tab": rng.u32(..3), "data": rng.bool() }),
                ),
            };
        }
    });
    let (notifications, mut tabs) = (list_notifications(&app), json!({}));
    let unread =
        Vec::from_iter(notifications.iter().filter(|notification| notification["read"] == false));
    for tab in unread.iter().map(|notification| notification["tab"].as_str().unwrap()) {
        tabs[tab] = (tabs[tab].as_u64().unwrap_or(0) + 1).into();
    }
    assert!((1..=10).contains(&notifications.len()));
    assert_eq!(get_unread_counts(&app), json!([unread.len(), tabs]));
    let change = app.backend_client.get("/v1/changes/unread").expect_ok()["changes"][0].take();
    assert_eq!(
        (&change["user"], json!([change["total"], change["tabs"]])),
        (&json!("ann"), get_unread_counts(&app))
    );
}

#[test]
fn announcement_is_unread_until_deleted() {
    let app = App::start();
    let keyed_client = app.backend_client.with_header("idempotency-key", "k");
    let [announcement, retry] = [0, 1].map(|_| {
        keyed_client.post("/v1/announcements", json!({ "data": "news" })).expect_status(202)
    });
    assert_eq!(announcement, retry);
    send_notification(&app, "ann", json!({ "data": "own" }));
    assert_eq!(pluck_field(&list_notifications(&app), "data"), json!(["own", "news"]));
    assert_eq!([0, 1].map(|_| mark_read(&app, json!({ "ids": [announcement["id"]] }))), [1, 1]);
    let get_unread_total = |user: u32| {
        app.backend_client.get(&format!("/v1/users/{user}/unread")).expect_ok()["total"].take()
    };
    assert!((0..40).all(|user| get_unread_total(user) == 1));

    app.backend_client
        .delete(&format!("/v1/announcements/{}", announcement["id"].as_str().unwrap()))
        .expect_status(204);
    assert!((0..40).all(|user| get_unread_total(user) == 0));
    assert_eq!(get_unread_counts(&app), json!([1, { "general": 1 }]));
}

#[test]
fn expired_notifications_are_excluded() {
    let app = App::start();
    let (inbox, build_id) =
        (InboxId { user: User::new("ann").unwrap() }, || Name::new("old").unwrap());
    app.create_library_runner().run_at(minutes_ago(91 * 24 * 60), async |store| {
        inbox
            .add_notification(store, build_id(), get_default_tab(), BoundedJson::default())
            .await?;
        announcements::store_announcement(
            store,
            &build_id(),
            &get_default_tab(),
            &BoundedJson::default(),
            Duration::from_hours(1),
        )
        .await
    });
    assert_eq!((get_unread_counts(&app), list_notifications(&app)), (json!([0, {}]), vec![]));
}

#[test]
fn announcement_expiry_increments_version() {
    let app = App::start();
    let get_unread = || app.backend_client.get("/v1/users/ann/unread").expect_ok();
    app.backend_client.post("/v1/announcements", json!({ "data": 1, "ttl": 1 })).expect_status(202);
    let (before, after) = (
        get_unread(),
        wait_until("the announcement to expire", || {
            Some(get_unread()).filter(|response| response["total"] == 0)
        }),
    );
    assert!(before["total"] == 0 || after["version"].as_u64() > before["version"].as_u64());
}

#[test]
fn announcement_id_prefix_is_reserved() {
    let app = App::start();
    app.backend_client
        .delete("/v1/users/ann/notifications/announcement-1")
        .expect_invalid_field("id");
}
