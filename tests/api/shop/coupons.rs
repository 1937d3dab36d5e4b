//! Claiming and redeeming coupons.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::Duration;

use shared::types::{Name, Time, User};
use shop::coupons::{CouponAction, CouponId, apply_coupon_action};

use crate::support::*;

fn put_campaign(app: &App, terms: Value) -> Value {
    app.backend_client.put("/v1/coupons/c", terms).expect_ok()
}

fn claim_coupon(client: &Client, user: &str) -> TestResponse {
    client.post(&format!("/v1/users/{user}/coupons"), json!({ "campaign": "c" }))
}

fn post_coupon_action(app: &App, coupon: &Value, action: &str, body: Value) -> TestResponse {
    app.backend_client
        .post(&format!("/v1/users/ann/coupons/{}/{action}", coupon["id"].as_str().unwrap()), body)
}

fn build_order(order_id: impl Into<Value>) -> Value {
    json!({ "order": order_id.into() })
}

fn list_coupons(app: &App, user: &str) -> Vec<Value> {
    read_all_pages(&app.backend_client, &format!("/v1/users/{user}/coupons"), "coupons", 7)
}

#[test]
fn concurrent_claims_do_not_exceed_stock() {
    let app = App::start();
    put_campaign(&app, json!({ "stock": 10 }));
    let replies = run_in_parallel(100, |user| claim_coupon(&app.backend_client, &user.to_string()));
    assert_eq!(count_statuses(&replies), [(201, 10), (409, 90)]);
    assert_eq!((0..100).map(|user| list_coupons(&app, &user.to_string()).len()).sum::<usize>(), 10);
    claim_coupon(&app.backend_client, "ann").expect_problem(409, "sold_out");
}

#[test]
fn new_terms_apply_to_existing_claim_count() {
    let app = App::start();
    put_campaign(&app, json!({ "stock": 10 }));
    (0..10).for_each(|user| {
        drop(claim_coupon(&app.backend_client, &user.to_string()).expect_status(201))
    });
    assert_eq!(put_campaign(&app, json!({ "stock": 20, "per_user": 2 }))["claimed"], 10);
    assert_eq!(
        count_statuses(&run_in_parallel(10, |_| claim_coupon(&app.backend_client, "ann"))),
        [(201, 2), (409, 8)]
    );
    claim_coupon(&app.backend_client, "ann").expect_problem(409, "already_claimed");
    assert_eq!(app.backend_client.get("/v1/coupons/c").expect_ok()["claimed"], 12);
}

#[test]
fn campaign_terms_restrict_claims() {
    let app = App::start();
    let (ann, in_one_hour) = (app.sign_in("ann"), Time::now() + Duration::from_hours(1));
    claim_coupon(&ann, "me").expect_problem(404, "not_found");
    for (terms, status, code) in [
        (json!({ "stock": 1 }), 403, "forbidden"),
        (json!({ "stock": 1, "claimers": "users", "starts_at": in_one_hour }), 409, "not_started"),
        (json!({ "stock": 1, "claimers": "users", "ends_at": minutes_ago(1) }), 410, "expired"),
    ] {
        put_campaign(&app, terms);
        claim_coupon(&ann, "me").expect_problem(status, code);
    }
    app.backend_client
        .put(
            "/v1/coupons/c",
            json!({ "stock": 1, "starts_at": in_one_hour, "ends_at": in_one_hour }),
        )
        .expect_invalid_field("ends_at");
}

#[test]
fn coupon_keeps_terms_from_claim_time() {
    let app = App::start();
    let ann = app.sign_in("ann");
    let terms = format!("{{\"stock\": 1, \"claimers\": \"users\", \"data\": [\n{EXACT_JSON}]}}");
    app.backend_client.send_request("PUT", "/v1/coupons/c", terms).expect_ok();
    let coupon = claim_coupon(&ann, "me").expect_status(201);
    assert_eq!((hours_until(&coupon["expires_at"]), &coupon["status"]), (720, &json!("available")));
    put_campaign(&app, json!({ "stock": 1, "valid_for": 1 }));
    assert!(
        ann.get("/v1/users/me/coupons").text.contains(EXACT_JSON)
            && list_coupons(&app, "ann") == [coupon]
    );
}

#[test]
fn concurrent_orders_redeem_coupon_once() {
    let app = App::start();
    put_campaign(&app, json!({ "stock": 1 }));
    let coupon = claim_coupon(&app.backend_client, "ann").expect_status(201);
    let replies = run_in_parallel(10, |index| {
        post_coupon_action(&app, &coupon, "redeem", build_order(index))
    });
    assert_eq!(count_statuses(&replies), [(200, 1), (409, 9)]);
    let winner = replies.iter().position(|reply| reply.status == 200).unwrap();
    for action in ["redeem", "hold"] {
        assert_eq!(
            post_coupon_action(&app, &coupon, action, build_order(winner)).expect_ok(),
            replies[winner].expect_ok()
        );
    }
    post_coupon_action(&app, &coupon, "release", build_order("other"))
        .expect_problem(409, "coupon_taken");
    (0..2).for_each(|_| {
        assert_eq!(
            post_coupon_action(&app, &coupon, "release", build_order(winner)).expect_ok(),
            coupon
        )
    });
    assert_eq!(
        post_coupon_action(&app, &coupon, "redeem", build_order("other")).expect_ok()["status"],
        "redeemed"
    );
}

#[test]
fn unknown_or_foreign_coupon_is_not_found() {
    let app = App::start();
    put_campaign(&app, json!({ "stock": 1 }));
    let coupon = claim_coupon(&app.backend_client, "ann").expect_status(201);
    let as_bob = format!("/v1/users/bob/coupons/{}/redeem", coupon["id"].as_str().unwrap());
    app.backend_client.post(&as_bob, build_order("other")).expect_problem(404, "not_found");
    post_coupon_action(&app, &json!({ "id": "junk" }), "hold", build_order(1))
        .expect_problem(404, "not_found");
}

#[test]
fn hold_is_exclusive_until_it_expires() {
    let app = App::start();
    put_campaign(&app, json!({ "stock": 2, "per_user": 2, "valid_for": 600 }));
    let coupon = claim_coupon(&app.backend_client, "ann").expect_status(201);
    let hold_coupon = |order_id: &str, ttl: f64| {
        post_coupon_action(&app, &coupon, "hold", json!({ "order": order_id, "ttl": ttl }))
    };
    hold_coupon("a", 0.001).expect_ok();
    sleep(Duration::from_millis(5));
    assert_eq!(list_coupons(&app, "ann"), std::slice::from_ref(&coupon));
    hold_coupon("b", 60.0).expect_ok();
    hold_coupon("a", 60.0).expect_problem(409, "coupon_taken");
    assert_eq!(hours_until(&hold_coupon("b", 7200.0).expect_ok()["held_until"]), 2);
}

#[test]
fn held_coupon_is_redeemable_after_expiry() {
    let app = App::start();
    put_campaign(&app, json!({ "stock": 2, "per_user": 2, "valid_for": 600 }));
    let coupon = claim_coupon(&app.backend_client, "ann").expect_status(201);
    post_coupon_action(&app, &coupon, "hold", json!({ "order": "b", "ttl": 7200 })).expect_ok();
    let apply_one_hour_later = |action| {
        let id = CouponId::new(coupon["id"].as_str().unwrap(), User::new("ann").unwrap());
        let order = shared::types::Item::new("b").unwrap();
        let apply_action =
            async |store: &_| Ok(apply_coupon_action(store, id, &order, action).await);
        let result =
            app.create_library_runner().run_at(Time::now() + Duration::from_hours(1), apply_action);
        result.map_or_else(
            |error| json!(error)["code"].clone(),
            |updated| json!(updated)["status"].clone(),
        )
    };
    let actions = [
        CouponAction::Redeem,
        CouponAction::Release,
        CouponAction::Redeem,
        CouponAction::Hold(Duration::from_secs(1)),
    ];
    assert_eq!(actions.map(apply_one_hour_later), ["redeemed", "expired", "expired", "expired"]);
    assert_eq!(app.backend_client.get("/v1/coupons/c").expect_ok()["claimed"], 1);
}

#[test]
fn expired_coupon_is_retained_for_30_days() {
    let app = App::start();
    put_campaign(&app, json!({ "stock": 9, "per_user": 2, "valid_for": 1 }));
    for days in [31, 29] {
        let (name, ann) = (Name::new("c").unwrap(), User::new("ann").unwrap());
        app.create_library_runner().run_at(minutes_ago(days * 24 * 60), async |store| {
            shop::coupons::claim_coupon(store, &name, ann, true).await
        });
    }
    let listed = list_coupons(&app, "ann");
    assert_eq!(pluck_field(&listed, "status"), json!(["expired"]));
    post_coupon_action(&app, &listed[0], "redeem", build_order(1)).expect_problem(410, "expired");
    // The deleted coupon still counts toward `per_user`.
    claim_coupon(&app.backend_client, "ann").expect_problem(409, "already_claimed");
}

#[test]
fn stock_stays_exact_across_crashes() {
    let app = App::start();
    for index in 0..20 {
        app.backend_client
            .put(&format!("/v1/coupons/c{index}"), json!({ "stock": 20, "per_user": 1000 }))
            .expect_ok();
    }
    let claimed_coupons = app.run_with_crashes(&["claim-coupon"], || {
        run_in_parallel(8, |user| {
            let claim_coupon = |index| {
                app.backend_client.send_with_retries(
                    "POST",
                    &format!("/v1/users/{user}/coupons"),
                    json!({ "campaign": format!("c{}", index % 20) }),
                )
            };
            HashSet::<Value>::from_iter(
                (0..100)
                    .map(claim_coupon)
                    .filter(|reply| reply.status == 201)
                    .map(|reply| reply.expect_status(201)),
            )
        })
    });
    for (user, claimed_coupons) in claimed_coupons.iter().enumerate() {
        assert_eq!(HashSet::from_iter(list_coupons(&app, &user.to_string())), *claimed_coupons);
    }
    assert_eq!(claimed_coupons.iter().map(HashSet::len).sum::<usize>(), 400);
}

#[test]
fn rejected_coupon_request_is_replayed() {
    let (app, build_terms) = (App::start(), |stock: u32| json!({ "stock": stock }));
    let keyed_client = app.backend_client.with_header("idempotency-key", "k");
    for stock in [0, 1] {
        put_campaign(&app, build_terms(stock));
        claim_coupon(&keyed_client, "ann").expect_problem(409, "sold_out");
    }
    let coupon = claim_coupon(&app.backend_client, "ann").expect_status(201);
    let redeem_path = format!("/v1/users/ann/coupons/{}/redeem", coupon["id"].as_str().unwrap());
    for action in ["hold", "release"] {
        post_coupon_action(&app, &coupon, action, build_order("a")).expect_ok();
        keyed_client.post(&redeem_path, build_order("b")).expect_problem(409, "coupon_taken");
    }
}
