//! Sites, check-ins and shifts.

use ::attendance::shifts;
use jiff::{Timestamp, ToSpan};
use shared::types::User;

use super::METERS_PER_DEGREE;
use crate::support::*;

fn create_site(app: &App, name: &str, meters_north: f64, radius_m: f64) {
    let site = json!({ "lat": meters_north / METERS_PER_DEGREE, "lng": 0, "radius_m": radius_m, "time_zone": "Europe/Oslo" });
    app.backend_client.put(&format!("/v1/sites/{name}"), site).expect_ok();
}

/// Posts a check-in or a check-out. `direction` is `in` or `out`.
fn post_check(client: &Client, user: &str, direction: &str, meters_north: f64) -> TestResponse {
    let position = json!({ "lat": meters_north / METERS_PER_DEGREE, "lng": 0, "accuracy_m": 50 });
    client.post(&format!("/v1/users/{user}/check-{direction}s"), position)
}

/// Records a check-in or a check-out with the clock set to `time`.
fn record_check_at(app: &App, user: &str, direction: &str, time: Value) {
    let (user, position) =
        (User::new(user).unwrap(), serde_json::from_str(r#"{"lat": 0, "lng": 0}"#).unwrap());
    let (_, is_new) =
        app.create_library_runner().run_at(serde_json::from_value(time).unwrap(), async |store| {
            match direction {
                "in" => shifts::check_in(store, user, &position, |_| true).await,
                _ => shifts::check_out(store, user, &position, |_| true).await,
            }
        });
    assert!(is_new);
}

fn list_shifts(app: &App, path: &str) -> Vec<Value> {
    app.backend_client.get(&format!("/v1/{path}")).expect_ok()["shifts"].as_array().unwrap().clone()
}

#[test]
fn geofence_ignores_reported_accuracy() {
    let app = App::start();
    assert_eq!(
        post_check(&app.backend_client, "ann", "in", 0.0).expect_status(403)["distance_m"],
        json!(null)
    );
    create_site(&app, "s", 0.0, 10.0);
    let reply = post_check(&app.backend_client, "ann", "in", 10.2);
    reply.expect_problem(403, "out_of_range");
    assert_eq!(reply.expect_status(403)["distance_m"], json!(10.2));
    let record = post_check(&app.backend_client, "ann", "in", -9.8).expect_status(201);
    assert_eq!(
        json!([record["site"], record["distance_m"], record["accuracy_m"]]),
        json!(["s", 9.8, 50.0])
    );
}

#[test]
fn check_in_selects_nearest_permitted_site() {
    let app = App::start();
    (0..30).for_each(|index| {
        create_site(&app, &format!("small-{index:02}"), 20.0 + f64::from(index), 5.0)
    });
    create_site(&app, "wide", 300.0, 400.0);
    create_site(&app, "wider", 500.0, 600.0);
    let sign_in_with_role =
        |role: &str| app.create_session(json!({ "user": role, "roles": [role] }));
    assert_eq!(
        post_check(&sign_in_with_role("employee"), "me", "in", 0.0).expect_status(201)["site"],
        "wide"
    );
    assert_eq!(
        post_check(&sign_in_with_role("employee:wider"), "me", "in", 0.0).expect_status(201)["site"],
        "wider"
    );
    let restricted_employee = sign_in_with_role("employee:small-05");
    assert_eq!(
        post_check(&restricted_employee, "me", "in", 0.0).expect_status(403)["distance_m"],
        json!(25.0)
    );
    restricted_employee
        .post("/v1/users/me/check-ins", json!({ "lat": 0, "lng": 0, "site": "wide" }))
        .expect_problem(403, "forbidden");
}

#[test]
fn deleted_site_keeps_its_attendance() {
    let app = App::start();
    (0..31).for_each(|index| create_site(&app, &format!("far-{index:02}"), 1000.0, 5.0));
    create_site(&app, "wide", 300.0, 400.0);
    post_check(&app.backend_client, "ann", "in", 0.0).expect_status(201);
    app.backend_client.delete("/v1/sites/wide").expect_status(204);
    assert_eq!(read_all_pages(&app.backend_client, "/v1/sites", "sites", 7).len(), 31);
    assert_eq!(list_shifts(&app, "sites/wide/attendance").len(), 1);
    app.backend_client.get("/v1/sites/wdie/attendance").expect_problem(404, "not_found");
}

#[test]
fn concurrent_checks_create_one_shift() {
    let app = App::start();
    create_site(&app, "s", 0.0, 100.0);
    post_check(&app.backend_client, "ann", "out", 0.0).expect_problem(409, "not_checked_in");
    for direction in ["in", "out"] {
        let replies = run_in_parallel(10, |index| {
            post_check(&app.backend_client, "ann", direction, index as f64)
        });
        assert_eq!(count_statuses(&replies), [(200, 9), (201, 1)]);
        assert!(replies.iter().all(|reply| reply.text == replies[0].text));
    }
    let [shift] = &list_shifts(&app, "users/ann/shifts")[..] else { panic!("not one shift") };
    let change = &app.backend_client.get("/v1/changes/attendance").expect_ok()["changes"][0];
    assert!(
        shift["out"].is_string()
            && ["id", "in", "out"].iter().all(|field| change[field] == shift[field])
    );
    post_check(&app.backend_client, "ann", "in", 0.0).expect_status(201);
}

#[test]
fn missed_check_out_allows_new_check_in() {
    let app = App::start();
    create_site(&app, "s", 0.0, 100.0);
    record_check_at(&app, "ann", "in", json!(minutes_ago(401 * 24 * 60)));
    record_check_at(&app, "ann", "in", json!(minutes_ago(16 * 60 + 1)));
    post_check(&app.backend_client, "ann", "out", 0.0).expect_problem(409, "not_checked_in");
    post_check(&app.backend_client, "ann", "in", 0.0).expect_status(201);
    let shifts = list_shifts(&app, "sites/s/attendance");
    assert_eq!(
        (pluck_field(&shifts, "out"), app.query_keys::<u64>(":shifts/", "HLEN")[0].1),
        (json!([null, null]), 2)
    );
}

#[test]
fn shift_times_can_be_corrected() {
    let app = App::start();
    create_site(&app, "s", 0.0, 100.0);
    record_check_at(&app, "ann", "in", json!(minutes_ago(16 * 60 + 1)));
    post_check(&app.backend_client, "ann", "in", 0.0).expect_status(201);
    let shifts = list_shifts(&app, "sites/s/attendance");
    let path = format!("/v1/users/ann/shifts/{}", shifts[0]["id"].as_str().unwrap());
    app.backend_client
        .patch(&path, json!({ "out": minutes_ago(20 * 60) }))
        .expect_invalid_field("out");
    let corrected = app
        .backend_client
        .patch(&path, json!({ "in": minutes_ago(2000), "out": minutes_ago(600) }))
        .expect_ok();
    assert_eq!(
        (&corrected["corrected"], list_shifts(&app, "sites/s/attendance")),
        (&json!(true), vec![corrected.clone(), shifts[1].clone()])
    );
    app.backend_client
        .patch(&path.replace("/ann", "/bob"), json!({}))
        .expect_problem(404, "not_found");
}

/// Returns the Saturday before the most recent end of daylight saving time in Oslo.
fn find_saturday_before_dst_end() -> jiff::civil::Date {
    let today = Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date();
    let mut days = (2..400).map(|days_ago| today - days_ago.days());
    days.find(|day| {
        day.month() == 10
            && (24..=30).contains(&day.day())
            && day.weekday() == jiff::civil::Weekday::Saturday
    })
    .unwrap()
}

#[test]
fn report_uses_site_time_zone_across_dst() {
    let app = App::start();
    create_site(&app, "s", 0.0, 100.0);
    let saturday = find_saturday_before_dst_end();
    let sunday = saturday + 1.day();
    record_check_at(&app, "ann", "in", json!(format!("{saturday}T20:00:00Z")));
    record_check_at(&app, "ann", "out", json!(format!("{sunday}T05:00:00Z")));
    record_check_at(&app, "bob", "in", json!(format!("{saturday}T22:00:00Z")));
    assert_eq!(
        pluck_field(&list_shifts(&app, &format!("sites/s/attendance?from={sunday}")), "user"),
        json!(["bob"])
    );

    let csv = app
        .backend_client
        .get(&format!("/v1/sites/s/attendance?from={saturday}&to={saturday}&format=csv"));
    let rows = Vec::from_iter(csv.text.lines().map(|line| line.split_once(',').unwrap().1));
    assert_eq!(
        rows[1..],
        [format!("ann,{saturday} 22:00:00,{sunday} 06:00:00,9.00,Europe/Oslo,false")]
    );
    assert_eq!(csv.get_header("content-type"), Some("text/csv; charset=utf-8"));
    app.backend_client.get("/v1/sites/s/attendance?from=01/02/2026").expect_invalid_field("from");
}

#[test]
fn csv_escapes_names_that_excel_converts() {
    let app = App::start();
    create_site(&app, "s", 0.0, 100.0);
    for (minutes, user) in (1..8).rev().zip(["=1+1", "+46", "@a", "-1", "007", "MAR1", "ann"]) {
        record_check_at(&app, user, "in", json!(minutes_ago(minutes)));
    }
    let csv = app.backend_client.get("/v1/sites/s/attendance?format=csv");
    let users = Vec::from_iter(csv.text.lines().map(|line| line.split(',').nth(1).unwrap()));
    assert_eq!(users, ["user", "'=1+1", "'+46", "'@a", "'-1", "'007", "'MAR1", "ann"]);
}

#[test]
fn shift_pages_are_complete_despite_ties() {
    let app = App::start();
    create_site(&app, "s", 0.0, 100.0);
    let shared_time = json!(minutes_ago(30));
    (0..20).for_each(|user| record_check_at(&app, &user.to_string(), "in", shared_time.clone()));
    // One user's shifts are all in one bucket.
    (1..=40)
        .rev()
        .for_each(|day| record_check_at(&app, "ann", "in", json!(minutes_ago(day * 24 * 60))));
    let shifts = list_shifts(&app, "sites/s/attendance");
    assert!(shifts.len() == 60 && shifts.is_sorted_by_key(|shift| shift["in"].as_str()));
    for limit in [1, 7, 30] {
        assert_eq!(
            read_all_pages(&app.backend_client, "/v1/sites/s/attendance", "shifts", limit),
            shifts
        );
    }
}

#[test]
fn late_retries_leave_one_open_shift() {
    let app = App::start();
    create_site(&app, "s", 0.0, 100.0);
    let post_keyed_check = |direction| {
        post_check(
            &app.backend_client.with_header("idempotency-key", direction),
            "ann",
            direction,
            0.0,
        )
        .text
    };
    let first_responses = ["in", "out"].map(post_keyed_check);
    assert_eq!(post_keyed_check("in"), first_responses[0]);
    post_check(&app.backend_client, "ann", "in", 0.0).expect_status(201);
    assert_eq!(post_keyed_check("out"), first_responses[1]);

    let shifts = list_shifts(&app, "users/ann/shifts");
    assert!(shifts.len() == 2 && shifts[1]["out"].is_null());
    let open_shift_path = format!("/v1/users/ann/shifts/{}", shifts[1]["id"].as_str().unwrap());
    app.backend_client
        .patch(&open_shift_path, json!({ "in": minutes_ago(30) }))
        .expect_invalid_field("in");
    post_check(&app.backend_client, "ann", "out", 0.0).expect_status(201);
}
