//! Fan-out of pushes: large audiences, slow sockets and interrupted invocations.

use std::collections::BTreeSet;

use testbed::wait_until;

use super::*;

fn connect_devices(app: &App, count: usize) -> Vec<Device> {
    let connect_partition = |first_user| {
        (first_user..count)
            .step_by(4)
            .map(|user| Device::connect(&app.sign_in(&user.to_string())))
            .collect::<Vec<_>>()
    };
    run_in_parallel(4, connect_partition).into_iter().flatten().collect()
}

#[test]
fn dead_sockets_do_not_block_delivery() {
    let app = start_with_options(&["--lose-disconnects"]);
    let room = Room::create_group(&app, ["bob", "cy"]);
    let [disconnected, mut stalled, mut healthy] =
        ["ann", "bob", "cy"].map(|user| Device::connect(&app.sign_in(user)));
    drop(disconnected);
    backdate_sockets(&app, 1);

    // `stalled` never reads, so pushes to it block once the kernel's socket buffers are full.
    let (text, mut is_stalled_online) = ("a".repeat(16 << 10), true);
    while is_stalled_online {
        let seq = room.send_as_ann(&app, &text);
        assert_eq!(healthy.receive_frame()["seq"], seq);
        is_stalled_online = room.get_online_flags(&app)[1] == true;
    }
    // `ms` is the handler's own duration. Waiting for the push timeout would take 3 s.
    let log_lines = app.server.read_log("send-message");
    assert!(!log_lines.is_empty());
    assert!(log_lines.iter().all(|line| line["ms"].as_f64().unwrap() < 2500.0));
    assert_eq!(room.get_online_flags(&app), json!([false, false, true]));
    assert!(stalled.wait_for_close() >= 1000);
}

#[test]
fn throttled_push_is_retried() {
    let app = start_with_options(&["--throttle-pushes", "7"]);
    let mut device = Device::connect(&app.sign_in("bob"));
    Room::create_direct(&app, "ann", "bob").send_as_ann(&app, "hi");
    assert_eq!(device.receive_frame()["text"], "hi");
}

#[test]
fn large_room_uses_fan_out_function() {
    let app = App::start();
    let (room, mut devices) =
        (Room::create_group(&app, Vec::from_iter(0..250)), connect_devices(&app, 250));
    let mut non_member = Device::connect(&app.sign_in("eve"));
    room.send_as_ann(&app, "hi");
    devices.iter_mut().for_each(|device| assert_eq!(device.receive_frame()["text"], "hi"));
    wait_until("the fan-out", || app.server.read_log("fan-out").pop());
    non_member.assert_no_pending_frames();
}

#[test]
fn announcement_push_has_own_unread_count() {
    let app = App::start();
    send_notification(&app, "0", json!({ "data": 1 }));
    // 140 users in one partition need more than one fan-out job.
    let get_partition = |user: &u32| {
        shared::keys::UserId::from_user(&shared::types::User::new(user.to_string()).unwrap())
            .partition()
    };
    let users =
        (0..).filter(|user| get_partition(user) == get_partition(&0)).take(140).chain(1..20);
    let mut devices = Vec::from_iter(
        BTreeSet::from_iter(users)
            .iter()
            .map(|user| Device::connect(&app.sign_in(&user.to_string()))),
    );
    let announcement = app
        .backend_client
        .post("/v1/announcements", json!({ "data": { "n": 1 } }))
        .expect_status(202);
    for (index, device) in devices.iter_mut().enumerate() {
        let frame = device.receive_frame();
        let expected =
            json!(["notification", announcement["id"], { "n": 1 }, if index == 0 { 2 } else { 1 }]);
        assert_eq!(json!([frame["type"], frame["id"], frame["data"], frame["unread"]]), expected);
    }
}

#[test]
fn cleanup_resumes_interrupted_fan_out() {
    let app = start_with_options(&["--push-delay", "0.5"]);
    let mut devices = connect_devices(&app, 40);
    app.backend_client.post("/v1/announcements", json!({ "data": 1 })).expect_status(202);
    let get_leased_jobs = || app.query_keys::<Vec<String>>("queue-leased", "ZRANGE 0 -1").pop();
    wait_until("some jobs to be done", || (app.count_members("queue-waiting") < 56).then_some(()));
    let process_id = app.server.find_child_pid("fan-out");
    send_signal(process_id, nix::sys::signal::SIGKILL);
    wait_until("fan-out to exit", || app.server.read_output().contains("SIGKILL").then_some(()));
    assert!(app.count_members("queue-waiting") > 0);
    if let Some((key, jobs)) = get_leased_jobs() {
        jobs.iter().for_each(|job| app.run_store_command(redis::cmd("ZADD").arg((&key, 0, job))));
    }

    assert!(app.run_cleanup()["fan_outs_resumed"].as_u64().unwrap() < 64);
    devices.iter_mut().for_each(|device| assert_eq!(device.receive_frame()["data"], 1));
    wait_until("the fan-out", || app.server.read_log("fan-out").pop());
    assert_eq!(app.run_cleanup()["fan_outs_resumed"], 0);
}
