//! Rooms, notifications and the help desk, over HTTP and real WebSockets.

mod client;
mod desk;
mod fan_out;
mod inbox;
mod rooms;
mod sockets;

use std::collections::HashSet;

use testbed::{WebSocketClient, wait_until};

use crate::support::*;

/// A WebSocket client. Pushes are delivered at least once, so it skips duplicate frames.
struct Device {
    socket: WebSocketClient,
    received_frames: HashSet<String>,
}

impl Device {
    fn connect(user: &Client) -> Self {
        Self::from_url(&create_socket_url(user))
    }

    fn from_url(url: &str) -> Self {
        Self { socket: WebSocketClient::connect(url).unwrap(), received_frames: HashSet::new() }
    }

    #[track_caller]
    fn receive_frame(&mut self) -> Value {
        loop {
            let frame = self.socket.receive_frame().unwrap();
            let is_response = ["pong", "sent", "error"].iter().any(|kind| frame["type"] == *kind);
            if self.received_frames.insert(frame.to_string()) || is_response {
                return frame;
            }
        }
    }

    fn send_and_receive(&mut self, frame: impl ToString) -> Value {
        self.socket.send_frame(frame);
        self.receive_frame()
    }

    #[track_caller]
    fn assert_no_pending_frames(&mut self) {
        assert_eq!(self.send_and_receive(json!({ "action": "ping" })), json!({ "type": "pong" }));
    }

    /// Discards frames until the socket closes, and returns the close code.
    fn wait_for_close(&mut self) -> u16 {
        std::iter::repeat_with(|| self.socket.receive_frame()).find_map(Result::err).unwrap()
    }
}

fn create_socket_url(user: &Client) -> String {
    user.post("/v1/socket-tickets", json!({})).expect_status(201)["url"].as_str().unwrap().into()
}

/// The API path of a room.
#[derive(Clone)]
struct Room(String);

impl Room {
    fn from_response(response: &Value) -> Self {
        Self(format!("/v1/rooms/{}", response["room"].as_str().unwrap()))
    }

    fn create_direct(app: &App, user: &str, with: &str) -> Self {
        Self::from_response(
            &app.backend_client
                .post("/v1/direct-rooms", json!({ "user": user, "with": with }))
                .expect_ok(),
        )
    }

    /// Creates a group room that `ann` owns.
    fn create_group(app: &App, members: impl Into<Value>) -> Self {
        let group = json!({ "user": "ann", "members": members.into() });
        Self::from_response(&app.backend_client.post("/v1/rooms", group).expect_status(201))
    }

    fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap()
    }

    fn build_path(&self, suffix: &str) -> String {
        format!("{}/{suffix}", self.0)
    }

    fn send_message(&self, sender: &Client, text: &str) -> TestResponse {
        sender.post(&self.build_path("messages"), json!({ "text": text }))
    }

    /// Sends `text` as `ann` with the service key, and returns the message's `seq`.
    #[track_caller]
    fn send_as_ann(&self, app: &App, text: &str) -> u64 {
        let sent = app
            .backend_client
            .post(&self.build_path("messages"), json!({ "user": "ann", "text": text }));
        sent.expect_status(201)["seq"].as_u64().unwrap()
    }

    /// Returns `[[seq, …], gap]` for the page of messages that `query` selects.
    #[track_caller]
    fn read_seqs(&self, reader: &Client, query: &str) -> Value {
        let page = reader.get(&self.build_path(&format!("messages?{query}"))).expect_ok();
        json!([pluck_field(page["messages"].as_array().unwrap(), "seq"), page["gap"]])
    }

    fn get_online_flags(&self, app: &App) -> Value {
        pluck_field(
            app.backend_client.get(&self.0).expect_ok()["members"].as_array().unwrap(),
            "online",
        )
    }
}

fn start_with_options(options: &[&str]) -> App {
    let mut builder = App::builder();
    builder.command.args(options);
    builder.start()
}

fn send_notification(app: &App, user: &str, notification: Value) -> Value {
    app.backend_client
        .post(&format!("/v1/users/{user}/notifications"), notification)
        .expect_status(201)
}

/// Sets the connection time and last frame time of every socket to `minutes` ago.
fn backdate_sockets(app: &App, minutes: u64) {
    let timestamp = minutes_ago(minutes).as_micros();
    for (key, sockets) in app.query_keys::<Vec<(String, String)>>(":sockets/", "HGETALL") {
        for (id, socket) in sockets {
            let backdated =
                format!("{} {timestamp} {timestamp}", socket.split(' ').next().unwrap());
            app.run_store_command(redis::cmd("HSET").arg((&key, id, backdated)));
        }
    }
}

fn wait_for_socket_count(app: &App, expected_count: u64) {
    let count_sockets =
        || app.query_keys::<u64>(":sockets/", "HLEN").iter().map(|entry| entry.1).sum::<u64>();
    wait_until("the count of sockets", || (count_sockets() == expected_count).then_some(()));
}

/// Creates one key of each chat and desk schema. Some exist only while the returned socket is open.
pub fn create_chat_keys(app: &App) -> WebSocketClient {
    let ann = app.sign_in("ann");
    let room = Room::create_direct(app, "ann", "bob");
    ann.post(&room.build_path("messages"), json!({ "text": "hi", "client_id": 1 }))
        .expect_status(201);
    send_notification(app, "ann", json!({ "data": 1 }));
    let announcement =
        app.backend_client.post("/v1/announcements", json!({ "data": 1 })).expect_status(202);
    ann.post("/v1/users/me/notifications/read", json!({ "ids": [announcement["id"]] })).expect_ok();
    wait_until("the fan-out", || app.server.read_log("fan-out").pop());
    ann.post("/v1/desks/d/tickets", json!({ "subject": "help" })).expect_status(201);
    create_socket_url(&ann);
    Device::connect(&ann).socket
}

#[test]
fn round_trips_match_documentation() {
    let app = App::start();
    let (backend, room) = (&app.backend_client, Room::create_group(&app, ["bob"]));
    backend.put(&room.build_path("members/cy"), json!({})).expect_status(204);
    backend.delete(&room.build_path("members/cy")).expect_status(204);
    backend.get(&room.0).expect_ok();
    backend.get("/v1/users/bob/rooms").expect_ok();
    room.send_as_ann(&app, "hi");
    room.read_seqs(backend, "");
    send_notification(&app, "bob", json!({ "data": 1 }));
    backend.get("/v1/users/bob/notifications").expect_ok();
    backend.get("/v1/users/bob/unread").expect_ok();
    let ticket = backend.post("/v1/desks/d/tickets", json!({ "user": "bob", "subject": "?" }));
    let ticket =
        format!("/v1/desks/d/tickets/{}", ticket.expect_status(201)["id"].as_str().unwrap());
    backend.get(&ticket).expect_ok();
    for path in ["/v1/desks/d/next", &format!("{ticket}/heartbeat"), &format!("{ticket}/close")] {
        backend.post(path, json!({ "user": "al" })).expect_ok();
    }
    Device::connect(&app.sign_in("dee")).assert_no_pending_frames();

    for (function, expected) in [
        ("room", &[2, 2, 1, 2, 2][..]),
        ("send-message", &[2]),
        ("read-messages", &[1]),
        ("notify", &[2]),
        ("inbox", &[1, 1]),
        ("open-ticket", &[4, 1]),
        ("serve-ticket", &[5, 2, 4]),
        ("socket-ticket", &[2]),
        ("socket", &[2, 2]),
    ] {
        assert_eq!(&app.get_round_trips(function)[..expected.len()], expected, "{function}");
    }
}

#[test]
fn lost_replies_do_not_duplicate_writes() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).start();
    let (bob, room) = (app.sign_in("bob"), Room::create_direct(&app, "ann", "bob"));
    let open_ticket = |user| {
        app.backend_client.post("/v1/desks/d/tickets", json!({ "user": user, "subject": "?" }))
    };
    let assign_next_ticket = || {
        app.backend_client
            .post("/v1/desks/d/next", json!({ "user": "al", "capacity": 9 }))
            .expect_ok()
    };
    // Run each script once: its first call fails with NOSCRIPT and writes nothing.
    room.send_as_ann(&app, "first");
    send_notification(&app, "bob", json!({ "data": 0 }));
    open_ticket("cy");
    assign_next_ticket();
    Device::connect(&bob);
    let lose_reply = |key_pattern| faults.drop_reply_to(key_pattern, testbed::DropMode::Close);

    let url = create_socket_url(&bob);
    lose_reply(":socket-ticket");
    let mut device = Device::from_url(&url);
    lose_reply(":room-messages");
    assert_eq!((room.send_as_ann(&app, "second"), &device.receive_frame()["seq"]), (2, &json!(2)));
    lose_reply(":inbox-items/");
    assert_eq!(send_notification(&app, "bob", json!({ "data": 1 }))["unread"], 2);
    assert_eq!(device.receive_frame()["unread"], 2);
    lose_reply(":tickets-due/");
    assert_eq!(open_ticket("dee").expect_status(201)["position"], 1);
    open_ticket("eve").expect_status(201);
    lose_reply(":tickets-due/");
    assert_eq!(assign_next_ticket()["user"], "dee");
    assert_eq!(open_ticket("eve").expect_ok()["position"], 1);
    assert_eq!(faults.dropped_reply_count(), 5);
}
