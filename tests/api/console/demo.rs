//! `kindling demo`.

use super::driver::Console;
use crate::support::*;

/// Runs one round of `kindling demo`. Returns whether it succeeded, and its stdout and stderr.
fn run_demo(url: &str, service_key: &str) -> (bool, String) {
    let mut command = build_command("kindling");
    command.args(["demo", url, "--service-key", service_key, "--seconds", "0"]);
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn first_round_populates_every_screen() {
    let app = App::start();
    let mut console = Console::from_app(&app);
    let screens = ["/queue", "/desk", "/leaderboard", "/places", "/sessions", "/"];
    for screen in screens {
        console.open_screen(screen);
        assert_eq!(console.get_text(".empty-state code"), "kindling demo");
    }

    let (succeeded, output) = run_demo(&app.server.base_url, SERVICE_KEY);
    assert!(succeeded, "{output}");
    for screen in screens {
        console.open_screen(screen);
        console.page.wait_until("queryAll('.loading, .empty-state, .error').length === 0");
    }
    assert_eq!(console.page.evaluate_script("queryAll('.bar-chart').length"), 6);
    console.assert_no_page_errors();
}

#[test]
fn skips_disabled_use_cases() {
    let app = App::builder().with_parameter("UseQueues", false).start();
    let (succeeded, output) = run_demo(&app.server.base_url, SERVICE_KEY);
    assert!(succeeded && output.contains("Skipping queue"), "{output}");
    assert!(app.backend_client.count_active_users("") > 0);
}

#[test]
fn fails_with_invalid_key() {
    let app = App::start();
    let (succeeded, output) = run_demo(&app.server.base_url, "wrong");
    assert!(!succeeded && output.contains("401"), "{output}");
}

#[test]
fn rejects_unsupported_url_scheme() {
    let app = App::start();
    let (succeeded, output) = run_demo(&app.server.base_url.replace("http", "ftp"), SERVICE_KEY);
    assert!(!succeeded && output.contains("must start with https://"), "{output}");
}
