//! The browser client, in Chromium, on a cross-origin page.

use testbed::{Browser, HttpServer, Page};

use super::*;

/// Defines `startClient`, which records callback arguments in `received`. Exposes the client's
/// WebSockets as `sockets`, and drops each frame for which `shouldDropFrame` returns true.
const HARNESS: &str = "
    window.sockets = [];
    window.shouldDropFrame = () => false;
    window.WebSocket = class extends WebSocket {
        constructor(url) {
            super(url);
            sockets.push(this);
            this.addEventListener('message', (event) => {
                if (shouldDropFrame(event.data)) event.stopImmediatePropagation();
            });
        }
    };
    window.startClient = (options) => {
        window.received = { Message: [], Gap: [], Notification: [], Unread: [], Status: [] };
        const callbacks = Object.keys(received)
            .map((name) => [`on${name}`, (value) => received[name].push(value)]);
        window.live = new Live({ ...Object.fromEntries(callbacks), ...baseOptions, ...options });
    };";

/// A page on which `startClient` connects as `bob`.
struct Fixture {
    page: Page,
    app: App,
    bob: Client,
    _browser: Browser,
    _site: HttpServer,
}

fn start_fixture(builder: AppBuilder) -> Fixture {
    let site = HttpServer::start(|_| (200, "A shop".into()));
    let origin = format!("http://127.0.0.1:{}", site.port);
    let (app, mut browser) =
        (builder.with_parameter("AllowedOrigins", &origin).start(), Browser::start());
    let (mut page, bob) = (browser.open_page(&origin), app.sign_in("bob"));
    let source = json!(
        std::fs::read_to_string(get_repository_root().join("client/kindling-live.js")).unwrap()
    );
    let module_url =
        format!("URL.createObjectURL(new Blob([{source}], {{ type: 'text/javascript' }}))");
    let base_options = json!({ "url": app.server.base_url, "token": bob.token });
    page.evaluate_script(&format!(
        "window.baseOptions = {base_options};
        window.Live = (await import({module_url})).Live;
        {HARNESS}"
    ));
    Fixture { page, app, bob, _browser: browser, _site: site }
}

/// Creates a room with five messages, of which `bob` has read four.
fn create_partly_read_room(app: &App, bob: &Client) -> Room {
    let room = Room::create_direct(app, "ann", "bob");
    (0..5).for_each(|_| assert!(room.send_as_ann(app, "hi") > 0));
    bob.post(&room.build_path("read"), json!({ "seq": 4 })).expect_status(204);
    room
}

#[test]
fn delivery_is_exactly_once_under_network_faults() {
    let Fixture { page, app, .. } = &mut start_fixture(App::builder());
    let room = Room::create_direct(app, "ann", "bob");
    // Each `Date.now` call advances the clock, so short connections do not increase the backoff.
    page.evaluate_script(
        "const getRealTime = Date.now;
        let clockOffsetMs = 0;
        Date.now = () => getRealTime() + (clockOffsetMs += 60_000);
        startClient({ ping: 0.5 });
        shouldDropFrame = (frame) => !frame.includes('pong') && Math.random() < 0.05",
    );
    page.send_command("Network.enable", json!({}));
    let mut rng = fastrand::Rng::with_seed(get_test_seed());
    let mut set_offline = |page: &mut Page, probability: f64| {
        let conditions = json!({
            "offline": rng.f64() < probability,
            "latency": 0,
            "downloadThroughput": -1,
            "uploadThroughput": -1,
        });
        page.send_command("Network.emulateNetworkConditions", conditions);
    };
    for round in 0..50 {
        // Concurrent senders also cause pushes to arrive out of order.
        run_in_parallel(4, |sender| {
            [0, 1, 2, 3, 4].map(|index| room.send_as_ann(app, &format!("{round} {sender} {index}")))
        });
        set_offline(page, 0.15);
        page.evaluate_script("Math.random() < 0.4 && sockets.at(-1)?.close()");
    }
    set_offline(page, 0.0);

    page.wait_until("received.Message.length >= 1000");
    let mut expected = app
        .backend_client
        .get(&room.build_path("messages?after=0&limit=1000"))
        .expect_ok()["messages"]
        .take();
    for message in expected.as_array_mut().unwrap() {
        message["room"] = room.name().into();
    }
    assert_eq!(page.evaluate_script("received.Message"), expected);
    assert_eq!(page.evaluate_script("[received.Gap, sockets.length > 3]"), json!([[], true]));
}

#[test]
fn starts_at_first_unread_message() {
    let Fixture { page, app, bob, .. } =
        &mut start_fixture(App::builder().with_parameter("RoomMessages", 3));
    create_partly_read_room(app, bob);
    page.evaluate_script("startClient({ after: {} })");
    page.wait_until("received.Message.at(-1)?.seq === 5");
    assert_eq!(
        page.evaluate_script("[received.Message.map(({ seq }) => seq), received.Gap]"),
        json!([[5], []])
    );
}

#[test]
fn resuming_before_retained_messages_reports_gap() {
    let Fixture { page, app, bob, .. } =
        &mut start_fixture(App::builder().with_parameter("RoomMessages", 3));
    let room = create_partly_read_room(app, bob);
    page.evaluate_script(&format!("startClient({{ after: {} }})", json!({ room.name(): 1 })));
    page.wait_until("received.Message.at(-1)?.seq === 5");
    assert_eq!(
        page.evaluate_script("[received.Message.map(({ seq }) => seq), received.Gap]"),
        json!([[3, 4, 5], [room.name()]])
    );
}

#[test]
fn sends_to_new_room_are_ordered() {
    let Fixture { page, app, bob, .. } = &mut start_fixture(App::builder());
    let room = create_partly_read_room(app, bob);
    page.evaluate_script("startClient({})");
    page.wait_until("received.Message.length === 1");

    // The escaped text exceeds the frame size limit, so the client must fetch it over HTTP.
    let (group, oversized_text) = (Room::create_group(app, ["bob"]), "\"".repeat(16 << 10));
    group.send_as_ann(app, &oversized_text);
    let send_script = format!(
        "await Promise.all(['a', 'b', ' ']
            .map((text) => live.send('{}', text).catch((error) => error.code)))",
        group.name()
    );
    assert_eq!(page.evaluate_script(&send_script), json!([2, 3, "invalid"]));
    page.wait_until("received.Message.length === 4");
    assert_eq!(
        page.evaluate_script("received.Message.slice(1).map(({ text }) => text)"),
        json!([oversized_text, "a", "b"])
    );
    assert_eq!(page.evaluate_script("live.positions"), json!({ room.name(): 5, group.name(): 3 }));
}

#[test]
fn notifications_are_delivered_once() {
    let Fixture { page, app, bob, .. } = &mut start_fixture(App::builder());
    send_notification(app, "bob", json!({ "id": "before", "data": 1 }));
    page.evaluate_script("startClient({ ping: 0.2 })");
    page.wait_until("received.Unread.length === 1");
    page.evaluate_script("shouldDropFrame = (frame) => frame.includes('dropped')");
    for (id, total) in [("pushed", 2), ("dropped", 3)] {
        send_notification(app, "bob", json!({ "id": id, "data": 1 }));
        page.wait_until(&format!(
            "received.Unread.at(-1).total === {total} && received.Notification.length === {total}"
        ));
    }
    bob.post("/v1/users/me/notifications/read", json!({ "up_to": "dropped" })).expect_ok();
    page.wait_until("received.Unread.at(-1).total === 0");
    assert_eq!(
        page.evaluate_script("received.Notification.map(({ id }) => id)"),
        json!(["before", "pushed", "dropped"])
    );
}

#[test]
fn revoked_session_reports_signed_out() {
    let Fixture { page, bob, .. } = &mut start_fixture(App::builder());
    page.evaluate_script("startClient({ ping: 0.2 })");
    page.wait_until("received.Status.at(-1) === 'open'");
    bob.delete("/v1/session").expect_status(204);
    page.wait_until("received.Status.at(-1) === 'signed-out'");
}

#[test]
fn immediate_send_skips_no_unread_message() {
    let Fixture { page, app, .. } = &mut start_fixture(App::builder());
    let room = Room::create_direct(app, "ann", "bob");
    room.send_as_ann(app, "unread");

    page.evaluate_script(&format!("startClient({{}}); await live.send('{}', 'own')", room.name()));
    page.wait_until("received.Message.length === 2");
    assert_eq!(
        page.evaluate_script("received.Message.map(({ text }) => text)"),
        json!(["unread", "own"])
    );
    assert_eq!(page.evaluate_script("live.positions"), json!({ room.name(): 2 }));
}

#[test]
fn agent_receives_last_message_of_ended_ticket() {
    let Fixture { page, app, .. } = &mut start_fixture(App::builder());
    app.backend_client
        .post("/v1/desks/d/tickets", json!({ "user": "ann", "subject": "?" }))
        .expect_status(201);
    let ticket = app.backend_client.post("/v1/desks/d/next", json!({ "user": "bob" })).expect_ok();
    Room::from_response(&ticket).send_as_ann(app, "never mind");
    app.backend_client
        .delete(&format!("/v1/desks/d/tickets/{}", ticket["id"].as_str().unwrap()))
        .expect_ok();

    let after = json!({ ticket["room"].as_str().unwrap(): "0" });
    page.evaluate_script(&format!("startClient({{ after: {after} }})"));
    page.wait_until("received.Message.length === 1");
    assert_eq!(
        page.evaluate_script("received.Message.map(({ text }) => text)"),
        json!(["never mind"])
    );
    assert_eq!(page.evaluate_script("live.positions"), json!({}));
}
