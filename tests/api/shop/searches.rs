//! Search history.

use std::time::Duration;

use shared::types::{Time, User};

use crate::support::*;

const SEARCHES: &str = "/v1/users/ann/searches";

fn extract_queries(reply: TestResponse) -> Value {
    pluck_field(reply.expect_ok()["searches"].as_array().unwrap(), "query")
}

#[test]
fn equivalent_queries_share_one_entry() {
    let app = App::start();
    let record_search = |query: &str| app.backend_client.post(SEARCHES, json!({ "query": query }));
    run_in_parallel(9, |index| record_search(["TV", " tv ", "ｔｖ"][index % 3]).expect_ok());
    assert_eq!(extract_queries(record_search("red\u{3000}shoes")).as_array().unwrap().len(), 2);
    assert_eq!(extract_queries(record_search("Tv")), json!(["Tv", "red shoes"]));
    assert_eq!(extract_queries(record_search(" RED \t Shoes\n")), json!(["RED Shoes", "Tv"]));
}

#[test]
fn blank_search_query_is_rejected() {
    let app = App::start();
    for query in ["", " \t", "\u{200b}", "a\0"] {
        app.backend_client.post(SEARCHES, json!({ "query": query })).expect_invalid_field("query");
    }
}

fn record_searches(app: &App, count: usize) {
    for index in 0..count {
        app.backend_client.post(SEARCHES, json!({ "query": format!("Größe {index}") })).expect_ok();
    }
}

#[test]
fn latest_20_searches_match_by_prefix() {
    let app = App::start();
    record_searches(&app, 25);
    let list_searches =
        |query: &str| extract_queries(app.backend_client.get(&format!("{SEARCHES}?{query}")));
    assert_eq!(
        list_searches(""),
        Value::from_iter((5..25).rev().map(|index| format!("Größe {index}")))
    );
    assert_eq!(list_searches("prefix=GR%C3%96SSE++1&limit=2"), json!(["Größe 19", "Größe 18"]));
}

#[test]
fn delete_removes_one_or_all_searches() {
    let app = App::start();
    record_searches(&app, 25);
    assert_eq!(
        extract_queries(app.backend_client.delete(&format!("{SEARCHES}?query=gr%C3%B6sse+24")))[0],
        "Größe 23"
    );
    app.backend_client.delete(&format!("{SEARCHES}?query=")).expect_invalid_field("query");
    assert_eq!(
        [
            extract_queries(app.backend_client.delete(SEARCHES)),
            extract_queries(app.backend_client.get(SEARCHES))
        ],
        [json!([]), json!([])]
    );
}

#[test]
fn each_search_expires_after_90_days() {
    let app = App::start();
    for days in [91, 89] {
        let (ann, phrase) = (User::new("ann").unwrap(), days.to_string().try_into().unwrap());
        let search_time = Time::now() - Duration::from_hours(24 * days);
        app.create_library_runner().run_at(search_time, async |store| {
            shop::searches::record_search(store, &ann, &phrase).await
        });
    }
    assert_eq!(extract_queries(app.backend_client.get(SEARCHES)), json!(["89"]));
    app.backend_client.post(SEARCHES, json!({ "query": "new" })).expect_ok();
    assert_eq!(app.query_keys::<u64>("searches/", "LLEN")[0].1, 2);
}

#[test]
fn search_history_matches_list_model() {
    let (app, mut rng, mut model) =
        (App::start(), fastrand::Rng::with_seed(get_test_seed()), Vec::new());
    for _ in 0..300 {
        let query = format!("{} {}", rng.choice(["sofa", "SOFA", "Lamp"]).unwrap(), rng.u32(..15));
        model.retain(|entry: &String| !entry.eq_ignore_ascii_case(&query));
        let reply = if rng.u32(..5) == 0 {
            app.backend_client.delete(&format!("{SEARCHES}?query={}", query.replace(' ', "+")))
        } else {
            model.insert(0, query.clone());
            app.backend_client.post(SEARCHES, json!({ "query": query.replace(' ', "  ") }))
        };
        model.truncate(20);
        assert_eq!(extract_queries(reply), json!(model));
    }
}
