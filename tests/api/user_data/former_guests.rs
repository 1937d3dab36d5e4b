//! Export and erasure include the guest identities that a user had before logging in.

use super::{export_user, find_user_keys};
use crate::support::*;

/// Creates a guest that has searched for `query`. Returns its client and user name.
fn create_guest(app: &App, client: &Client, query: &str) -> (Client, String) {
    let grant = client.post("/v1/guests", json!({})).expect_status(201);
    let guest = app.create_client_from_grant(&grant);
    guest.post("/v1/users/me/searches", json!({ "query": query })).expect_ok();
    (guest, grant["user"].as_str().unwrap().into())
}

#[test]
fn former_guests_are_part_of_user_data() {
    let app = App::builder().with_parameter("PublicRoutes", "guests").start();
    let account = json!({ "login": "ann", "password": PASSWORD, "user": "ann" });
    app.backend_client.post("/v1/accounts", account).expect_status(201);
    let (first_guest, first_name) = create_guest(&app, &app.anonymous_client, "first query");
    let (guest, name) = create_guest(&app, &first_guest, "second query");
    let (other_guest, _) = create_guest(&app, &app.anonymous_client, "other query");
    app.create_client_from_grant(&guest.log_in("ann", PASSWORD).expect_ok())
        .delete("/v1/session")
        .expect_status(204);
    app.backend_client.post("/v1/announcements", json!({ "data": 1 })).expect_status(202);

    let (data, _) = export_user(&app, "ann");
    assert_eq!(pluck_field(&data["former_guests"], "guest"), json!([name, first_name]));
    assert_eq!(pluck_field(&data["searches"], "query"), json!(["second query", "first query"]));
    assert_eq!(pluck_field(&data["searches"], "as_guest"), json!([name, first_name]));
    assert_eq!(data["notifications"].len(), 1);

    app.backend_client.delete("/v1/users/ann").expect_status(204);
    assert_eq!(find_user_keys(&app, &name, &[&first_name, "first query", "second query"]), [""; 0]);
    assert_eq!(
        [&first_guest, &guest, &other_guest].map(Client::is_signed_in),
        [false, false, true]
    );
}

#[test]
fn merged_guests_are_erased_in_batches() {
    let app = App::start();
    let guests =
        Vec::from_iter((0..45).map(|_| create_guest(&app, &app.backend_client, "guest query")));
    for (guest, name) in &guests {
        app.backend_client
            .post("/v1/users/ann/cart/merge", json!({ "guest_token": guest.token }))
            .expect_ok();
        app.backend_client
            .put(&format!("/v1/fleets/f/drivers/{name}"), json!({ "lat": 1, "lng": 1 }))
            .expect_status(204);
    }
    let (data, _) = export_user(&app, "ann");
    assert_eq!(["former_guests", "positions", "searches"].map(|kind| data[kind].len()), [45; 3]);
    app.backend_client.delete("/v1/users/ann").expect_status(204);
    let names = Vec::from_iter(guests.iter().map(|(_, name)| name.as_str()));
    assert_eq!(find_user_keys(&app, "query", &names), [""; 0]);
}
