//! `kindling up`: its store, child processes, schedule and local routes.

use std::process::Command;

use nix::sys::signal::Signal::{SIGINT, SIGKILL, SIGSTOP, SIGTERM};
use tempfile::TempDir;
use testbed::wait_until;

use crate::support::*;

fn build_up_command(data_directory: &TempDir) -> Command {
    let mut command = LocalServer::build_command();
    command.arg("--data").arg(data_directory.path().join("my data"));
    command
}

fn start_up(data_directory: &TempDir) -> (LocalServer, Client) {
    let server = LocalServer::start(&mut build_up_command(data_directory));
    let backend =
        Client::new(&server.base_url).with_bearer_token(&server.get_banner_value("Service key"));
    (server, backend)
}

/// Starts an app whose template has `old` replaced by `new`.
fn start_with_template(old: &str, new: &str) -> App {
    App::builder().with_template_replacement(old, new).start()
}

/// Runs `command`, asserts that it fails and returns its stderr.
fn run_expecting_failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn printed_curl_examples_work() {
    let data_directory = TempDir::new().unwrap();
    let (server, _) = start_up(&data_directory);
    let output = server.read_output();
    let script =
        Vec::from_iter(output.lines().filter(|line| line.trim().starts_with("curl "))).join("\n");
    let stdout =
        Command::new("sh").args(["-c", &script]).env("no_proxy", "*").output().unwrap().stdout;
    let top: Value = serde_json::from_slice(&stdout).unwrap();
    assert_eq!(top, json!({ "items": [{ "item": "teapot", "count": 1 }], "exact": true }));
}

#[test]
fn shutdown_signal_stops_all_children() {
    let data_directory = TempDir::new().unwrap();
    for signal in [SIGINT, SIGTERM] {
        let (mut server, backend) = start_up(&data_directory);
        run_in_parallel(4, |_| backend.record_view("tea"));
        let children = list_children(server.pid());
        assert!(children.len() >= 3, "{children:?}");
        assert!(server.stop(signal).success());
        assert!(!children.iter().any(|&(id, _)| is_alive(id)));
        assert!(!server.read_output().contains("ERROR"), "{}", server.read_output());
    }
}

#[test]
fn acknowledged_write_survives_sigkill() {
    let data_directory = TempDir::new().unwrap();
    let (mut server, backend) = start_up(&data_directory);
    backend.record_view("tea");
    send_signal(server.find_child_pid("-server"), SIGKILL);
    wait_until("the store to restart", || (backend.get("/v1/health").status == 200).then_some(()));
    backend.record_view("tea");

    send_signal(server.pid(), SIGSTOP);
    send_signal(server.find_child_pid("-server"), SIGKILL);
    server.stop(SIGKILL);
    let (_up, restarted_backend) = start_up(&data_directory);
    assert_eq!(restarted_backend.get_top_counts("/v1/views/top"), json!([["tea", 2]]));
    assert_ne!(restarted_backend.token, backend.token);
}

#[test]
#[cfg(target_os = "linux")]
fn children_exit_when_parent_is_killed() {
    let data_directory = TempDir::new().unwrap();
    let (mut server, _) = start_up(&data_directory);
    let children = list_children(server.pid());
    assert_eq!(children.len(), 2);
    server.stop(SIGKILL);
    wait_until("the child processes to exit", || {
        children.iter().all(|&(id, _)| !is_alive(id)).then_some(())
    });
}

#[test]
fn data_directory_is_locked_while_in_use() {
    let data_directory = TempDir::new().unwrap();
    let (_up, backend) = start_up(&data_directory);
    assert!(
        run_expecting_failure(&mut build_up_command(&data_directory)).contains("`kindling up`")
    );
    backend.record_view("tea");
}

#[test]
fn crashed_function_is_restarted() {
    let app = App::start();
    app.backend_client.record_view("tea");
    let process_id = app.server.find_child_pid("record-view");
    send_signal(process_id, SIGKILL);
    wait_until("the function to exit", || (!is_alive(process_id)).then_some(()));
    app.backend_client.record_view("tea");
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([["tea", 2]]));
}

#[test]
fn function_crash_fails_only_its_request() {
    let app = App::start();
    app.anonymous_client.get("/v1/health").expect_ok();
    let process_id = app.server.find_child_pid("health");
    send_signal(process_id, SIGSTOP);
    std::thread::scope(|scope| {
        // One request is routed to the stopped instance, and the other starts a new instance.
        let requests =
            [(); 2].map(|()| scope.spawn(|| app.anonymous_client.get("/v1/health").status));
        wait_until("one response", || {
            requests.iter().any(|request| request.is_finished()).then_some(())
        });
        send_signal(process_id, SIGKILL);
        let mut statuses = requests.map(|request| request.join().unwrap());
        statuses.sort();
        assert_eq!(statuses, [200, 500]);
    });
    app.anonymous_client.get("/v1/health").expect_ok();
}

#[test]
fn function_is_killed_at_its_timeout() {
    let app = start_with_template("Timeout: 20", "Timeout: 2");
    app.anonymous_client.get("/v1/health").expect_ok();
    let process_id = app.server.find_child_pid("health");
    send_signal(process_id, SIGSTOP);
    assert_eq!(
        app.anonymous_client.get("/v1/health").expect_status(500),
        json!({ "message": "Internal Server Error" })
    );
    let is_timeout_line = |line: &str| line.contains("health") && line.contains(" 2 s");
    assert!(app.server.read_output().lines().any(is_timeout_line), "{}", app.server.read_output());
    wait_until("the function to exit", || (!is_alive(process_id)).then_some(()));
    app.anonymous_client.get("/v1/health").expect_ok();
}

#[test]
fn schedule_invokes_cleanup_repeatedly() {
    let app = start_with_template("rate(1 minute)", "rate(1 second)");
    app.record_events_at(minutes_ago(120), [json!({ "type": "view", "item": "old" })]);
    wait_until("cleanup to expire the view", || {
        (app.count_members("top/view/hour") == 0).then_some(())
    });
    assert_eq!(app.count_members("top/view/day"), 1);
}

#[test]
fn gateway_routes_come_from_template() {
    let app =
        start_with_template("Method: GET, Path: /v1/health", "Method: GET, Path: /v1/elsewhere");
    for (method, path) in [("GET", "/v1/health"), ("GET", "/v1/views"), ("GET", "/v1/views/top/")] {
        assert_eq!(
            app.backend_client.send_request(method, path, "").expect_status(404),
            json!({ "message": "Not Found" })
        );
    }
}

#[test]
fn local_routes_reject_cross_site_requests() {
    let app = App::start();
    let invoke_cleanup = |header, value| {
        app.anonymous_client.with_header(header, value).post("/_local/invoke/cleanup", json!({}))
    };
    invoke_cleanup("origin", &app.server.base_url).expect_ok();
    for (header, value) in [
        ("origin", "https://shop.example"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("host", "shop.example"),
        ("host", "127.0.0.1.shop.example"),
    ] {
        invoke_cleanup(header, value).expect_status(403);
    }
    app.anonymous_client.post("/_local/invoke/missing", json!({})).expect_status(404);
}

#[test]
fn invalid_parameter_fails_startup() {
    for (setting, expected_tokens) in [
        ("PublicRoute=lists", &["PublicRoute", "ViewsPerMinute"][..]),
        ("PublicRoutes=list", &["PublicRoutes", "lists"]),
        ("ViewsPerMinute=0", &["ViewsPerMinute", " 1 "]),
        ("ViewsPerMinute=1.5", &["KINDLING_VIEWS_PER_MINUTE"]),
        ("KeyPrefix={a}", &["KeyPrefix", "match"]),
        ("Store=serverless", &["--store"]),
        ("UseChat=false", &["UseHelpDesk", "UseChat"]),
        ("PublicRoutes", &["PublicRoutes", "--set"]),
    ] {
        let stderr = run_expecting_failure(App::builder().command.args(["--set", setting]));
        assert!(expected_tokens.iter().all(|token| stderr.contains(token)), "{setting}: {stderr}");
    }
}

#[test]
fn missing_store_binary_fails_startup() {
    let data_directory = TempDir::new().unwrap();
    let stderr = run_expecting_failure(build_up_command(&data_directory).env("PATH", ""));
    assert!(stderr.contains("redis-server") && stderr.contains("PATH"), "{stderr}");
}

#[test]
fn idle_instances_are_evicted() {
    let app = App::start();
    let count_instances = || {
        list_children(app.server.pid())
            .iter()
            .filter(|(_, command)| command.ends_with("record-view"))
            .count()
    };
    wait_until("several instances", || {
        run_in_parallel(10, |_| app.backend_client.record_view("tea"));
        (count_instances() > 1).then_some(())
    });
    wait_until("all instances but one to exit", || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        (count_instances() == 1).then_some(())
    });
}
