//! `examples/mirror.py`, which replicates the change feed into SQLite.

use std::process::Command;
use std::time::Duration;

use fastrand::Rng;
use testbed::wait_until;

use super::add_item;
use crate::support::*;

fn apply_random_change(backend: &Client, rng: &mut Rng) {
    let id = rng.u32(..40);
    let reply = match rng.u32(..10) {
        0..=2 => backend.post("/v1/counters/c", json!({ "key": id, "by": rng.i64(..) >> 8 })),
        3 => backend.delete(&format!("/v1/counters/c?key={id}")),
        4..=5 => add_item(backend, &id.to_string(), rng.u32(..5), 1),
        6 => backend.delete(&format!("/v1/users/{id}/cart")),
        7..=8 => {
            backend.post("/v1/threads/t/comments", json!({ "user": id, "text": "it's \"é\"" }))
        }
        _ => {
            let comment_id = backend.get("/v1/threads/t/comments?limit=3").expect_ok()["comments"]
                [2]["id"]
                .clone();
            backend
                .delete(&format!("/v1/threads/t/comments/{}", comment_id.as_str().unwrap_or("0")))
        }
    };
    assert!(reply.status < 300, "{}", reply.text);
}

#[test]
fn mirror_matches_api_after_crashes() {
    let (app, directory, rng) =
        (App::start(), tempfile::tempdir().unwrap(), &mut Rng::with_seed(get_test_seed()));
    let database_path = directory.path().join("shop.db");
    for _ in 0..8 {
        (0..100).for_each(|_| apply_random_change(&app.backend_client, rng));
        let request_count = app.server.read_log("changes").len();
        let mut mirror = app
            .build_python_command("examples/mirror.py")
            .arg(&database_path)
            .arg("--follow")
            .spawn()
            .unwrap();
        wait_until("the mirror to read the feed", || {
            (app.server.read_log("changes").len() > request_count).then_some(())
        });
        std::thread::sleep(Duration::from_millis(rng.u64(..20)));
        mirror.kill().unwrap();
        mirror.wait().unwrap();
    }
    assert!(
        app.build_python_command("examples/mirror.py")
            .arg(&database_path)
            .status()
            .unwrap()
            .success()
    );

    let run_query = |query: &str| -> Value {
        let script = "import json, sqlite3, sys\nprint(json.dumps(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchall()))";
        let output =
            Command::new("python3").args(["-c", script]).arg(&database_path).arg(query).output();
        serde_json::from_slice(&output.unwrap().stdout).unwrap()
    };
    let fetch_rows = |path: &str, field: &str, empty_value: Value| {
        let fetch_row = |id: u32| {
            (
                id.to_string(),
                app.backend_client.get(&path.replace('#', &id.to_string())).expect_ok()[field]
                    .clone(),
            )
        };
        let rows =
            Vec::from_iter((0..40).map(fetch_row).filter(|(_, state)| *state != empty_value));
        assert!(!rows.is_empty(), "{path}");
        json!(rows)
    };
    assert_eq!(
        run_query("SELECT key, value FROM counters ORDER BY key + 0"),
        fetch_rows("/v1/counters/c?key=#", "value", json!(0))
    );
    let mut carts = run_query("SELECT user, items FROM carts ORDER BY user + 0");
    for cart in carts.as_array_mut().unwrap() {
        cart[1] = serde_json::from_str(cart[1].as_str().unwrap()).unwrap();
    }
    assert_eq!(carts, fetch_rows("/v1/users/#/cart", "items", json!([])));
    let comments = read_all_pages(&app.backend_client, "/v1/threads/t/comments", "comments", 100);
    let rows =
        Value::from_iter(comments.iter().map(|comment| {
            json!([comment["id"], comment["user"], comment["text"], comment["at"]])
        }));
    assert_eq!(run_query("SELECT id, user, text, at FROM comments ORDER BY id DESC"), rows);
    assert!(comments.len() > 10);
}
