//! `kindling import scores`, `drivers` and `sites`.

use crate::import::{assert_contains_all, import_into_app, parse_summary_counts, run_import};
use crate::support::*;

#[test]
fn scores_import_parses_locale_numbers() {
    let app = App::start();
    app.backend_client.put("/v1/leaderboards/b", json!({ "mode": "sum" })).expect_ok();
    let scores = "Results\nPlayer;Points\nann;1.234\nbob;82,37\n\ncy;-0,5\nann;1 000\n";
    // The second import is deduplicated.
    for expected_counts in [&[4][..], &[0, 4]] {
        let stdout = import_into_app(&app, "scores", scores, &["--board", "b"]).unwrap();
        assert_eq!(parse_summary_counts(&stdout), expected_counts, "{stdout}");
    }
    let top = app.backend_client.get("/v1/leaderboards/b/top").expect_ok();
    assert_eq!(
        pluck_field(top["entries"].as_array().unwrap(), "score").to_string(),
        "[2234,82.37,-0.5]"
    );
}

#[test]
fn drivers_import_parses_availability() {
    let app = App::start();
    let drivers =
        "Driver ID,Latitude,Longitude,Available\n007,59.913,10.752,Yes\nb,59.913,10.752,no";
    import_into_app(&app, "drivers", drivers, &["--fleet", "f"]).unwrap();
    let nearest = app.backend_client.get("/v1/fleets/f/nearest?lat=59.913&lng=10.752").expect_ok();
    assert_eq!(pluck_field(nearest["drivers"].as_array().unwrap(), "user"), json!(["007"]));
}

#[test]
fn sites_import_parses_decimal_commas() {
    let app = App::start();
    let sites = "id\tlat\tlon\tradius\ttz\tname\ns\t59,9139\t-10,75\t25\tEurope/Oslo\tBlå, 1";
    import_into_app(&app, "sites", sites, &[]).unwrap();
    let site = json!({ "site": "s", "lat": 59.9139, "lng": -10.75, "radius_m": 25.0, "time_zone": "Europe/Oslo", "name": "Blå, 1" });
    assert_eq!(app.backend_client.get("/v1/sites/s").expect_ok(), site);
}

#[test]
fn invalid_score_error_names_the_cause() {
    let cases: &[(&str, &[&str])] = &[
        ("user;score\nann;1.234", &["line 2: `score` \"1.234\"", "--decimal-mark"]),
        ("user;score\nann;1,5\nbob;1.5", &["line 3: `score` \"1.5\"", "','"]),
        ("user,score\nann,1.2E+13", &["1.2E+13", "exponent"]),
        ("user,score\na,1.234\nb,\"1,5\"", &["line 2: `score` \"1.234\"", "--decimal-mark"]),
        ("user,score,time\na,1,45000", &["--column duration_ms="]),
        ("user,score\nann,0.00001", &["line 2: `score`", " 4 "]),
        ("user,score\nann,", &["line 2: `score`", "required"]),
        ("user,score\nann,1\nTotal,1", &["line 3: ", "sum"]),
        ("user,score,Duration (s),date\nann,1,2,2026-01-01", &["unit", "--column duration_ms="]),
        ("user,result\nann,1", &["--column score="]),
    ];
    for (file, expected_tokens) in cases {
        let stderr = run_import("scores", file, &["--board", "b", "--dry-run"]).unwrap_err();
        assert_contains_all(&stderr, expected_tokens);
    }
}

#[test]
fn expired_score_aborts_whole_import() {
    let app = App::start();
    app.backend_client.put("/v1/leaderboards/b", json!({ "period": "day" })).expect_ok();
    let file = format!("user,score,at\n{}old,1,2020-01-01\n", "a,1,\n".repeat(1000));
    let stderr = import_into_app(&app, "scores", &file, &["--board", "b"]).unwrap_err();
    assert_contains_all(&stderr, &["line 1002", "`at`"]);
    assert_eq!(app.backend_client.get("/v1/leaderboards/b/top").expect_ok()["total"], 0);
}

#[test]
fn duplicate_or_total_site_aborts_import() {
    let app = App::start();
    for last_site in ["a", "Summe"] {
        let file = format!("id;lat;lng\na;59.913;10.752\n{last_site};1;1");
        assert_contains_all(&import_into_app(&app, "sites", &file, &[]).unwrap_err(), &["line 3"]);
        app.backend_client.get("/v1/sites/a").expect_problem(404, "not_found");
    }
}
