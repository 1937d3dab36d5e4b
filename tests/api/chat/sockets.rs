//! WebSocket connections, and the local emulation of API Gateway.

use std::time::Duration;

use testbed::{StoreOptions, WebSocketClient};
use tungstenite::Message;

use super::*;

#[test]
fn socket_ticket_is_single_use() {
    let app = App::start();
    let ann = app.sign_in("ann");
    let url = create_socket_url(&ann);
    let tickets = app.query_keys::<u64>("socket-ticket", "PTTL");
    assert_eq!(tickets.len(), 1);
    assert!(tickets.iter().all(|(_, ttl_ms)| *ttl_ms <= 30_000));
    let error_statuses = run_in_parallel(5, |_| WebSocketClient::connect(&url).err());
    assert_eq!(error_statuses.iter().flatten().collect::<Vec<_>>(), [&401; 4]);
}

#[test]
fn socket_needs_ticket_of_active_session() {
    let app = App::start();
    let ann = app.sign_in("ann");
    let unused_url = create_socket_url(&ann);
    let (base_url, ticket) = unused_url.split_once("?ticket=").unwrap();
    // Connect once, so that the log check covers a used ticket too.
    let used_url = create_socket_url(&ann);
    WebSocketClient::connect(&used_url).unwrap();
    assert!(!app.server.read_output().contains(used_url.split_once("?ticket=").unwrap().1));
    assert!(!app.dump_values().contains(ticket) && !app.server.read_output().contains(ticket));
    ann.delete("/v1/session").expect_status(204);
    for url in [&unused_url, base_url, &format!("{base_url}?ticket={}", app.sign_in("bob").token)] {
        assert_eq!(WebSocketClient::connect(url).err(), Some(401));
    }
}

#[test]
fn message_is_pushed_only_to_members() {
    let app = App::start();
    let [ann, bob, cy, eve] = ["ann", "bob", "cy", "eve"].map(|user| app.sign_in(user));
    let room = Room::create_group(&app, ["bob", "cy"]);
    let [mut sender, mut phone, mut laptop, mut removed, mut non_member] =
        [&ann, &bob, &app.sign_in("bob"), &cy, &eve].map(Device::connect);
    let build_send_frame =
        |id| json!({ "action": "send", "room": room.name(), "text": "a \"b\"", "client_id": id });

    let mut frames = [sender.send_and_receive(build_send_frame("x")), sender.receive_frame()];
    frames.sort_by_key(|frame| frame["type"].to_string());
    assert_eq!(frames[1], json!({ "type": "sent", "client_id": "x", "seq": 1 }));
    let mut stored = bob.get(&room.build_path("messages")).expect_ok()["messages"][0].take();
    (stored["type"], stored["room"]) = ("message".into(), room.name().into());
    assert_eq!(
        [frames[0].clone(), phone.receive_frame(), laptop.receive_frame(), removed.receive_frame()],
        [&stored; 4].map(Value::clone)
    );
    assert_eq!(sender.send_and_receive(build_send_frame("x")), frames[1]);

    app.backend_client.delete(&room.build_path("members/cy")).expect_status(204);
    room.send_as_ann(&app, "without cy");
    assert_eq!(phone.receive_frame()["seq"], 2);
    removed.assert_no_pending_frames();
    non_member.assert_no_pending_frames();
    let error = removed.send_and_receive(build_send_frame("y"));
    assert_eq!(
        json!([error["type"], error["code"], error["client_id"]]),
        json!(["error", "forbidden", "y"])
    );
}

#[test]
fn invalid_frame_keeps_socket_open() {
    let app = App::start();
    let mut device = Device::connect(&app.sign_in("ann"));
    for (frame, field) in [
        (json!("ping"), json!(null)),
        (json!({ "action": "dance" }), json!("action")),
        (json!({ "action": "send", "text": "hi" }), json!("room")),
        (json!({ "action": "send", "txet": "hi", "client_id": 1 }), json!("txet")),
    ] {
        let error = device.send_and_receive(&frame);
        assert_eq!((&error["code"], &error["field"]), (&json!("invalid"), &field));
        assert_eq!(error["client_id"].is_null(), frame["client_id"].is_null());
    }
    device.assert_no_pending_frames();
}

#[test]
fn frames_share_the_message_rate_limit() {
    let app = App::builder().with_parameter("MessagesPerMinute", 3).start();
    let (ann, room) = (app.sign_in("ann"), Room::create_direct(&app, "ann", "bob"));
    let mut device = Device::connect(&ann);
    // An invalid `send` frame counts toward the limit, and a ping does not.
    assert_eq!(
        device.send_and_receive(json!({ "action": "send", "text": "hi" }))["code"],
        "invalid"
    );
    device.assert_no_pending_frames();
    for _ in 0..2 {
        room.send_message(&ann, "hi").expect_status(201);
        device.receive_frame();
    }
    let send_frame = json!({ "action": "send", "room": room.name(), "text": "hi" });
    assert_eq!(device.send_and_receive(send_frame)["code"], "rate_limited");
}

#[test]
fn oversized_text_is_omitted_from_frame() {
    let app = App::start();
    let (mut device, room) =
        (Device::connect(&app.sign_in("bob")), Room::create_direct(&app, "ann", "bob"));
    for (text, fits) in [("a".repeat(16 << 10), true), ("\"".repeat(16 << 10), false)] {
        room.send_as_ann(&app, &text);
        assert_eq!(device.receive_frame()["text"], json!(fits.then_some(text)));
    }
}

#[test]
fn logout_closes_sockets_of_the_session() {
    let app = App::start();
    let (bob, room) = (app.sign_in("bob"), Room::create_direct(&app, "ann", "bob"));
    let [mut active, mut idle, mut other_session] =
        [&bob, &bob, &app.sign_in("bob")].map(Device::connect);
    bob.delete("/v1/session").expect_status(204);
    room.send_as_ann(&app, "hi");
    assert_eq!(other_session.receive_frame()["seq"], 1);

    assert_eq!(active.send_and_receive(json!({ "action": "ping" }))["code"], "unauthenticated");
    assert_eq!(active.wait_for_close(), 1000);
    app.run_cleanup();
    assert_eq!(idle.socket.receive_frame(), Err(1000));
    wait_for_socket_count(&app, 1);
    other_session.assert_no_pending_frames();
}

#[test]
fn frame_updates_session_last_seen_at() {
    let app = App::start();
    let mut device = Device::connect(&app.sign_in("ann"));
    let get_last_seen = || {
        app.backend_client.get("/v1/users/ann/sessions").expect_ok()["sessions"][0]["last_seen_at"]
            .take()
    };
    let before = get_last_seen();
    device.assert_no_pending_frames();
    assert!(get_last_seen().as_str() > before.as_str());
}

#[test]
fn socket_limit_evicts_oldest_socket() {
    let app = App::builder().with_parameter("SocketsPerUser", 2).start();
    let (bob, room) = (app.sign_in("bob"), Room::create_direct(&app, "ann", "bob"));
    let [mut first, second, third] = [&bob; 3].map(Device::connect);
    assert_eq!(first.wait_for_close(), 1000);
    wait_for_socket_count(&app, 2);
    assert_eq!(room.get_online_flags(&app), json!([false, true]));
    [second, third].iter_mut().for_each(Device::assert_no_pending_frames);
}

#[test]
fn member_is_online_until_last_disconnect() {
    let app = App::start();
    let (bob, room) = (app.sign_in("bob"), Room::create_direct(&app, "ann", "bob"));
    let [first, second] = [&bob; 2].map(Device::connect);
    drop(first);
    wait_for_socket_count(&app, 1);
    assert_eq!(room.get_online_flags(&app), json!([false, true]));
    drop(second);
    wait_for_socket_count(&app, 0);
    assert_eq!(
        (room.get_online_flags(&app), app.count_members("connected")),
        (json!([false, false]), 0)
    );
}

#[test]
fn stale_socket_is_pruned_after_grace_period() {
    let app = start_with_options(&["--lose-disconnects"]);
    let room = Room::create_direct(&app, "ann", "bob");
    let [mut connected, mut pruned_by_push, mut pruned_by_cleanup] =
        ["ann", "bob", "cy"].map(|user| Device::connect(&app.sign_in(user)));
    for device in [&mut pruned_by_push, &mut pruned_by_cleanup] {
        device.socket.0.close(None).unwrap();
        while device.socket.0.read().is_ok() {}
    }
    // A new socket may still be connecting, so a failed push does not prune it.
    backdate_sockets(&app, 0);
    room.send_as_ann(&app, "hi");
    assert_eq!(
        (connected.receive_frame()["seq"].take(), room.get_online_flags(&app)),
        (json!(1), json!([true, true]))
    );

    backdate_sockets(&app, 1);
    room.send_as_ann(&app, "hi");
    wait_for_socket_count(&app, 2);
    assert_eq!(app.run_cleanup()["sockets_pruned"], 0);
    backdate_sockets(&app, 11);
    assert_eq!(app.run_cleanup()["sockets_pruned"], 1);
    assert_eq!(
        (connected.receive_frame()["seq"].take(), app.count_members("connected")),
        (json!(2), 1)
    );
}

#[test]
fn gateway_closes_socket_on_invalid_frame() {
    let app = App::start();
    let ann = app.sign_in("ann");
    for (message, code) in
        [(Message::text("a".repeat(33 << 10)), 1009), (Message::binary(vec![1]), 1003)]
    {
        let mut device = Device::connect(&ann);
        device.socket.0.send(message).unwrap();
        assert_eq!(device.wait_for_close(), code);
    }
}

#[test]
fn gateway_closes_socket_at_time_limits() {
    for option in ["--socket-idle", "--socket-lifetime"] {
        let app = start_with_options(&[option, "0.2"]);
        assert_eq!(Device::connect(&app.sign_in("ann")).wait_for_close(), 1001);
        wait_for_socket_count(&app, 0);
    }
}

#[test]
fn gateway_push_requires_signed_request() {
    let app = App::start();
    let push_frame = |caller: &Client| caller.post("/live/@connections/none", json!({})).status;
    let signed =
        app.anonymous_client.with_header("authorization", "AWS4-HMAC-SHA256 Credential=local");
    let callers =
        [&app.anonymous_client, &signed.with_header("origin", "https://other.example"), &signed];
    assert_eq!(callers.map(push_frame), [403, 403, 410]);
}

#[test]
fn subscriber_receives_socket_frames() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).start();
    let (room, mut device) =
        (Room::create_direct(&app, "ann", "bob"), Device::connect(&app.sign_in("bob")));
    let mut connection = store.connect_to_nodes().next().unwrap();
    connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let mut subscriber = connection.as_pubsub();
    let channels = [&format!("room/{}", room.name()), "user/bob", "everyone"]
        .map(|suffix| format!("{}:v1:{suffix}", app.key_prefix));
    channels.iter().for_each(|channel| subscriber.subscribe(channel).unwrap());
    let mut receive_published = |channel: &str| {
        let message = subscriber.get_message().unwrap();
        assert_eq!(message.get_channel_name(), channel);
        serde_json::from_slice::<Value>(message.get_payload_bytes()).unwrap()
    };

    room.send_as_ann(&app, "hi");
    assert_eq!(receive_published(&channels[0]), device.receive_frame());
    send_notification(&app, "bob", json!({ "id": "a", "data": 1 }));
    assert_eq!(receive_published(&channels[1]), device.receive_frame());
    app.backend_client.delete("/v1/users/bob/notifications/a").expect_ok();
    assert_eq!(receive_published(&channels[1]), device.receive_frame());
    for data in ["a", "a", "b"] {
        app.backend_client
            .with_header("idempotency-key", data)
            .post("/v1/announcements", json!({ "data": data }))
            .expect_status(202);
    }
    assert_eq!([0, 1].map(|_| receive_published(&channels[2])["data"].take()), ["a", "b"]);
}
