//! Authentication and authorization of every route.

use sha2::{Digest, Sha256};

use crate::support::*;

/// Every request has an unknown query parameter, so none has side effects. A 400 shows that the
/// caller was authorized, and a 401 or 403 shows that authorization precedes validation.
#[test]
fn every_route_enforces_its_permissions() {
    let app = App::start();
    let roles = ["agent", "driver", "employee"];
    let create_staff_session = |user, scope: &str| {
        app.create_session(
            json!({ "user": user, "roles": roles.map(|role| format!("{role}{scope}")) }),
        )
    };
    let (ann, bob, guest) =
        (create_staff_session("ann", ""), create_staff_session("bob", ""), app.create_guest());
    let (ann_without_role, ann_in_other_scope) =
        (app.sign_in("ann"), create_staff_session("ann", ":elsewhere"));
    let mut forged_token = ann.token.clone();
    forged_token.replace_range(40..44, "AAAA");
    let anonymous_clients = [
        app.anonymous_client.clone(),
        app.anonymous_client.with_bearer_token("wrong"),
        app.anonymous_client.with_bearer_token(&forged_token),
    ];

    let routes = list_route_samples();
    assert!(routes.len() > 50);
    for RouteSample { method, path, callers, .. } in routes {
        let assert_access = |label: &str, client: &Client, path: &str, is_authorized: bool| {
            let expected_status = match is_authorized {
                // The health check ignores its query.
                true if path == "/v1/health" => 200,
                true => 400,
                false if label == "anonymous" => 401,
                false => 403,
            };
            let status = client.send_request(&method, &format!("{path}?typo=1"), "").status;
            assert_eq!(status, expected_status, "{label}: {method} {path}");
        };
        let is_public = callers == "anyone";
        let allows_users =
            is_public || (callers.contains("user") && !callers.contains("UserRooms"));
        let allows_role = roles.iter().any(|role| callers.contains(role));
        // Any user may read any user's rank on a leaderboard with the default config.
        let is_ranking = path.contains("/leaderboards/") && callers.contains("readers");
        let allows_users = allows_users || is_ranking;
        let own_path = format!("{path}/").replace("/ann/", "/me/").trim_end_matches('/').to_owned();

        let allows_staff = allows_users || allows_role;
        let allows_other_user = allows_staff && (path == own_path || is_ranking);
        // Listed independently of `callers`, to detect a handler that allows guests by mistake.
        let guest_path_parts = ["/views", "/session", "/cart", "/searches", "/resolve"];
        let allows_guests = allows_users && guest_path_parts.iter().any(|part| path.contains(part));

        for client in &anonymous_clients {
            assert_access("anonymous", client, &path, is_public);
        }
        assert_access(
            "backend",
            &app.backend_client,
            &path,
            is_public || callers.contains("backend"),
        );
        assert_access("ann", &ann, &path, allows_staff);
        assert_access("bob", &bob, &path, allows_other_user);
        assert_access("no role", &ann_without_role, &own_path, allows_users);
        if path.contains("/some") {
            assert_access("role in another scope", &ann_in_other_scope, &own_path, allows_users);
        }
        assert_access("guest", &guest, &own_path, is_public || allows_guests);
        assert_access(
            "guest as ann",
            &guest,
            &path,
            is_public || (allows_guests && path == own_path),
        );
    }
}

#[test]
fn public_routes_opens_only_listed_group() {
    let groups = ["guests", "register", "otp", "lists", "comments"];
    let (default_app, public_apps) = (
        App::start(),
        groups.map(|group| App::builder().with_parameter("PublicRoutes", group).start()),
    );
    let routes = list_route_samples();
    assert!(routes.iter().any(|route| route.callers.ends_with("if opened")));
    for RouteSample { method, path, callers, .. } in routes {
        let send_request =
            |app: &App| app.anonymous_client.send_request(&method, &format!("{path}?typo=1"), "");
        if callers.ends_with("if opened") {
            let reply = send_request(&default_app);
            assert_eq!(reply.get_header("www-authenticate"), Some("Bearer"));
            let detail = reply.expect_problem(401, "unauthenticated");
            assert!(detail.contains("PublicRoutes"), "{detail}");
            let is_group_named = groups.map(|group| detail.contains(&format!("`{group}`")));
            assert_eq!(
                public_apps.each_ref().map(|app| send_request(app).status == 400),
                is_group_named,
                "{path}"
            );
            assert!(is_group_named.contains(&true), "{detail}");
        } else if callers != "anyone" {
            assert!(public_apps.iter().all(|app| send_request(app).status == 401), "{path}");
        }
    }
}

#[test]
fn session_cannot_act_as_another_user() {
    let app = App::start();
    let ann = app.sign_in("ann");
    ann.post("/v1/views", json!({ "item": "a", "user": "bob" })).expect_problem(403, "forbidden");
    ann.record_user_view("ann", "a");
    ann.record_user_view("me", "a");
    assert_eq!(app.backend_client.get_top_counts("/v1/users/ann/views/top"), json!([["a", 2]]));
    assert_eq!(app.backend_client.get_top_counts("/v1/users/bob/views/top"), json!([]));
}

#[test]
fn backend_cannot_use_me_alias() {
    let app = App::start();
    app.backend_client
        .post("/v1/views", json!({ "item": "a", "user": "me" }))
        .expect_invalid_field("user");
    app.backend_client.get("/v1/users/me/views/top").expect_invalid_field("user");
}

fn hash_next_key() -> String {
    hex::encode(Sha256::digest("the-next-key"))
}

/// Returns the status of a backend route for the `Authorization` header value `authorization`.
fn get_status(app: &App, authorization: &str) -> u16 {
    app.anonymous_client.with_header("authorization", authorization).get("/v1/views/top").status
}

#[test]
fn service_key_rotation_accepts_both_keys() {
    let app = App::builder().with_parameter("ServiceKeySha256", hash_next_key()).start();
    assert_eq!(get_status(&app, "Bearer the-next-key"), 200);
    assert_eq!(get_status(&app, &format!("bearer  {SERVICE_KEY}")), 200);
}

#[test]
fn invalid_authorization_is_rejected() {
    let hash = hash_next_key();
    let app = App::builder().with_parameter("ServiceKeySha256", &hash).start();
    for header in
        [&format!("Bearer {hash}"), "Bearer ", "Bearer", "Basic the-next-key", "the-next-key"]
    {
        assert_eq!(get_status(&app, header), 401, "{header}");
    }
}

#[test]
fn key_prefix_isolates_deployments() {
    let (app, other_app) = (App::start(), App::start());
    let ann = app.sign_in("ann");
    ann.record_view("tea");
    assert_eq!(other_app.backend_client.get_top_counts("/v1/views/top"), json!([]));
    other_app
        .anonymous_client
        .with_bearer_token(&ann.token)
        .get("/v1/session")
        .expect_problem(401, "unauthenticated");
}

#[test]
fn forbidden_error_names_the_permission() {
    let app = App::start();
    let ann = app.sign_in("ann");
    let routes = list_route_samples().into_iter();
    let backend_routes = ["backend", "backend, or anyone if opened"];
    let mut replies = Vec::from_iter(
        routes
            .filter(|route| backend_routes.contains(&&*route.callers))
            .map(|route| ann.send_request(&route.method, &route.path, "")),
    );
    assert!(replies.len() > 50);
    replies.push(ann.post("/v1/share-codes/resolve", json!({ "text": "a", "client_ip": "::1" })));
    for reply in replies {
        let detail = reply.expect_problem(403, "forbidden");
        // The error must not suggest sending the service key from a client.
        assert!(detail.contains("`backend`") && !detail.contains("key"), "{detail}");
    }
}
