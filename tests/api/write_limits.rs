//! Rate limits on writes by users and guests.

use crate::support::*;

#[test]
fn every_write_by_a_user_has_a_rate_limit() {
    let limits =
        ["UserWritesPerMinute", "UserPostsPerMinute", "ViewsPerMinute", "MessagesPerMinute"];
    let app = limits.into_iter().fold(App::builder(), |app, limit| app.with_parameter(limit, 2));
    let app = app.with_parameter("UserRooms", true).start();
    let mut checked_count = 0;
    for (index, RouteSample { route, method, path, callers, .. }) in
        list_route_samples().into_iter().enumerate()
    {
        // Public routes are limited by IP address, and `POST …/among` is a read.
        let is_for_users = callers != "backend" && !callers.contains("anyone");
        if method == "GET" || !is_for_users || route.ends_with("/among") {
            continue;
        }
        let user =
            app.create_session(json!({ "user": index, "roles": ["agent", "driver", "employee"] }));
        // The unknown parameter makes each request fail after it has acquired a permit.
        let path = format!("{}?typo=1", path.replace("/ann", "/me"));
        let rate_limited_flags =
            [(); 3].map(|()| user.send_request(&method, &path, "").status == 429);
        assert_eq!(rate_limited_flags, [false, false, true], "{route}");
        checked_count += 1;
    }
    assert!(checked_count > 35, "{checked_count}");
}

#[test]
fn logout_rate_limit_is_per_session() {
    let app = App::builder().with_parameter("UserWritesPerMinute", 1).start();
    let (owner, other_session) = (app.sign_in("ann"), app.sign_in("ann"));
    assert_eq!(
        [(); 2].map(|()| other_session.delete("/v1/users/me/sessions/none").status),
        [204, 429]
    );
    owner.delete("/v1/users/me/sessions").expect_status(204);
}

#[test]
fn session_patch_conflicts_store_no_copies() {
    let app = App::start();
    let guest = app.create_guest();
    let patch_session = |data: Value| guest.patch("/v1/session", json!({ "data": data }));
    patch_session(json!({ "padding": "x".repeat(16_000) })).expect_ok();
    run_in_parallel(20, |thread_index| {
        (0..10).for_each(|index| {
            drop(patch_session(json!({ "n": [thread_index, index] })).expect_ok())
        })
    });
    assert!(
        app.get_round_trips("session").iter().any(|&count| count > 2),
        "no patch had a conflict"
    );
    assert!(app.dump_values().len() < 50_000, "{} bytes", app.dump_values().len());
}
