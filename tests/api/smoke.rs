//! `kindling smoke`, and the `Use*` parameters that enable each use case.

use crate::support::*;

/// The result column of a use case that passed, and of one that failed.
const PASSED: &str = "works";
const FAILED: &str = "FAILS";

/// Returns whether `kindling smoke` succeeded, and its stdout followed by its stderr.
fn run_smoke(app: &App, service_key: &str, options: &[&str]) -> (bool, String) {
    let mut command = build_command("kindling");
    let output = command
        .args(["smoke", &app.server.base_url, "--service-key", service_key])
        .args(options)
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn list_use_cases_with_result<'a>(table: &'a str, result: &str) -> Vec<&'a str> {
    let rows = table.lines().filter(|row| row.contains(&format!(" ms  {result}")));
    rows.map(|row| row.split(' ').next().unwrap()).collect()
}

/// Returns the `Use*` parameters without the prefix. `User*` parameters are not use cases.
fn list_use_cases() -> Vec<String> {
    let template =
        kindling::template::Template::parse(kindling::template::BUILT_IN_TEMPLATE).unwrap();
    let names = template.parameters.into_keys();
    names
        .filter_map(|name| Some(name.strip_prefix("Use")?.to_owned()))
        .filter(|name| !name.starts_with('r'))
        .collect()
}

#[test]
fn smoke_covers_all_use_cases_without_residue() {
    let app = App::builder().with_parameter("OtpCountries", "SE").start();
    let (passed, table) = run_smoke(&app, SERVICE_KEY, &["--phone", PHONE]);
    let mut passed_use_cases = list_use_cases_with_result(&table, PASSED);
    passed_use_cases.sort();
    assert!(passed && passed_use_cases == list_use_cases(), "{table}");
    assert_eq!(app.list_sms_messages(PHONE).len(), 1);

    let uninvoked = load_template_functions()
        .into_iter()
        .map(|function| function.name)
        .filter(|name| app.server.read_log(name).is_empty());
    assert_eq!(
        Vec::from_iter(uninvoked.filter(|name| name != "fan-out")),
        ["record-view", "user-data"]
    );
    assert_eq!(
        (
            app.backend_client.count_active_users(""),
            app.count_members(":top/"),
            app.count_members(":recent")
        ),
        (0, 0, 0)
    );
    assert_eq!(app.backend_client.get("/v1/sites").expect_ok()["sites"], json!([]));
}

#[test]
fn use_case_runs_with_only_its_dependencies() {
    assert!(!list_use_cases().is_empty());
    for use_case in list_use_cases() {
        let dependencies = match &*use_case {
            "Accounts" | "Codes" | "Chat" => &["Sessions"][..],
            "HelpDesk" => &["Sessions", "Chat"],
            _ => &[],
        };
        let is_enabled = |name: &str| name == use_case || dependencies.contains(&name);
        let set_parameter = |app: AppBuilder, name: &String| {
            app.with_parameter(&format!("Use{name}"), is_enabled(name))
        };
        let app = list_use_cases().iter().fold(App::builder(), set_parameter).start();
        let (passed, table) = run_smoke(&app, SERVICE_KEY, &[]);
        let passed_use_cases = list_use_cases_with_result(&table, PASSED);
        assert!(
            passed
                && passed_use_cases.len() == 1 + dependencies.len()
                && passed_use_cases.into_iter().all(is_enabled),
            "{table}"
        );
        app.run_cleanup();
    }
}

#[test]
fn disabled_analytics_records_no_cart_events() {
    let app = App::builder().with_parameter("UseAnalytics", false).start();
    app.backend_client.post("/v1/users/ann/cart/items", json!({ "item": "tea" })).expect_ok();
    assert_eq!(app.count_members(":top/"), 0);
}

#[test]
fn smoke_reports_the_failed_request() {
    let app = App::start();
    let (passed, table) = run_smoke(&app, "wrong", &[]);
    assert!(
        !passed && list_use_cases_with_result(&table, FAILED).len() == list_use_cases().len(),
        "{table}"
    );
    let is_reported = |row: &str| row.contains("POST /v1/events") && row.contains(" 401");
    assert!(table.lines().any(is_reported), "{table}");
}
