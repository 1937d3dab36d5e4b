//! Help desk tickets: queueing, assignment and recovery.

use std::collections::BTreeSet;

use shared::types::{Name, Text, User};
use testbed::{StoreOptions, wait_until};

use super::*;

const TICKETS: &str = "/v1/desks/shop/tickets";

/// Returns the ticket's path.
fn open_ticket(app: &App, user: &str) -> String {
    let ticket =
        app.backend_client.post(TICKETS, json!({ "user": user, "subject": "Where is it?" }));
    format!("{TICKETS}/{}", ticket.expect_status(201)["id"].as_str().unwrap())
}

fn sign_in_agent(app: &App, user: &str) -> Client {
    app.create_session(json!({ "user": user, "roles": ["agent:shop"] }))
}

fn assign_next_ticket(client: &Client, body: Value) -> TestResponse {
    client.post("/v1/desks/shop/next", body)
}

#[test]
fn expired_lease_restores_queue_position() {
    let app = App::start();
    let (tickets, al, bo) = (
        ["a", "b", "c"].map(|user| open_ticket(&app, user)),
        sign_in_agent(&app, "al"),
        sign_in_agent(&app, "bo"),
    );
    let get_positions = || {
        json!(
            tickets
                .each_ref()
                .map(|path| app.backend_client.get(path).expect_ok()["position"].take())
        )
    };
    assert_eq!(get_positions(), json!([1, 2, 3]));
    for _ in 0..2 {
        assert_eq!(app.sign_in("b").delete(&tickets[1]).expect_ok()["status"], "cancelled");
    }
    assert_eq!(get_positions(), json!([1, null, 2]));

    let room = Room::from_response(&assign_next_ticket(&al, json!({})).expect_ok());
    room.send_message(&al, "Hello").expect_status(201);
    assert_eq!(get_positions(), json!([null, null, 1]));
    al.post(&format!("{}/heartbeat", tickets[0]), json!({ "lease": 0.05 })).expect_ok();
    wait_until("the lease to expire", || (al.get(&room.0).status == 403).then_some(()));
    assert_eq!(get_positions(), json!([1, null, 2]));
    for action in ["heartbeat", "close"] {
        al.post(&format!("{}/{action}", tickets[0]), json!({})).expect_problem(409, "lease_lost");
    }

    assert_eq!(Room::from_response(&assign_next_ticket(&bo, json!({})).expect_ok()).0, room.0);
    assert_eq!(room.read_seqs(&bo, ""), json!([[1], false]));
    room.send_message(&al, "Still here").expect_status(403);
    assert_eq!(app.backend_client.get("/v1/users/a/unread").expect_ok()["total"], 2);
}

#[test]
fn second_open_returns_existing_ticket() {
    let app = App::start();
    let ann = app.sign_in("ann");
    let mut device = Device::connect(&ann);

    let (path, existing_ticket) =
        (open_ticket(&app, "ann"), ann.post(TICKETS, json!({ "subject": "Hello?" })).expect_ok());
    assert_eq!(existing_ticket, ann.get(&path).expect_ok());
    assert_eq!(
        json!([
            existing_ticket["subject"],
            existing_ticket["estimated_wait"],
            existing_ticket["room"]
        ]),
        json!([
            "Where is it?",
            null,
            ann.get("/v1/users/me/rooms").expect_ok()["rooms"][0]["room"]
        ])
    );
    assert_eq!(device.receive_frame()["text"], "Hello?");
}

#[test]
fn ticket_room_follows_ticket_lifecycle() {
    let app = App::start();
    let (ann, al) = (app.sign_in("ann"), sign_in_agent(&app, "al"));
    let mut device = Device::connect(&ann);
    assign_next_ticket(&al, json!({})).expect_status(204);
    let path = open_ticket(&app, "ann");
    ann.post(TICKETS, json!({ "subject": "Hello?" })).expect_ok();
    assert_eq!(device.receive_frame()["text"], "Hello?");
    let ticket = assign_next_ticket(&al, json!({})).expect_ok();
    let data = json!({ "type": "ticket_assigned", "desk": "shop", "ticket": ticket["id"], "room": ticket["room"] });
    assert_eq!(device.receive_frame()["data"], data);
    let room = Room::from_response(&ticket);
    room.send_message(&al, "Hello").expect_status(201);
    assert_eq!(device.receive_frame()["from"], "al");
    for path in [&room.0, &room.build_path("members/me")] {
        assert!(ann.delete(path).expect_problem(403, "forbidden").contains("ticket"));
    }
    assert!(
        app.backend_client.get(&open_ticket(&app, "bob")).expect_ok()["estimated_wait"].is_u64()
    );
    assign_next_ticket(&al, json!({})).expect_problem(409, "at_capacity");

    al.post(&format!("{path}/heartbeat"), json!({})).expect_ok();
    sign_in_agent(&app, "bo")
        .post(&format!("{path}/close"), json!({}))
        .expect_problem(409, "lease_lost");
    for _ in 0..2 {
        assert_eq!(al.post(&format!("{path}/close"), json!({})).expect_ok()["status"], "closed");
    }
    room.send_message(&ann, "Thanks").expect_problem(409, "room_closed");
    // Message 1 is the second subject, and message 2 is the agent's.
    assert_eq!(
        [&ann, &al].map(|reader| room.read_seqs(reader, "")),
        [json!([[1, 2], false]), json!([[1, 2], false])]
    );
    assert_eq!(al.get("/v1/users/me/rooms").expect_ok()["rooms"], json!([]));
    assert_eq!(ann.delete(&path).expect_ok()["status"], "closed");
    assert_eq!(ann.post(TICKETS, json!({ "subject": "More" })).expect_status(201)["position"], 2);
    device.assert_no_pending_frames();
}

#[test]
fn only_owner_or_desk_agent_reads_ticket() {
    let app = App::start();
    let (path, missing_path) = (open_ticket(&app, "ann"), format!("{TICKETS}/1"));
    let other_desk_agent = app.create_session(json!({ "user": "bo", "roles": ["agent:bank"] }));
    for caller in [&app.sign_in("bob"), &other_desk_agent] {
        for reply in [caller.get(&path), caller.delete(&path), caller.get(&missing_path)] {
            reply.expect_problem(403, "forbidden");
        }
    }
    let al = sign_in_agent(&app, "al");
    assert_eq!(al.get(&path).expect_ok()["status"], "waiting");
    al.get(&missing_path).expect_problem(404, "not_found");
}

#[test]
fn concurrent_agents_get_distinct_tickets() {
    let app = App::start();
    let paths = Vec::from_iter((0..300).map(|user| open_ticket(&app, &user.to_string())));
    let replies = run_in_parallel(12, |index| {
        assign_next_ticket(&app.backend_client, json!({ "user": index % 2, "capacity": 4 }))
    });
    assert_eq!(count_statuses(&replies), [(200, 8), (409, 4)]);
    let users = replies
        .iter()
        .filter(|reply| reply.status == 200)
        .map(|reply| reply.expect_ok()["user"].as_str().unwrap().parse().unwrap());
    assert_eq!(BTreeSet::<u32>::from_iter(users), BTreeSet::from_iter(0..8));
    app.backend_client.delete(&paths[9]).expect_ok();

    let list_tickets = |query| {
        app.backend_client.get(&format!("{TICKETS}?limit=1000&{query}")).expect_ok()["tickets"]
            .take()
    };
    let filters = ["", "status=waiting", "status=assigned&agent=1", "agent=0", "status=cancelled"];
    assert_eq!(
        filters.map(|filter| list_tickets(filter).as_array().unwrap().len()),
        [300, 291, 4, 4, 1]
    );
    assert_eq!(list_tickets("status=waiting")[290]["position"], 291);
    let expected_users = Value::from_iter((0..300).map(|user| user.to_string()));
    assert_eq!(
        pluck_field(&read_all_pages(&app.backend_client, TICKETS, "tickets", 70), "user"),
        expected_users
    );
}

#[test]
fn old_tickets_are_cancelled_then_deleted() {
    let app = App::start();
    let (desk, runner) = (::desk::Desk(Name::new("shop").unwrap()), app.create_library_runner());
    for (user, hours) in (0..60).map(|user| (user, 9 * 24)).chain([(60, 25), (61, 23)]) {
        let (user, subject) = (User::new(user.to_string()).unwrap(), Text::new("?").unwrap());
        runner.run_at(minutes_ago(hours * 60), async |store| {
            desk.open_ticket(store, &user, &subject, true).await
        });
    }
    let tickets = read_all_pages(&app.backend_client, TICKETS, "tickets", 100);
    assert_eq!(
        json!([pluck_field(&tickets, "status"), pluck_field(&tickets, "position")]),
        json!([["cancelled", "waiting"], [null, 1]])
    );
    open_ticket(&app, "60");
}

#[test]
fn interrupted_assignment_completes_once() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).start();
    let restrict_keys = |patterns: &[&str]| {
        store
            .query_all_nodes::<()>(redis::cmd("ACL").arg((
                "SETUSER",
                "default",
                "resetkeys",
                patterns,
            )))
            .unwrap()
    };
    let ann_ticket = open_ticket(&app, "ann");
    open_ticket(&app, "bob");
    restrict_keys(&["~*{b??...}*"]);
    for _ in 0..2 {
        assign_next_ticket(&app.backend_client, json!({ "user": "al", "capacity": 2 }))
            .expect_status(503);
    }
    restrict_keys(&["allkeys"]);

    let count_rooms_and_unread = |user| {
        let rooms = app.backend_client.get(&format!("/v1/users/{user}/rooms")).expect_ok();
        json!([
            rooms["rooms"].as_array().unwrap().len(),
            app.backend_client.get(&format!("/v1/users/{user}/unread")).expect_ok()["total"]
        ])
    };
    assert_eq!(count_rooms_and_unread("ann"), json!([1, 0]));
    // Readers finish the assignment of ann's ticket, and cleanup finishes bob's.
    run_in_parallel(4, |index| {
        app.backend_client
            .get([&ann_ticket, "/v1/desks/shop/tickets?limit=1"][index % 2])
            .expect_ok()
    });
    let later = shared::types::Time::now() + std::time::Duration::from_secs(31);
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(60);
    let finish_abandoned = || {
        app.create_library_runner().run_at(later, async |store| {
            ::desk::process_stale_outbox_entries(store, deadline).await
        })
    };
    assert_eq!([finish_abandoned(), finish_abandoned()], [1, 0]);
    assert_eq!(
        json!(["ann", "bob", "al"].map(count_rooms_and_unread)),
        json!([[1, 1], [1, 1], [2, 0]])
    );
}

#[test]
fn agent_sees_messages_sent_while_waiting() {
    let app = App::start();
    let (ann, al) = (app.sign_in("ann"), sign_in_agent(&app, "al"));
    let post_subject = |subject: &str| ann.post(TICKETS, json!({ "subject": subject }));
    let ticket = post_subject("Refund").expect_status(201);
    let room = Room::from_response(&ticket);
    for subject in ["Refund", "Wrong address", "Wrong address"] {
        assert_eq!(post_subject(subject).expect_ok(), ticket);
    }
    room.send_message(&ann, "Order 17").expect_status(201);
    assert_eq!(ann.get("/v1/users/me/rooms").expect_ok()["rooms"][0]["room"], ticket["room"]);
    al.get(&room.0).expect_status(403);

    assert_eq!(assign_next_ticket(&al, json!({})).expect_ok()["room"], ticket["room"]);
    let messages = al.get(&room.build_path("messages")).expect_ok()["messages"].take();
    assert_eq!(
        pluck_field(messages.as_array().unwrap(), "text"),
        json!(["Wrong address", "Order 17"])
    );
    assert_eq!(al.get(&room.0).expect_ok()["unread"], 2);
}

#[test]
fn concurrent_subjects_are_all_stored() {
    let app = App::start();
    let ann = app.sign_in("ann");
    let replies = run_in_parallel(8, |index| ann.post(TICKETS, json!({ "subject": index })));
    assert_eq!(count_statuses(&replies), [(200, 7), (201, 1)]);
    let ticket = replies[0].expect_status(replies[0].status);
    assert_eq!(ann.get(&Room::from_response(&ticket).0).expect_ok()["seq"], 7);
}

#[test]
fn cancelling_waiting_ticket_closes_room() {
    let app = App::start();
    let (ticket, ann) = (open_ticket(&app, "ann"), app.sign_in("ann"));
    Room::from_response(&ann.delete(&ticket).expect_ok())
        .send_message(&ann, "Hello?")
        .expect_problem(409, "room_closed");
}
