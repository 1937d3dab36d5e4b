//! Leaderboards: ranking, aggregation modes, config and periods.

mod model;

use std::time::Duration;

use leaderboards::{Board, ScoreSubmission};
use nix::sys::signal::Signal::SIGKILL;
use shared::authorization::OptionalAuth;
use shared::types::{Name, Time};

use crate::support::*;

const BOARD_PATH: &str = "/v1/leaderboards/b";

fn start_app_with_board(config: Value) -> App {
    let app = App::start();
    app.backend_client.put(BOARD_PATH, config).expect_ok();
    app
}

/// `scores` is comma-separated JSON text, so that number literals reach the API unchanged.
fn submit_scores(app: &App, scores: &str) -> TestResponse {
    app.backend_client.send_request(
        "POST",
        &format!("{BOARD_PATH}/scores"),
        format!(r#"{{"scores": [{scores}]}}"#),
    )
}

fn submit_score(app: &App, user: impl ToString, score: impl std::fmt::Display) -> TestResponse {
    submit_scores(app, &format!(r#"{{"user": "{}", "score": {score}}}"#, user.to_string()))
}

/// Returns `field` of each entry in the response to `path`, which is relative to the board.
fn get_entry_fields(app: &App, path: &str, field: &str) -> Value {
    pluck_field(
        app.backend_client.get(&format!("{BOARD_PATH}/{path}")).expect_ok()["entries"]
            .as_array()
            .unwrap(),
        field,
    )
}

/// Starts an app in which users 1 to 11 have the scores 10 to 110.
fn start_app_with_eleven_scores() -> App {
    let app = App::start();
    for user in 1..=11 {
        submit_score(&app, user, user * 10).expect_ok();
    }
    app
}

#[test]
fn top_returns_ten_highest_scores() {
    let app = start_app_with_eleven_scores();
    let expected_scores = Value::from_iter((2..=11).rev().map(|user| user * 10));
    assert_eq!(get_entry_fields(&app, "top", "score"), expected_scores);
    assert_eq!(get_entry_fields(&app, "users/10?around=3", "rank"), json!([1, 2, 3, 4, 5]));
    assert_eq!(app.get_round_trips("rankings"), [1; 2]);
}

#[test]
fn best_mode_ignores_lower_or_equal_score() {
    let app = start_app_with_eleven_scores();
    let before = app.backend_client.get(&format!("{BOARD_PATH}/users/11")).expect_ok();
    assert_eq!(app.get_round_trips("rankings"), [1]);
    for score in [5, 110] {
        assert_eq!(submit_score(&app, 11, score).expect_ok()["entries"], before["entries"]);
    }
    assert_eq!(get_entry_fields(&app, "top?limit=1", "score"), json!([110]));
}

#[test]
fn deleted_user_has_no_leaderboard_entry() {
    let app = start_app_with_eleven_scores();
    app.backend_client.delete(&format!("{BOARD_PATH}/users/11")).expect_status(204);
    app.backend_client.get(&format!("{BOARD_PATH}/users/11")).expect_problem(404, "not_found");
}

#[test]
fn ranks_by_score_then_duration_then_time() {
    let app = App::start();
    let scores = [
        ("g", "-5", "null"),
        ("f", "-2", "null"),
        ("e", "82.36", "1000"),
        ("d", "82.37", "100800000"),
        ("c", "1e6", "null"),
        ("b", "1000000", "1001"),
        ("z", "1000000.0", "1000"),
        ("a", "1000000", "1000"),
        ("top", "99999999999999.9999", "0"),
    ];
    let format_submission = |(user, score, duration)| {
        format!(
            r#"{{"user": "{user}", "score": {score}, "duration_ms": {duration}, "data": {EXACT_JSON}}}"#
        )
    };
    submit_scores(&app, &scores.map(format_submission).join(",")).expect_ok();
    assert_eq!(
        get_entry_fields(&app, "top", "user"),
        json!(["top", "z", "a", "b", "c", "d", "e", "f", "g"])
    );
    let top = app.backend_client.get(&format!("{BOARD_PATH}/top?limit=1")).text;
    assert!(top.contains(":99999999999999.9999,") && top.contains(EXACT_JSON), "{top}");
}

#[test]
fn invalid_score_value_is_rejected() {
    let app = App::start();
    for invalid_score in [
        "9007199254740993",
        "1e14",
        "-1e14",
        "0.00001",
        "\"1\"",
        "null",
        "1e99999999999",
        "\"\"",
        "[0]",
    ] {
        submit_score(&app, "a", invalid_score).expect_invalid_field("scores[0].score");
    }
}

#[test]
fn sum_is_exact_under_concurrent_retries() {
    let app = start_app_with_board(json!({ "mode": "sum" }));
    submit_score(&app, "a", "0.1").expect_ok();
    assert_eq!(
        submit_score(&app, "a", "0.2").expect_ok()["entries"][0]["score"].to_string(),
        "0.3"
    );
    run_in_parallel(20, |_| submit_score(&app, "a", "0.1").expect_ok());
    let idempotent_client = app.backend_client.with_header("idempotency-key", "k");
    let body = json!({ "scores": [{ "user": "a", "score": 1 }] });
    run_in_parallel(5, |_| {
        idempotent_client.post(&format!("{BOARD_PATH}/scores"), body.clone()).expect_ok()
    });
    assert_eq!(get_entry_fields(&app, "top", "score").to_string(), "[3.3]");
}

#[test]
fn sum_overflow_rejects_whole_batch() {
    let app = start_app_with_board(json!({ "mode": "sum" }));
    submit_score(&app, "a", "3.3").expect_ok();
    submit_scores(&app, r#"{"user": "b", "score": 1}, {"user": "a", "score": 99999999999999}"#)
        .expect_invalid_field("scores[1].score");
    assert_eq!(get_entry_fields(&app, "top", "score").to_string(), "[3.3]");
}

#[test]
fn scoring_config_is_immutable_once_used() {
    let app = start_app_with_board(json!({ "order": "asc" }));
    submit_score(&app, "ann", 1).expect_ok();
    for change in [
        json!({}),
        json!({ "order": "asc", "mode": "sum" }),
        json!({ "order": "asc", "period": "day" }),
    ] {
        app.backend_client.put(BOARD_PATH, change).expect_problem(409, "board_in_use");
    }
}

#[test]
fn readers_change_applies_immediately() {
    let app = start_app_with_board(json!({ "order": "asc" }));
    submit_score(&app, "ann", 1).expect_ok();
    let clients = [app.anonymous_client.clone(), app.create_guest(), app.sign_in("bob")];
    for (readers, expected_statuses) in
        [("anyone", [200; 3]), ("service", [401, 403, 403]), ("users", [401, 403, 200])]
    {
        app.backend_client
            .put(BOARD_PATH, json!({ "order": "asc", "readers": readers }))
            .expect_ok();
        assert_eq!(
            clients.each_ref().map(|client| client.get(&format!("{BOARD_PATH}/users/ann")).status),
            expected_statuses
        );
    }
    assert_eq!(
        app.sign_in("ann").get(&format!("{BOARD_PATH}/users/me")).expect_ok()["entry"]["rank"],
        1
    );
}

#[test]
fn board_deletion_resets_all_state() {
    let app = start_app_with_board(json!({ "order": "asc" }));
    submit_score(&app, "ann", 1).expect_ok();
    app.backend_client.delete(BOARD_PATH).expect_status(204);
    assert_eq!(
        (
            get_entry_fields(&app, "top", "user"),
            &app.backend_client.get(BOARD_PATH).expect_ok()["order"]
        ),
        (json!([]), &json!("desc"))
    );
}

#[test]
fn invalid_board_time_zone_is_rejected() {
    let app = App::start();
    app.backend_client
        .put(BOARD_PATH, json!({ "time_zone": "Oslo" }))
        .expect_invalid_field("time_zone");
}

#[test]
fn period_follows_iso_week_or_time_zone() {
    let app = App::start();
    for (config, time, expected_period) in [
        (json!({ "period": "week" }), "2024-12-31T12:00:00Z", "2025-W01"),
        (json!({ "period": "week" }), "2027-01-02T12:00:00Z", "2026-W53"),
        (
            json!({ "period": "day", "time_zone": "Asia/Tokyo" }),
            "2026-02-28T15:00:00Z",
            "2026-03-01",
        ),
        (
            json!({ "period": "month", "time_zone": "America/Lima" }),
            "2026-03-01T04:59:00Z",
            "2026-02",
        ),
    ] {
        let name = Name::new(format!("at-{expected_period}")).unwrap();
        app.backend_client.put(&format!("/v1/leaderboards/{}", name.as_str()), config).expect_ok();
        let scores: Vec<ScoreSubmission> =
            serde_json::from_str(r#"[{"user": "a", "score": 1}]"#).unwrap();
        let top = app.create_library_runner().run_at(
            serde_json::from_value(json!(time)).unwrap(),
            async |store| {
                Board::submit_scores(store, &name, &scores).await?;
                Board::list_top_scores(store, &OptionalAuth::Backend, (&name, None), 1, None).await
            },
        );
        assert_eq!(json!([json!(top)["period"], json!(top)["total"]]), json!([expected_period, 1]));
    }
}

#[test]
fn last_twelve_periods_are_retained() {
    let app = start_app_with_board(json!({ "period": "day" }));
    let get_time_days_ago = |days: u64| json!(minutes_ago(days * 24 * 60));
    let submit_days_ago = |days| {
        submit_scores(
            &app,
            &json!({ "user": "a", "score": days, "at": get_time_days_ago(days) }).to_string(),
        )
    };
    submit_days_ago(10).expect_ok();
    submit_days_ago(12).expect_invalid_field("scores[0].at");
    assert_eq!(get_entry_fields(&app, "top", "score"), json!([]));
    assert_eq!(
        get_entry_fields(
            &app,
            &format!("top?at={}", get_time_days_ago(10).as_str().unwrap()),
            "score"
        ),
        json!([10])
    );
    assert!((86_400..=3 * 86_400).contains(&app.query_keys::<u64>("ranking/", "TTL")[0].1));
}

#[test]
fn retry_in_new_process_returns_same_score() {
    let app = start_app_with_board(json!({ "order": "asc", "mode": "latest" }));
    let future_time = Time::now() + Duration::from_mins(1);
    // A score without `at` counts as the latest, even after one with a future timestamp.
    let scores = json!({ "scores": [
        { "user": "a", "score": 1, "at": future_time },
        { "user": "a", "score": 72 },
        { "user": "b", "score": 2 },
    ] });
    for _ in 0..2 {
        let reply = app
            .backend_client
            .with_header("idempotency-key", "k")
            .post(&format!("{BOARD_PATH}/scores"), scores.clone());
        assert_eq!(reply.expect_ok()["entries"][1]["score"], 72);
        let function_pid = app.server.find_child_pid("submit-score");
        send_signal(function_pid, SIGKILL);
        testbed::wait_until("the function process to exit", || {
            (!is_alive(function_pid)).then_some(())
        });
    }
}
