//! Erasure waits for the user's in-flight requests.

use std::thread;

use testbed::{DropMode, wait_until};

use super::find_user_keys;
use crate::support::*;

fn erase_until_done(app: &App, user: &str) {
    while app.backend_client.delete(&format!("/v1/users/{user}")).status == 202 {}
}

#[test]
fn erasure_waits_for_stalled_cart_write() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).start();
    let ann = app.sign_in("erased").with_header("idempotency-key", "1");
    faults.drop_reply_to(":claim", DropMode::Blackhole);
    thread::scope(|scope| {
        scope.spawn(|| ann.post("/v1/users/me/cart/items", json!({ "item": "tea" })).expect_ok());
        wait_until("the write to stall", || (faults.dropped_reply_count() == 1).then_some(()));
        erase_until_done(&app, "erased");
    });
    assert_eq!(app.backend_client.get("/v1/users/erased/cart").expect_ok()["items"], json!([]));
}

#[test]
fn erasure_waits_for_pending_cache_fill() {
    let (app, latch) = (App::start(), Latch::default());
    let origin_gate = latch.clone();
    let origin = MockOrigin::start(move |_, _| {
        origin_gate.wait();
        (200, r#""private page""#.into())
    });
    let settings =
        json!({ "key": ["user"], "readers": "owner", "origin": origin.build_url("/{user}") });
    app.backend_client.put("/v1/caches/c", settings).expect_ok();
    let ann = app.sign_in("erased");
    thread::scope(|scope| {
        scope.spawn(|| ann.get("/v1/caches/c/entry?user=me").expect_ok());
        origin.wait_for_requests(1);
        scope.spawn(|| erase_until_done(&app, "erased"));
        wait_until("the session to end", || (!ann.is_signed_in()).then_some(()));
        latch.release();
    });
    assert_eq!(find_user_keys(&app, "erased", &["private page"]), [""; 0]);
}

#[test]
fn finished_requests_are_deregistered() {
    let app = App::start();
    let ann = app.sign_in("ann");
    ann.post("/v1/users/me/cart/items", json!({ "item": "tea" })).expect_ok();
    ann.post("/v1/users/me/cart/items", json!({})).expect_invalid_field("item");
    wait_until("both registrations to end", || {
        (app.count_members("pending-writes") == 0).then_some(())
    });
}
