//! Requests that pass a login or a phone number as the user name.

use crate::support::*;

const LOGIN: &str = "ban@shop.example";

fn register_owner(app: &App) {
    let account = json!({ "login": LOGIN, "password": PASSWORD, "user": "owner" });
    app.backend_client.post("/v1/accounts", account).expect_status(201);
    app.backend_client.patch("/v1/users/owner/account", json!({ "phone": PHONE })).expect_ok();
}

#[test]
fn login_or_phone_of_another_user_is_rejected() {
    let app = App::start();
    register_owner(&app);
    for name in [LOGIN, "BAN@Shop.example", PHONE] {
        let path = format!("/v1/users/{name}");
        for reply in [
            app.backend_client.patch(&format!("{path}/account"), json!({ "disabled": true })),
            app.backend_client.delete(&format!("{path}/sessions")),
            app.backend_client.delete(&path),
            app.backend_client.get(&path),
        ] {
            reply.expect_problem(409, "login_is_not_user");
            assert_eq!(reply.expect_status(409)["user"], "owner");
        }
    }
    app.anonymous_client.log_in(LOGIN, PASSWORD).expect_ok();
}

#[test]
fn existing_user_named_like_login_is_erased() {
    let app = App::start();
    register_owner(&app);
    let path = format!("/v1/users/{LOGIN}");
    for (route, body) in [
        ("sessions", json!({ "user": LOGIN })),
        ("leaderboards/b/scores", json!({ "scores": [{ "user": LOGIN, "score": 1 }] })),
        ("threads/t/comments", json!({ "user": LOGIN, "text": "hello" })),
        ("direct-rooms", json!({ "user": LOGIN, "with": "bob" })),
    ] {
        for is_disabled_first in [false, true] {
            assert!(app.backend_client.post(&format!("/v1/{route}"), body.clone()).status < 300);
            app.backend_client.get(&path).expect_ok();
            if is_disabled_first {
                app.backend_client
                    .patch(&format!("{path}/account"), json!({ "disabled": true }))
                    .expect_ok();
            }
            app.backend_client.delete(&path).expect_status(204);
            app.backend_client.delete(&path).expect_problem(409, "login_is_not_user");
        }
    }
    app.anonymous_client.log_in(LOGIN, PASSWORD).expect_ok();
}

#[test]
fn login_equal_to_own_user_name_is_accepted() {
    let app = App::start();
    let account = json!({ "login": "ann", "password": PASSWORD, "user": "ann" });
    app.backend_client.post("/v1/accounts", account).expect_status(201);
    app.backend_client.patch("/v1/users/ann/account", json!({ "disabled": true })).expect_ok();
    app.backend_client.delete("/v1/users/ann").expect_status(204);
}
