//! Active user counts, derived from sessions and from events.

use shared::types::Time;

use crate::support::*;

fn build_event(event_type: &str, user: &str, at: Time) -> Value {
    json!({ "type": event_type, "user": user, "at": at })
}

#[test]
fn user_is_active_until_last_logout() {
    let app = App::start();
    let get_counts = || {
        (
            app.backend_client.count_active_users("by=login"),
            app.backend_client.count_active_users("by=seen"),
        )
    };
    let (phone, laptop) = (app.sign_in("ann"), app.sign_in("ann"));
    assert_eq!(get_counts(), (1, 1));
    phone.delete("/v1/session").expect_status(204);
    assert_eq!(get_counts(), (1, 1));
    laptop.delete("/v1/session").expect_status(204);
    assert_eq!(get_counts(), (0, 0));
    app.sign_in("ann");
    assert_eq!(get_counts(), (1, 1));
    app.backend_client.delete("/v1/users/ann/sessions").expect_status(204);
    assert_eq!(get_counts(), (0, 0));
}

#[test]
fn login_racing_logout_keeps_user_active() {
    let app = App::start();
    let mut session = app.sign_in("ann");
    for _ in 0..20 {
        let sessions = run_in_parallel(2, |index| match index {
            0 => Some(app.sign_in("ann")),
            _ => Some(session.delete("/v1/session").expect_status(204)).and(None),
        });
        assert_eq!(app.backend_client.count_active_users(""), 1);
        session = sessions[0].clone().unwrap();
    }
}

#[test]
fn within_sets_the_counting_window() {
    let app = App::start();
    let logins = [("ann", 1), ("bob", 50), ("cy", 70), ("dee", 25 * 60)];
    app.backend_client.record_events(
        logins.map(|(user, age_minutes)| build_event("login", user, minutes_ago(age_minutes))),
    );
    assert_eq!(
        ["within=120.5", "", "within=86400"]
            .map(|query| app.backend_client.count_active_users(query)),
        [1, 2, 3]
    );
    // The 25-hour-old entries are outside the maximum window.
    assert_eq!(app.run_cleanup()["presence_pruned"], 2);
    assert_eq!((app.count_members("logins"), app.count_members("seen")), (3, 3));
}

#[test]
fn session_use_updates_seen_not_login() {
    let app = App::start();
    let ann = app.sign_in("ann");
    app.backend_client.record_events([json!({ "type": "logout", "user": "ann" })]);
    assert_eq!(app.backend_client.count_active_users("by=seen"), 0);
    ann.record_view("tea");
    assert_eq!(
        (
            app.backend_client.count_active_users("by=login"),
            app.backend_client.count_active_users("by=seen")
        ),
        (0, 1)
    );
}

#[test]
fn events_apply_in_timestamp_order() {
    let app = App::start();
    let (earlier, later) = (minutes_ago(20), minutes_ago(10));
    app.backend_client
        .record_events([build_event("logout", "ann", later), build_event("login", "bob", later)]);
    app.backend_client.record_events([
        build_event("login", "ann", earlier),
        build_event("logout", "bob", earlier),
    ]);
    assert_eq!(app.backend_client.count_active_users(""), 1);
}

#[test]
fn equal_timestamps_apply_in_batch_order() {
    let app = App::start();
    let at = minutes_ago(10);
    app.backend_client
        .record_events([build_event("login", "cy", at), build_event("logout", "cy", at)]);
    assert_eq!(app.backend_client.count_active_users(""), 0);
    app.backend_client
        .record_events([build_event("logout", "dee", at), build_event("login", "dee", at)]);
    assert_eq!(app.backend_client.count_active_users(""), 1);
}

#[test]
fn equal_timestamps_apply_in_arrival_order() {
    let app = App::start();
    let at = minutes_ago(1);
    let build_event =
        |event_type, id: Value| json!({ "type": event_type, "user": "ann", "at": at, "id": id });
    app.backend_client.record_events([
        json!({ "type": "view", "item": "a", "at": at }),
        build_event("login", json!(null)),
    ]);
    app.backend_client.record_events([build_event("logout", json!(null))]);
    assert_eq!(app.backend_client.count_active_users(""), 0);
    app.backend_client
        .record_events([build_event("logout", json!(null)), build_event("login", json!(1))]);
    assert_eq!(app.backend_client.count_active_users(""), 1);
}
