//! Rooms, members and messages, over HTTP.

use shared::types::{Name, Text, User};

use super::Room;
use crate::support::*;

fn list_unread_counts(user: &Client) -> Value {
    pluck_field(user.get("/v1/users/me/rooms").expect_ok()["rooms"].as_array().unwrap(), "unread")
}

#[test]
fn direct_room_is_unique_for_each_pair() {
    let app = App::start();
    let room = Room::create_direct(&app, "a:b", "c");
    assert_eq!(Room::create_direct(&app, "c", "a:b").0, room.0);
    assert_ne!(Room::create_direct(&app, "a", "b:c").0, room.0);
}

#[test]
fn direct_room_has_exactly_two_members() {
    let app = App::start();
    let room = Room::create_direct(&app, "ann", "bob");
    app.backend_client
        .post("/v1/direct-rooms", json!({ "user": "a", "with": "a" }))
        .expect_invalid_field("with");
    app.backend_client.put(&room.build_path("members/eve"), json!({})).expect_invalid_field("room");
}

#[test]
fn non_member_requests_are_forbidden() {
    let app = App::builder().with_parameter("UserRooms", true).start();
    let (room, eve) = (Room::create_group(&app, ["bob"]), app.sign_in("eve"));
    room.send_as_ann(&app, "secret");
    for room in [&room, &Room("/v1/rooms/none".into()), &Room("/v1/rooms/%20".into())] {
        for reply in [
            room.send_message(&eve, "hi"),
            room.send_message(&eve, ""),
            eve.get(&room.0),
            eve.get(&room.build_path("messages")),
            eve.post(&room.build_path("read"), json!({ "seq": 1 })),
            eve.put(&room.build_path("members/eve"), json!({})),
            eve.delete(&room.build_path("members/bob")),
            eve.delete(&room.0),
        ] {
            assert!(reply.expect_problem(403, "forbidden").contains("member"));
        }
    }
    assert_eq!(room.read_seqs(&app.backend_client, ""), json!([[1], false]));
}

#[test]
fn sender_must_be_an_authorized_member() {
    let app = App::start();
    let room = Room::create_group(&app, ["bob"]);
    room.send_as_ann(&app, "secret");
    let as_eve = json!({ "user": "eve", "text": "hi" });
    app.backend_client
        .post(&room.build_path("messages"), as_eve.clone())
        .expect_problem(403, "forbidden");
    app.backend_client.post("/v1/rooms/none/messages", as_eve).expect_problem(404, "not_found");
    let as_ann = json!({ "user": "ann", "text": "hi" });
    app.sign_in("bob").post(&room.build_path("messages"), as_ann).expect_problem(403, "forbidden");
    assert_eq!(room.read_seqs(&app.backend_client, ""), json!([[1], false]));
}

#[test]
fn only_permitted_owner_manages_members() {
    for has_user_rooms in [false, true] {
        let app = App::builder().with_parameter("UserRooms", has_user_rooms).start();
        let [ann, bob] = ["ann", "bob"].map(|user| app.sign_in(user));
        let room = Room::create_group(&app, ["bob", "cy"]);
        let statuses = [
            ann.post("/v1/direct-rooms", json!({ "with": "bob" })).status,
            ann.post("/v1/rooms", json!({ "members": ["me", "dee", "dee"] })).status,
            ann.put(&room.build_path("members/dee"), json!({})).status,
            ann.delete(&room.build_path("members/dee")).status,
        ];
        assert_eq!(statuses, if has_user_rooms { [200, 201, 204, 204] } else { [403; 4] });
        bob.put(&room.build_path("members/dee"), json!({})).expect_status(403);
        bob.delete(&room.build_path("members/cy")).expect_status(403);
        bob.delete(&room.0).expect_status(403);
        assert_eq!(ann.get(&room.0).expect_ok()["members"].as_array().unwrap().len(), 3);
    }
}

#[test]
fn leaving_or_closing_needs_no_user_rooms() {
    for has_user_rooms in [false, true] {
        let app = App::builder().with_parameter("UserRooms", has_user_rooms).start();
        let [ann, bob, cy] = ["ann", "bob", "cy"].map(|user| app.sign_in(user));
        let room = Room::create_group(&app, ["bob", "cy"]);
        for _ in 0..2 {
            cy.delete(&room.build_path("members/me")).expect_status(204);
        }
        room.send_message(&cy, "hi").expect_status(403);
        room.send_message(&bob, "hi").expect_status(201);
        assert_eq!(list_unread_counts(&cy), json!([]));
        assert_eq!(ann.get(&room.0).expect_ok()["members"].as_array().unwrap().len(), 2);
        ann.delete(&room.0).expect_status(204);
        room.send_message(&bob, "hi").expect_problem(409, "room_closed");
        assert_eq!(room.read_seqs(&bob, ""), json!([[1], false]));
    }
}

#[test]
fn only_closer_reopens_direct_room() {
    let app = App::builder().with_parameter("UserRooms", true).start();
    let (ann, bob, room) =
        (app.sign_in("ann"), app.sign_in("bob"), Room::create_direct(&app, "ann", "bob"));
    let is_closed = |caller: &Client, user, with| {
        caller.post("/v1/direct-rooms", json!({ "user": user, "with": with })).expect_ok()["closed"]
            == true
    };
    room.send_as_ann(&app, "hi");
    ann.delete(&room.0).expect_status(204);
    bob.delete(&room.0).expect_status(204);
    assert!(is_closed(&bob, "bob", "ann") && is_closed(&app.backend_client, "bob", "ann"));
    room.send_message(&bob, "hi").expect_problem(409, "room_closed");
    assert!(!is_closed(&ann, "ann", "bob"));

    app.backend_client.delete(&room.0).expect_status(204);
    assert!(is_closed(&ann, "ann", "bob") && !is_closed(&app.backend_client, "bob", "ann"));
    assert_eq!(room.send_as_ann(&app, "again"), 2);
}

#[test]
fn room_is_limited_to_1000_members() {
    let app = App::start();
    let build_group = |members: std::ops::Range<u32>| json!({ "user": "ann", "members": Vec::from_iter(members) });
    app.backend_client.post("/v1/rooms", build_group(0..1000)).expect_invalid_field("members");
    let room = Room::from_response(
        &app.backend_client.post("/v1/rooms", build_group(0..999)).expect_status(201),
    );
    app.backend_client.put(&room.build_path("members/5"), json!({})).expect_status(204);
    app.backend_client
        .put(&room.build_path("members/bob"), json!({}))
        .expect_problem(409, "room_full");
    assert_eq!(room.get_online_flags(&app).as_array().unwrap().len(), 1000);
}

#[test]
fn concurrent_sends_dedupe_by_client_id() {
    let app = App::start();
    let (bob, room) = (app.sign_in("bob"), Room::create_direct(&app, "ann", "bob"));
    let post_message = |sender: &Client, body| sender.post(&room.build_path("messages"), body);
    let seqs = run_in_parallel(20, |index| {
        post_message(&bob, json!({ "text": "hi", "client_id": index / 2 })).expect_status(201)["seq"]
            .as_u64()
    });
    assert!(seqs.chunks(2).all(|pair| pair[0] == pair[1]), "{seqs:?}");
    assert_eq!(room.read_seqs(&bob, ""), json!([Vec::from_iter(1..=10), false]));

    post_message(&bob, json!({ "text": "other", "client_id": 0 }))
        .expect_problem(409, "idempotency_conflict");
    let body_from_ann = json!({ "user": "ann", "text": "hi", "client_id": 0 });
    assert_eq!(post_message(&app.backend_client, body_from_ann).expect_status(201)["seq"], 11);
}

#[test]
fn idempotency_key_dedupes_room_writes() {
    let app = App::start();
    let (bob, room) = (app.sign_in("bob"), Room::create_direct(&app, "ann", "bob"));
    let keyed_client = bob.with_header("idempotency-key", "k");
    assert_eq!(
        [0, 1].map(|_| room.send_message(&keyed_client, "hi").expect_status(201)["seq"].clone()),
        [1, 1]
    );
    let create_group = || {
        keyed_client
            .with_bearer_token(SERVICE_KEY)
            .post("/v1/rooms", json!({ "user": 1, "members": [] }))
    };
    assert_eq!(create_group().expect_status(201), create_group().expect_status(201));
}

#[test]
fn gap_is_reported_for_trimmed_messages() {
    let app = App::builder().with_parameter("RoomMessages", 4).start();
    let room = Room::create_direct(&app, "ann", "bob");
    let read_page = |query| room.read_seqs(&app.backend_client, query);
    assert_eq!([read_page(""), read_page("after=0")], [json!([[], false]), json!([[], false])]);
    (0..7).for_each(|_| assert!(room.send_as_ann(&app, "hi") > 0));
    for (query, expected) in [
        ("after=2", json!([[4, 5, 6, 7], true])),
        ("after=3&limit=2", json!([[4, 5], false])),
        ("after=7", json!([[], false])),
        ("after=8", json!([[], true])),
        ("limit=2", json!([[6, 7], false])),
        ("before=6", json!([[4, 5], true])),
        ("before=1", json!([[], false])),
    ] {
        assert_eq!(read_page(query), expected, "{query}");
    }
    app.backend_client
        .get(&room.build_path("messages?after=1&before=3"))
        .expect_invalid_field("before");
}

#[test]
fn message_expiry_preserves_sequence() {
    let app = App::start();
    let (room, bob) = (Room::create_direct(&app, "ann", "bob"), app.sign_in("bob"));
    let stored_room = chat::rooms::Room::from_name(Name::new(room.name()).unwrap());
    let (ann, text) = (User::new("ann").unwrap(), Text::new("hi").unwrap());
    for days in [93, 92, 91] {
        let send_old_message =
            async |store: &_| stored_room.send_message(store, None, &ann, &text, None).await;
        app.create_library_runner().run_at(minutes_ago(days * 24 * 60), send_old_message);
    }
    assert_eq!(room.read_seqs(&bob, "after=3"), json!([[], false]));
    assert_eq!(room.read_seqs(&bob, "after=2"), json!([[], true]));
    assert_eq!((list_unread_counts(&bob), room.send_as_ann(&app, "new")), (json!([0]), 4));
    assert_eq!(app.query_keys::<u64>("room-messages", "LLEN")[0].1, 1);
}

#[test]
fn long_messages_are_paginated_by_size() {
    let app = App::start();
    let room = Room::create_direct(&app, "ann", "bob");
    let build_text = |seq| format!("{seq:03} <b>größe</b>\n{}", "\"".repeat(16_000));
    (1..=70).for_each(|seq| assert_eq!(room.send_as_ann(&app, &build_text(seq)), seq));
    for (direction, start) in [("after", 0), ("before", 71)] {
        let (mut cursor, mut pages) = (json!(start), Vec::new());
        while !cursor.is_null() {
            let page = app
                .backend_client
                .get(&room.build_path(&format!("messages?{direction}={cursor}")))
                .expect_ok();
            pages.insert(
                if start == 0 { pages.len() } else { 0 },
                page["messages"].as_array().unwrap().clone(),
            );
            cursor = page["next"].clone();
        }
        assert_eq!(pages.len(), 2);
        assert_eq!(
            pluck_field(&pages.concat(), "text"),
            Value::from_iter((1..=70).map(build_text))
        );
    }
}

#[test]
fn message_over_16_kib_is_rejected() {
    let app = App::start();
    let room = Room::create_direct(&app, "ann", "bob");
    room.send_message(&app.sign_in("bob"), &"a".repeat(16 * 1024 + 1)).expect_invalid_field("text");
}

#[test]
fn unread_count_follows_read_marker() {
    let app = App::start();
    let ([ann, bob, cy], room) =
        (["ann", "bob", "cy"].map(|user| app.sign_in(user)), Room::create_group(&app, ["bob"]));
    (0..3).for_each(|_| assert!(room.send_as_ann(&app, "hi") > 0));
    app.backend_client.put(&room.build_path("members/cy"), json!({})).expect_status(204);
    assert_eq!(json!([&ann, &bob, &cy].map(list_unread_counts)), json!([[0], [3], [0]]));
    for (seq, expected_unread) in [(2, 1), (1, 1), (99, 0)] {
        bob.post(&room.build_path("read"), json!({ "seq": seq })).expect_status(204);
        assert_eq!(list_unread_counts(&bob), json!([expected_unread]));
    }
    room.send_as_ann(&app, "hi");
    assert_eq!(json!([&bob, &cy].map(list_unread_counts)), json!([[1], [1]]));
}

#[test]
fn rooms_are_listed_newest_first() {
    let app = App::start();
    let (bob, room) = (app.sign_in("bob"), Room::create_group(&app, ["bob"]));
    let others =
        ["a", "b", "c"].map(|user| Room::create_direct(&app, "bob", user).name().to_owned());
    let listed = pluck_field(&read_all_pages(&bob, "/v1/users/me/rooms", "rooms", 3), "room");
    assert_eq!(listed, json!([others[2], others[1], others[0], room.name()]));
}
