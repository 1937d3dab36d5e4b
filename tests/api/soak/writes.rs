//! Workers whose writes must apply exactly once.

use super::audit::Audit;
use super::workload::Workload;
use crate::support::*;

pub fn run_counters(workload: &Workload) -> Audit {
    let operations = workload.run_until_stopped(|index| {
        workload.post("counters/c", json!({ "key": index })).expect_ok()
    });
    Box::new(move |app, results| {
        results.check_invariant("An increment applies once", &operations, |operation| {
            app.backend_client.get(&format!("/v1/counters/c?key={}", operation.index)).expect_ok()["value"] == 1
        });
    })
}

pub fn run_views(workload: &Workload) -> Audit {
    let operations = workload.run_until_stopped(|index| {
        let view = json!({ "item": index, "user": format!("viewer-{index}") });
        workload.overlaps_flood(|| drop(workload.post("views", view).expect_status(204)))
    });
    Box::new(move |app, results| {
        results.check_invariant("A view counts once in each list", &operations, |operation| {
            let stats = app
                .backend_client
                .get(&format!("/v1/items/stats?item={}", operation.index))
                .expect_ok();
            let top_path = format!("/v1/users/viewer-{}/views/top", operation.index);
            let user_top = app.backend_client.get(&top_path).expect_ok()["items"].take();
            // During a flood, a list may not have admitted the view.
            let may_be_missing = operation.result;
            (stats["counts"]["view"] == 1 || may_be_missing && stats["counts"]["view"] == 0)
                && (user_top == json!([{ "item": operation.index.to_string(), "count": 1 }])
                    || may_be_missing && user_top == json!([]))
        });
    })
}

pub fn run_cart_merges(workload: &Workload) -> Audit {
    let operations = workload.run_until_stopped(|index| {
        let guest = workload.post("guests", json!({})).expect_status(201);
        workload
            .post(
                &format!("users/{}/cart/items", guest["user"].as_str().unwrap()),
                json!({ "item": "tea" }),
            )
            .expect_ok();
        workload
            .post(
                &format!("users/shopper-{index}/cart/merge"),
                json!({ "guest_token": guest["token"] }),
            )
            .status
    });
    Box::new(move |app, results| {
        results.check_invariant("A guest cart is merged once", &operations, |operation| {
            app.backend_client
                .get(&format!("/v1/users/shopper-{}/cart", operation.index))
                .expect_ok()["units"]
                == 1
        });
    })
}

/// Four users concurrently claim from each campaign, which has a stock of two.
pub fn run_coupons(workload: &Workload) -> Audit {
    let operations = workload.run_until_stopped(|index| {
        workload
            .send_request("PUT", &format!("coupons/{index}"), json!({ "stock": 2 }))
            .expect_ok();
        run_in_parallel(4, |user| {
            workload
                .post(&format!("users/{index}-{user}/coupons"), json!({ "campaign": index }))
                .status
        })
    });
    Box::new(move |app, results| {
        results.check_invariant("Only successful claims hold a coupon", &operations, |operation| {
            let count_coupons = |user| {
                let path = format!("/v1/users/{}-{user}/coupons", operation.index);
                app.backend_client.get(&path).expect_ok()["coupons"].as_array().unwrap().len()
            };
            let coupon_counts = Vec::from_iter((0..4).map(count_coupons));
            let total: usize = coupon_counts.iter().sum();
            assert!(total <= 2, "campaign {} is oversold", operation.index);
            total == 2
                && coupon_counts
                    .iter()
                    .zip(&operation.result)
                    .all(|(&count, &status)| (count == 1) == (status == 201))
        });
    })
}

pub fn run_messages(workload: &Workload) -> Audit {
    let room = workload.post("direct-rooms", json!({ "user": "ann", "with": "bob" })).expect_ok();
    let path = format!("rooms/{}/messages", room["room"].as_str().unwrap());
    let operations = workload.run_until_stopped(|index| {
        workload.post(&path, json!({ "user": "ann", "text": index })).expect_status(201)["seq"]
            .clone()
    });
    Box::new(move |app, results| {
        let mut messages = Vec::<Value>::new();
        loop {
            let page = app
                .backend_client
                .get(&format!("/v1/{path}?limit=1000&after={}", messages.len()))
                .expect_ok();
            messages.extend(page["messages"].as_array().unwrap().iter().cloned());
            if page["next"].is_null() {
                break;
            }
        }
        assert_eq!(pluck_field(&messages, "seq"), Value::from_iter(1..=messages.len()));
        results.check_invariant("A message is stored once, at its seq", &operations, |operation| {
            let text = operation.index.to_string();
            Vec::from_iter(
                messages
                    .iter()
                    .filter(|message| message["text"] == *text)
                    .map(|message| &message["seq"]),
            ) == [&operation.result]
        });
    })
}

pub fn run_sessions(workload: &Workload) -> Audit {
    let operations = workload.run_until_stopped(|index| {
        let user = workload.app.create_client_from_grant(
            &workload
                .post("sessions", json!({ "user": format!("revoked-{index}") }))
                .expect_status(201),
        );
        workload
            .send_request("DELETE", &format!("users/revoked-{index}/sessions"), json!({}))
            .expect_status(204);
        assert!(
            user.get("/v1/active-users").status >= 400,
            "a session token was accepted as the service key"
        );
        (user.get("/v1/session").status, user.token)
    });
    Box::new(move |app, results| {
        results.check_invariant("A revoked session is rejected", &operations, |operation| {
            operation.result.0 != 200
                && !app.anonymous_client.with_bearer_token(&operation.result.1).is_signed_in()
        });
    })
}
