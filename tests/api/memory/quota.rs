//! The daily storage quota of users and guests.

use testbed::{StoreOptions, WebSocketClient};

use super::{MB, measure_retained_bytes};
use crate::support::*;

const QUOTA_BYTES: u64 = MB;

fn build_app(builder: AppBuilder, quota_bytes: u64) -> App {
    let limits =
        ["UserWritesPerMinute", "UserPostsPerMinute", "ViewsPerMinute", "MessagesPerMinute"];
    let builder =
        limits.into_iter().fold(builder, |builder, limit| builder.with_parameter(limit, 10_000));
    builder.with_parameter("UserBytesPerDay", quota_bytes).start()
}

fn open_room(app: &App, user: &str) -> String {
    let room = app
        .backend_client
        .post("/v1/direct-rooms", json!({ "user": user, "with": "bob" }))
        .expect_ok();
    room["room"].as_str().unwrap().into()
}

/// Sends requests with increasing indexes until one is over the quota. Returns the number accepted.
fn exhaust_quota(send_request: impl Fn(usize) -> TestResponse) -> usize {
    let rejections = (0..5000).map(|index| (index, send_request(index)));
    let (accepted_count, response) =
        rejections.into_iter().find(|(_, response)| response.status >= 300).unwrap();
    response.expect_problem(429, "quota_exceeded");
    assert!(
        (1..=86_400).contains(&response.get_header("retry-after").unwrap().parse::<u32>().unwrap())
    );
    accepted_count
}

#[test]
fn no_route_stores_more_than_the_quota() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = build_app(App::builder_with_store(&store), QUOTA_BYTES);
    let build_item = |index: usize, length: usize| format!("{:\"<length$}", format!("{index}-"));
    // A sorted set changes its encoding once, when it gets a long member.
    let build_event = |index| json!({ "type": (["view", "wishlist", "cart_add"][index % 3]), "item": build_item(index, 99) });
    app.backend_client.record_events(Vec::from_iter((0..600).map(build_event)));
    let escaped_text = "\x0b".repeat(16_000) + "x";
    type Writer<'a> = &'a dyn Fn(&Client, &str, usize) -> TestResponse;
    let writers: [(&str, Writer); _] = [
        ("short-views", &|user, _, index| {
            user.post("/v1/views", json!({ "item": format!("item-{index}") }))
        }),
        ("messages", &|user, room, _| {
            user.post(&format!("/v1/rooms/{room}/messages"), json!({ "text": escaped_text }))
        }),
        ("short-messages", &|user, room, index| {
            user.post(
                &format!("/v1/rooms/{room}/messages"),
                json!({ "text": "Hello", "client_id": index }),
            )
        }),
        ("comments", &|user, _, index| {
            user.post(&format!("/v1/threads/{index}/comments"), json!({ "text": "x" }))
        }),
        ("wishes", &|user, _, index| {
            user.put(
                &format!(
                    "/v1/users/me/reactions/wishlist?item={}",
                    build_item(index, 600).replace('"', "%22")
                ),
                json!({}),
            )
        }),
        ("cart", &|user, _, index| {
            user.delete("/v1/users/me/cart").expect_ok();
            user.post("/v1/users/me/cart/items", json!({ "item": build_item(index, 900) }))
        }),
        ("fleets", &|user, _, index| {
            user.put(
                &format!("/v1/fleets/{index}/drivers/me"),
                json!({ "lat": 0, "lng": 0, "data": "x".repeat(4000) }),
            )
        }),
        ("keyed-searches", &|user, _, index| {
            let user = user.with_header("idempotency-key", &index.to_string());
            user.post("/v1/users/me/searches", json!({ "query": format!("{index:x<150}") }))
        }),
    ];
    for (name, send_request) in writers {
        let (user, room) = (
            app.create_session(json!({ "user": name, "roles": ["driver"] })),
            open_room(&app, name),
        );
        let initial_bytes = measure_retained_bytes(&store, 120);
        exhaust_quota(|index| send_request(&user, &room, index));
        let added_bytes = measure_retained_bytes(&store, 120) - initial_bytes;
        assert!((QUOTA_BYTES / 8..=QUOTA_BYTES).contains(&added_bytes), "{name}: {added_bytes}");
    }
}

#[test]
fn longest_views_stay_within_the_default_quota() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).start();
    let ann = app.sign_in("ann");
    exhaust_quota(|index| ann.post("/v1/views", json!({ "item": format!("{index:x<2048}") })));
    let bytes = measure_retained_bytes(&store, 120);
    assert!((5 * MB..=10 * MB).contains(&bytes), "{bytes}");
}

#[test]
fn concurrent_sessions_share_one_quota() {
    let app = build_app(App::builder(), 100_000);
    let path = format!("/v1/rooms/{}/messages", open_room(&app, "ann"));
    let sessions = Vec::from_iter((0..16).map(|_| app.sign_in("ann")));
    let responses = run_in_parallel(16, |index| {
        sessions[index].post(&path, json!({ "text": "x".repeat(16_000) }))
    });
    assert_eq!(count_statuses(&responses), [(201, 6), (429, 10)]);
}

#[test]
fn reads_and_deletes_work_past_the_quota() {
    let app = build_app(App::builder(), 20_000);
    let ann = app.sign_in("ann");
    exhaust_quota(|index| ann.post("/v1/users/me/cart/items", json!({ "item": index })));
    ann.post("/v1/views", json!({ "item": "tea" })).expect_problem(429, "quota_exceeded");

    ann.get("/v1/users/me/cart").expect_ok();
    let clear_cart =
        || ann.with_header("idempotency-key", "k").delete("/v1/users/me/cart").expect_ok();
    clear_cart();
    app.backend_client.post("/v1/users/ann/cart/items", json!({ "item": "tea" })).expect_ok();
    clear_cart();
    assert_eq!(ann.get("/v1/users/me/cart").expect_ok()["units"], 1);
    app.backend_client.record_user_view("ann", "tea");
    app.sign_in("bob").record_view("tea");
    ann.delete("/v1/session").expect_status(204);
}

#[test]
fn retry_past_the_quota_is_replayed() {
    let app = build_app(App::builder(), 5000);
    let ann = app.sign_in("ann");
    let send_keyed =
        |key: &str, path: &str, body| ann.with_header("idempotency-key", key).post(path, body);
    let comment = json!({ "text": "x".repeat(16_000) });
    send_keyed("view", "/v1/views", json!({ "item": "tea" })).expect_status(204);
    let first = send_keyed("comment", "/v1/threads/t/comments", comment.clone()).expect_status(201);

    assert_eq!(
        send_keyed("comment", "/v1/threads/t/comments", comment.clone()).expect_status(201),
        first
    );
    send_keyed("view", "/v1/views", json!({ "item": "tea" })).expect_status(204);
    send_keyed("new", "/v1/threads/t/comments", comment).expect_problem(429, "quota_exceeded");
    send_keyed("new", "/v1/users/me/searches", json!({ "query": "tea" }))
        .expect_problem(429, "quota_exceeded");
}

#[test]
fn retry_of_a_rejected_write_is_charged() {
    let app = build_app(App::builder(), 30_000);
    let (ann, room) = (
        app.sign_in("ann"),
        app.backend_client
            .post("/v1/rooms", json!({ "user": "bob", "members": [] }))
            .expect_status(201)["room"]
            .take(),
    );
    let room = room.as_str().unwrap();
    let send_message = |key: usize| {
        let ann = ann.with_header("idempotency-key", &key.to_string());
        ann.post(&format!("/v1/rooms/{room}/messages"), json!({ "text": "x".repeat(16_000) }))
    };
    (0..30).for_each(|key| drop(send_message(key).expect_status(403)));
    app.backend_client.put(&format!("/v1/rooms/{room}/members/ann"), json!({})).expect_status(204);
    assert!(exhaust_quota(send_message) < 20);
}

#[test]
fn keyed_deletes_store_a_bounded_amount() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = build_app(App::builder_with_store(&store), 10_000);
    let ann = app.sign_in("ann");
    ann.post("/v1/users/me/cart/items", json!({ "item": "tea", "details": "x".repeat(3800) }))
        .expect_ok();
    super::set_max_memory(&store, 1);
    for key in 0..200 {
        ann.with_header("idempotency-key", &key.to_string())
            .delete("/v1/users/me/cart/items?item=none")
            .expect_ok();
    }
    assert!(measure_retained_bytes(&store, 120) < 300_000);
}

#[test]
fn permanent_cache_fills_are_charged() {
    let app = build_app(App::builder(), 25_000);
    let origin = MockOrigin::start(|_, _| (200, json!("x".repeat(10_000)).to_string()));
    let settings =
        json!({ "readers": "anyone", "ttl": null, "origin": origin.build_url("/{key}") });
    app.backend_client.put("/v1/caches/c", settings).expect_ok();
    let ann = app.sign_in("ann");
    (0..10).for_each(|key| drop(ann.get(&format!("/v1/caches/c/entry?key={key}")).expect_ok()));
    let entry_count: u64 =
        app.query_keys::<u64>("cache-kept", "HLEN").iter().map(|(_, count)| count).sum();
    assert!((3..=4).contains(&entry_count), "{entry_count}");
}

#[test]
fn driver_removal_creates_no_fleet() {
    let app = App::start();
    let ann = app.create_session(json!({ "user": "ann", "roles": ["driver"] }));
    ann.delete("/v1/fleets/unknown/drivers/me").expect_status(204);
    assert_eq!(app.count_members("removed-drivers"), 0);
}

#[test]
fn quota_resets_at_midnight() {
    let app = build_app(App::builder(), 5000);
    let ann = app.sign_in("ann");
    exhaust_quota(|index| ann.post("/v1/views", json!({ "item": index })));
    let session_token = shared::session::Token::parse(&ann.token, false).unwrap();
    let long_session = app.create_session(json!({ "user": "ann", "idle": 200_000 }));
    let session_id =
        shared::session::Token::parse(&long_session.token, false).unwrap().session_id();
    let tomorrow = minutes_ago(0) + std::time::Duration::from_hours(24);
    let session = app.create_library_runner().run_at(tomorrow, async |store| {
        let limit = shared::rate_limit::create_write_limit("test");
        shared::session::resume_session(store, session_token.user_id(), session_id, limit, Some(1))
            .await
    });
    assert!(session.is_some());
}

#[test]
fn rejected_and_replayed_requests_are_not_charged() {
    let app = build_app(App::builder(), 100_000);
    let ann = app.sign_in("ann");
    for _ in 0..20 {
        ann.post("/v1/threads/t/comments", json!({ "text": "x".repeat(16_000), "typo": 1 }))
            .expect_status(400);
        let retrying_client = ann.with_header("idempotency-key", "k");
        retrying_client
            .post("/v1/threads/t/comments", json!({ "text": "x".repeat(16_000) }))
            .expect_status(201);
        ann.patch("/v1/session", json!({ "data": { "a": "x".repeat(16_000) } })).expect_ok();
    }
}

#[test]
fn guests_of_one_address_share_a_quota() {
    let app = build_app(App::builder(), 30_000);
    let request_guest =
        |address| app.backend_client.post("/v1/guests", json!({ "client_ip": address }));
    let create_guest =
        |address| app.create_client_from_grant(&request_guest(address).expect_status(201));
    let guests = ["203.0.113.1", "203.0.113.1", "203.0.113.2"].map(create_guest);
    exhaust_quota(|index| guests[0].post("/v1/views", json!({ "item": index })));
    guests[1].post("/v1/views", json!({ "item": "tea" })).expect_problem(429, "quota_exceeded");
    request_guest("203.0.113.1").expect_problem(429, "quota_exceeded");
    guests[2].record_view("tea");
}

#[test]
fn socket_messages_are_charged() {
    let app = build_app(App::builder(), 30_000);
    let (ann, room) = (app.sign_in("ann"), open_room(&app, "ann"));
    let ticket = ann.post("/v1/socket-tickets", json!({})).expect_status(201);
    let mut socket = WebSocketClient::connect(ticket["url"].as_str().unwrap()).unwrap();
    let mut send_frame = |frame: Value| {
        socket.send_frame(frame);
        let frames = std::iter::repeat_with(|| socket.receive_frame().unwrap());
        frames.into_iter().find(|frame| frame["type"] != "message").unwrap()
    };
    let message = json!({ "action": "send", "room": room, "text": "x".repeat(16_000) });
    let replies = [(); 3].map(|()| send_frame(message.clone()));
    assert_eq!(pluck_field(&replies, "type"), json!(["sent", "sent", "error"]));
    assert!(replies[2].to_string().contains("quota_exceeded"));
    assert_eq!(send_frame(json!({ "action": "ping" }))["type"], "pong");
}

#[test]
fn cache_misses_past_the_quota_are_not_listed() {
    let app = build_app(App::builder(), 5000);
    app.backend_client.put("/v1/caches/c", json!({ "readers": "anyone" })).expect_ok();
    let ann = app.sign_in("ann");
    (0..30)
        .for_each(|key| drop(ann.get(&format!("/v1/caches/c/entry?key={key}")).expect_status(404)));
    assert!((5..15).contains(&app.count_members("top/cache_miss/all")));
}

/// A fiftieth of 5,000 views, 2,000 messages and a position each second, all with `Idempotency-Key`s.
#[test]
fn heavy_day_stays_within_the_quota() {
    // The first position in a fleet is charged once, however long the day is.
    let app = build_app(App::builder(), 10 * MB / 50 + 8000);
    let (ann, room) =
        (app.create_session(json!({ "user": "ann", "roles": ["driver"] })), open_room(&app, "ann"));
    let with_key = |index: usize| ann.with_header("idempotency-key", &index.to_string());
    (0..100).for_each(|index| with_key(index).record_view(&format!("product-{index:012}")));
    for index in 0..40 {
        let message = json!({ "text": "I am at the door with your order. Could you come down?" });
        with_key(index).post(&format!("/v1/rooms/{room}/messages"), message).expect_status(201);
    }
    for index in 0..86_400 / 50 {
        with_key(index)
            .put("/v1/fleets/f/drivers/me", json!({ "lat": 59.91, "lng": 10.75 }))
            .expect_status(204);
    }
}

#[test]
fn user_creates_a_limited_number_of_desks() {
    let app = App::start();
    let ann = app.sign_in("ann");
    let open_ticket =
        |desk: usize| ann.post(&format!("/v1/desks/{desk}/tickets"), json!({ "subject": "Help" }));
    assert_eq!(
        Vec::from_iter((0..6).map(|desk| open_ticket(desk).status)),
        [201, 201, 201, 201, 201, 429]
    );
    app.backend_client
        .post("/v1/desks/5/tickets", json!({ "user": "bob", "subject": "Help" }))
        .expect_status(201);
    open_ticket(5).expect_status(201);
}
