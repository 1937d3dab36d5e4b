//! Floods of disposable data, three times the size of the store.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use redis::cmd;
use testbed::{StoreOptions, StoreServer};

use super::{MB, build_cache_batch, get_usage, read_used_bytes, start_limited_app};
use crate::support::*;

const FLOOD_THREAD_COUNT: usize = 4;

/// Calls `send_request` with each index below `request_count`, while another client keeps signing in
/// and writing records. Then checks that cleanup recovers the memory, and that no record is lost.
fn assert_flood_is_harmless(app: &App, request_count: usize, send_request: impl Fn(usize) + Sync) {
    let backend = &app.backend_client;
    let (ann, guest) = (app.register_account("ann"), app.create_guest());
    guest.post("/v1/users/me/cart/items", json!({ "item": "tea" })).expect_ok();
    ann.record_view("hot");
    backend.put("/v1/coupons/c", json!({ "stock": 100_000 })).expect_ok();
    backend
        .put("/v1/caches/flood/entry?key=permanent", json!({ "value": 1, "ttl": null }))
        .expect_status(204);

    let (next_index, mut write_count) = (AtomicUsize::new(0), 0);
    std::thread::scope(|scope| {
        let send_requests = || {
            let indexes = std::iter::repeat_with(|| next_index.fetch_add(1, SeqCst));
            indexes.take_while(|&index| index < request_count).for_each(&send_request)
        };
        let threads = Vec::from_iter((0..FLOOD_THREAD_COUNT).map(|_| scope.spawn(send_requests)));
        // The last iteration runs after the flood, when memory is lowest.
        let mut is_flooding = true;
        while is_flooding {
            is_flooding = threads.iter().any(|thread| !thread.is_finished());
            write_count += 1;
            app.anonymous_client.log_in("ann", PASSWORD).expect_ok();
            let user = format!("/v1/users/shopper-{write_count}");
            backend.post(&format!("{user}/cart/items"), json!({ "item": "tea" })).expect_ok();
            backend.post(&format!("{user}/coupons"), json!({ "campaign": "c" })).expect_status(201);
            backend
                .post("/v1/queues/q/jobs", json!({ "jobs": [{ "payload": 1 }] }))
                .expect_status(201);
            backend.record_view("hot");
        }
    });

    app.run_cleanup();
    assert_eq!(get_usage(app)["state"], "ok", "{}", get_usage(app));
    assert_eq!(app.anonymous_client.get("/v1/health").expect_ok()["status"], "ok");
    for index in 1..=write_count {
        assert_eq!(backend.get(&format!("/v1/users/shopper-{index}/cart")).expect_ok()["units"], 1);
    }
    assert_eq!(backend.get("/v1/coupons/c").expect_ok()["claimed"], write_count);
    assert_eq!(backend.get("/v1/queues/q").expect_ok()["ready"], write_count);
    assert_eq!(guest.get("/v1/users/me/cart").expect_ok()["units"], 1);
    assert_eq!(backend.get("/v1/caches/flood/entry?key=permanent").expect_ok()["value"], 1);
    assert_eq!(backend.get_recent_items("/v1/users/ann/views/recent"), json!(["hot"]));
    let top_item = &backend.get("/v1/views/top").expect_ok()["items"][0];
    assert_eq!(*top_item, json!({ "item": "hot", "count": write_count + 1 }));
}

/// Returns the classes that cleanup has logged as evicted.
fn list_evicted_classes(app: &App) -> Vec<String> {
    let output = app.server.read_output();
    let lines = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut classes = Vec::new();
    for line in lines.filter(|line| line["event"] == "shedding") {
        let counts: Value = serde_json::from_str(line["evicted"].as_str().unwrap()).unwrap();
        classes.extend(counts.as_object().unwrap().keys().cloned());
    }
    classes.sort();
    classes.dedup();
    classes
}

#[test]
fn cache_flood_evicts_only_cache_entries() {
    let (_store, app) = start_limited_app(96 * MB);
    assert_flood_is_harmless(&app, 288, |index| {
        app.backend_client.post("/v1/caches/flood/entries", build_cache_batch(index)).expect_ok();
    });
    assert_eq!(list_evicted_classes(&app), ["cache_entries"]);
    app.backend_client
        .put("/v1/caches/flood/entry?key=new", json!({ "value": 2 }))
        .expect_status(204);
    assert_eq!(app.backend_client.get("/v1/caches/flood/entry?key=new").expect_ok()["value"], 2);
}

#[test]
fn view_flood_trims_only_the_large_top_lists() {
    let (_store, app) = start_limited_app(96 * MB);
    app.backend_client.record_events([json!({ "type": "purchase", "item": "tea" })]);
    // A view of a new item stores it five times.
    assert_flood_is_harmless(&app, 100, |index| {
        let build_view = |part| json!({ "type": "view", "item": format!("{:x<1000}", format!("{index}-{part}-")) });
        app.backend_client.record_events(Vec::from_iter((0..500).map(build_view)));
    });
    assert_eq!(list_evicted_classes(&app), ["top_list_items"]);
    for window in ["all", "day", "hour"] {
        let top = app.backend_client.get(&format!("/v1/views/top?window={window}")).expect_ok();
        assert_eq!(json!([top["items"][0]["item"], top["exact"]]), json!(["hot", false]));
    }
    assert_eq!(app.backend_client.get_top_counts("/v1/events/purchase/top"), json!([["tea", 1]]));
}

#[test]
fn guest_flood_evicts_only_guests() {
    let (_store, app) = start_limited_app(36 * MB);
    assert_flood_is_harmless(&app, 2200, |_| {
        let response = app.backend_client.post("/v1/guests", json!({}));
        if response.status == 201 {
            let guest = app.create_client_from_grant(&response.expect_status(201));
            guest.patch("/v1/session", json!({ "data": { "padding": "x".repeat(16_000) } }));
        } else {
            response.expect_problem(503, "store_unavailable");
        }
    });
    assert_eq!(list_evicted_classes(&app), ["guests"]);
    assert!(app.create_guest().is_signed_in());
}

/// Sets the limit of `node` so that `percent` of it is used.
fn set_usage_percent(node: &mut redis::Connection, percent: u64) {
    let max_bytes = read_used_bytes(node) * 100 / percent;
    cmd("CONFIG").arg(("SET", "maxmemory", max_bytes)).exec(node).unwrap();
    std::thread::sleep(shared::keys::MEMORY_SAMPLE_TTL);
}

/// Stores 20 MB of records on each shard, so that client buffers hardly change a percentage.
fn add_filler_records(store: &StoreServer) {
    for mut node in store.connect_to_nodes() {
        let add_key = |tag: u32| {
            cmd("SETRANGE").arg((format!("filler-{tag}"), 20 * MB, "x")).exec(&mut node).ok()
        };
        (0..100).find_map(add_key).unwrap();
    }
}

#[test]
fn low_memory_admits_no_new_disposable_data() {
    let (store, app) = start_limited_app(0);
    let (backend, path) = (&app.backend_client, "/v1/caches/c/entry?key=k");
    backend.put(path, json!({ "value": "old" })).expect_status(204);
    backend.record_user_view("ann", "known");
    add_filler_records(&store);
    store.connect_to_nodes().for_each(|mut node| set_usage_percent(&mut node, 78));

    assert_eq!(app.anonymous_client.get("/v1/health").expect_ok()["status"], "degraded");
    backend.put(path, json!({ "value": "new" })).expect_status(204);
    backend.get(path).expect_problem(404, "cache_miss");
    let entries = [json!(60), json!(null)]
        .map(|ttl| json!({ "key": { "key": ttl.to_string() }, "value": 1, "ttl": ttl }));
    assert_eq!(
        backend.post("/v1/caches/c/entries", json!({ "entries": entries })).expect_ok()["stored"],
        1
    );
    ["known", "new"].iter().for_each(|item| backend.record_user_view("ann", item));
    for path in ["/v1/views/top", "/v1/views/top?window=hour", "/v1/users/ann/views/top"] {
        let expected = json!({ "items": [{ "item": "known", "count": 2 }], "exact": false });
        assert_eq!(backend.get(path).expect_ok(), expected, "{path}");
    }
    assert!(app.create_guest().is_signed_in());

    let events = ["known", "new"]
        .map(|item| json!({ "type": "view", "item": item, "user": "bob", "id": item }));
    assert_eq!(
        backend.record_events(events.clone()),
        json!({ "recorded": 1, "duplicates": 0, "dropped": 1 })
    );
    assert_eq!(
        backend.get("/v1/users/bob/views/top").expect_ok(),
        json!({ "items": [], "exact": false })
    );
    super::set_max_memory(&store, 0);
    assert_eq!(backend.record_events(events), json!({ "recorded": 1, "duplicates": 1 }));
}

#[test]
fn view_flood_by_many_users_evicts_their_lists() {
    let (store, app) = start_limited_app(0);
    let backend = &app.backend_client;
    let build_view =
        |user: usize| json!({ "type": "view", "item": "x".repeat(2000), "user": user });
    (0..6).for_each(|batch| {
        drop(
            backend.record_events(Vec::from_iter((batch * 500..(batch + 1) * 500).map(build_view))),
        )
    });
    store.connect_to_nodes().for_each(|mut node| set_usage_percent(&mut node, 78));
    app.run_cleanup();
    assert_eq!(list_evicted_classes(&app), ["user_lists"]);
    assert_eq!(get_usage(&app)["state"], "ok");

    let get_list = |user: usize| backend.get(&format!("/v1/users/{user}/views/top")).expect_ok();
    let user = (0..500).find(|&user| get_list(user)["items"] == json!([])).unwrap();
    assert_eq!(get_list(user)["exact"], false);
    backend.record_user_view(&user.to_string(), "tea");
    assert_eq!(get_list(user), json!({ "items": [{ "item": "tea", "count": 1 }], "exact": false }));
}

#[test]
fn eviction_keeps_recently_read_entries() {
    let (store, app) = start_limited_app(0);
    (0..30).for_each(|index| {
        drop(app.backend_client.post("/v1/caches/c/entries", build_cache_batch(index)).expect_ok())
    });
    // The store tracks idle time in seconds.
    std::thread::sleep(std::time::Duration::from_secs(2));
    let read_hot_entries = || {
        (0..4).for_each(|part| {
            drop(app.backend_client.get(&format!("/v1/caches/c/entry?key=0-{part}")).expect_ok())
        })
    };
    read_hot_entries();
    store.connect_to_nodes().for_each(|mut node| set_usage_percent(&mut node, 78));
    assert!(app.run_cleanup()["data_evicted"].as_u64().unwrap() > 10);
    read_hot_entries();
}

#[test]
fn eviction_prunes_the_owner_index() {
    let (store, app) = start_limited_app(0);
    app.backend_client
        .put("/v1/caches/c", json!({ "key": ["user", "page"], "readers": "owner" }))
        .expect_ok();
    for batch in 0..20 {
        let build_entry =
            |page| json!({ "key": { "user": batch, "page": page }, "value": "x".repeat(20_000) });
        let entries = Vec::from_iter((0..40).map(build_entry));
        app.backend_client.post("/v1/caches/c/entries", json!({ "entries": entries })).expect_ok();
    }
    store.connect_to_nodes().for_each(|mut node| set_usage_percent(&mut node, 78));
    let evicted_count = app.run_cleanup()["data_evicted"].as_u64().unwrap();
    let mut member_count = 0;
    for mut node in store.connect_to_nodes() {
        for key in cmd("KEYS").arg("*cache-owners/*").query::<Vec<String>>(&mut node).unwrap() {
            member_count += cmd("ZCARD").arg(key).query::<u64>(&mut node).unwrap();
        }
    }
    assert!(evicted_count > 0);
    assert_eq!(member_count, 800 - evicted_count);
}

#[test]
fn only_the_full_shard_sheds() {
    let store = start_dedicated_store(StoreOptions { cluster: true, ..StoreOptions::default() });
    let app = App::builder_with_store(&store).start();
    let count_entries = || {
        let keys = store.query_all_nodes::<Vec<String>>(cmd("KEYS").arg("*cache-entry/*")).unwrap();
        Vec::from_iter(keys.iter().map(Vec::len))
    };
    let write_entries = |indexes: std::ops::Range<usize>| {
        indexes.for_each(|index| {
            drop(
                app.backend_client
                    .post("/v1/caches/c/entries", build_cache_batch(index))
                    .expect_ok(),
            )
        })
    };
    write_entries(0..60);
    set_usage_percent(&mut store.connect_to_nodes().next().unwrap(), 80);
    let initial_counts = count_entries();
    write_entries(60..75);
    let counts = count_entries();
    assert_eq!(counts[0], initial_counts[0]);
    assert!(counts[1] > initial_counts[1] && counts[2] > initial_counts[2]);
    assert_eq!(get_usage(&app)["state"], "shedding");

    app.run_cleanup();
    let final_counts = count_entries();
    assert!(final_counts[0] < counts[0]);
    assert_eq!(final_counts[1..], counts[1..]);
    assert_eq!(get_usage(&app)["state"], "ok");

    cmd("CONFIG")
        .arg(("SET", "maxmemory", 1))
        .exec(&mut store.connect_to_nodes().next().unwrap())
        .unwrap();
    app.anonymous_client.get("/v1/health").expect_problem(503, "store_unavailable");
    assert_eq!(get_usage(&app)["state"], "full");
}

#[test]
fn store_without_info_permission_admits_everything() {
    let (store, app) = start_limited_app(96 * MB);
    assert_eq!(get_usage(&app)["max_bytes"], 96 * MB);
    store.query_all_nodes::<()>(cmd("ACL").arg(("SETUSER", "default", "-info"))).unwrap();
    assert_eq!(get_usage(&app), json!({ "used_bytes": null, "max_bytes": null, "state": "ok" }));
    app.backend_client.record_view("tea");
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([["tea", 1]]));
    assert_eq!(app.run_cleanup()["data_evicted"], 0);
}
