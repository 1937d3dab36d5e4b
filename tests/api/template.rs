//! Consistency of `template.yaml` with the binaries, the settings and the documentation.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use kindling::template::{BUILT_IN_TEMPLATE, Template};
use sha2::{Digest, Sha256};
use shared::config::Settings;

use crate::support::*;

fn list_files(directory: std::path::PathBuf) -> impl Iterator<Item = std::path::PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn template_routes_match_binaries() {
    assert!(!load_template_functions().is_empty());
    for mut function in load_template_functions() {
        let mut served =
            Vec::from_iter(list_served_routes(&function).into_iter().map(|(route, _)| route));
        served.sort();
        function.routes.extend(function.socket_routes.into_iter().map(|route| route.key));
        function.routes.sort();
        assert_eq!(served, function.routes, "{}", function.name);
    }
}

#[test]
fn template_lists_every_function() {
    let sources = list_files(get_repository_root().join("functions"))
        .flat_map(|crate_directory| list_files(crate_directory.join("src/bin")));
    let mut binaries =
        Vec::from_iter(sources.map(|file| file.file_stem().unwrap().display().to_string()));
    let mut listed =
        Vec::from_iter(load_template_functions().into_iter().map(|function| function.name));
    binaries.sort();
    listed.sort();
    assert_eq!(binaries, listed);
}

#[test]
fn template_defaults_match_settings() {
    let unused_variables = RefCell::new(BTreeMap::from_iter(
        load_template_functions().into_iter().flat_map(|function| function.environment),
    ));
    let settings = Settings::read(|name, default| {
        let value = unused_variables.borrow_mut().remove(name).expect(name);
        match name.rsplit('_').next().unwrap() {
            "URL" => "redis://127.0.0.1".into(),
            "SHA256" | "SECRET" | "FUNCTION" => "0".repeat(64),
            _ => {
                assert_eq!(value, default, "{name}");
                value
            }
        }
    });
    assert_eq!(settings.err(), None);
    assert_eq!(unused_variables.into_inner().pop_first(), None);
}

/// Returns all pages of `docs/` as one line.
fn read_docs() -> String {
    let pages = list_files(get_repository_root().join("docs"))
        .filter_map(|page| fs::read_to_string(page).ok());
    String::from_iter(pages).replace('\n', " ")
}

#[test]
fn docs_list_every_route_with_its_callers() {
    let docs = read_docs();
    for (route, callers) in load_template_functions().iter().flat_map(list_served_routes) {
        let row = format!("| `{route}` | {callers} |");
        assert!(docs.contains(&row), "no page has {row}");
    }
}

#[test]
fn docs_list_every_error_code() {
    let docs = read_docs();
    for (status, code) in shared::error::Code::ALL {
        assert!(docs.contains(&format!("{status} `{code}`")), "no page has {status} `{code}`");
    }
}

#[test]
fn docs_list_every_template_parameter() {
    let docs = read_docs();
    for (name, parameter) in Template::parse(BUILT_IN_TEMPLATE).unwrap().parameters {
        let default = parameter.default_value().filter(|default| !default.is_empty());
        let row = format!("| `{name}` | {} |", default.as_deref().unwrap_or("–"));
        assert!(docs.contains(&row), "no page has {row}");
    }
}

#[test]
fn invalid_setting_fails_function_startup() {
    let mut command = build_command("health");
    command
        .env("AWS_LAMBDA_RUNTIME_API", "127.0.0.1:9")
        .env("KINDLING_STORE_URL", "http://:secret@x");
    let output = command.output().unwrap();
    let log = String::from_utf8(output.stdout).unwrap();
    assert!(!output.status.success());
    assert!(log.contains("KINDLING_STORE_URL") && !log.contains("secret"), "{log}");
}

#[test]
fn every_function_accepts_its_sample_event() {
    let app = App::builder()
        .with_parameter("ServiceKeySha256", hex::encode(Sha256::digest("try-me")))
        .start();
    let mut error_statuses = Vec::new();
    for file in BTreeSet::from_iter(list_files(get_repository_root().join("events"))) {
        let name = file.file_stem().unwrap().display().to_string();
        let response = app
            .anonymous_client
            .send_request("POST", &format!("/_local/invoke/{name}"), fs::read(file).unwrap())
            .expect_ok();
        error_statuses.extend(
            response["statusCode"]
                .as_u64()
                .filter(|&status| status >= 300)
                .map(|status| (name, status)),
        );
    }
    assert_eq!(
        list_files(get_repository_root().join("events")).count(),
        load_template_functions().len()
    );
    // These events need existing state, or a secret that a sample file cannot contain.
    let expected = json!([
        ["attendance", 404],
        ["cache-read", 404],
        ["check-in", 404],
        ["login", 401],
        ["read-messages", 404],
        ["redeem-coupon", 404],
        ["send-otp", 403],
        ["socket-ticket", 401],
        ["verify-otp", 410],
    ]);
    assert_eq!(json!(error_statuses), expected);
}
