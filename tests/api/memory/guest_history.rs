//! A guest's views and searches last as long as the guest.

use crate::support::*;

fn get_name(guest: &Client) -> String {
    guest.get("/v1/session").expect_ok()["user"].as_str().unwrap().into()
}

fn write_history(client: &Client, user: &str) {
    client.record_user_view(user, "tea");
    client.post(&format!("/v1/users/{user}/searches"), json!({ "query": "tea" })).expect_ok();
}

fn list_history_ttl_days(app: &App) -> Vec<u64> {
    let ttls =
        ["user-top/", "user-recent/", "searches/"].map(|kind| app.query_keys::<u64>(kind, "TTL"));
    ttls.iter().flatten().map(|(_, ttl)| ttl.div_ceil(86_400)).collect()
}

#[test]
fn history_expires_with_the_session() {
    for is_sent_by_backend in [false, true] {
        let app = App::start();
        let guest = app.create_guest();
        write_history(
            if is_sent_by_backend { &app.backend_client } else { &guest },
            &get_name(&guest),
        );
        assert_eq!(list_history_ttl_days(&app), [7; 3]);
    }
}

#[test]
fn any_request_extends_the_history() {
    let app = App::start();
    let guest = app.create_guest();
    write_history(&guest, "me");
    for (key, _) in app.query_keys::<u64>("searches/", "TTL") {
        app.run_store_command(redis::cmd("EXPIRE").arg((key, 100)));
    }
    assert!(guest.is_signed_in());
    assert_eq!(list_history_ttl_days(&app), [7; 3]);
}

#[test]
fn logout_deletes_only_a_guests_history() {
    let app = App::start();
    for client in [app.create_guest(), app.sign_in("guest-of-honor")] {
        write_history(&client, "me");
        client.delete("/v1/session").expect_status(204);
    }
    assert_eq!(list_history_ttl_days(&app), [90; 3]);
}

#[test]
fn guest_with_a_user_session_keeps_the_history() {
    let app = App::start();
    let guest = app.create_guest();
    write_history(&app.sign_in(&get_name(&guest)), "me");
    assert!(guest.is_signed_in());
    assert_eq!(list_history_ttl_days(&app), [90; 3]);
}
