//! The console's static assets, as `kindling up` serves them.

use std::path::{Path, PathBuf};

use crate::support::*;

/// Returns the URL path of each file under `directory`, which is relative to `tools/kindling`.
fn list_url_paths(directory: &Path) -> Vec<String> {
    let entries =
        std::fs::read_dir(get_repository_root().join("tools/kindling").join(directory)).unwrap();
    let paths = entries.map(|entry| directory.join(entry.unwrap().file_name()));
    let expand_path = |path: PathBuf| match path.extension() {
        Some(_) if path.ends_with("console/index.html") => vec!["/".to_owned()],
        Some(_) => vec![format!("/{}", path.display())],
        None => list_url_paths(&path),
    };
    paths.flat_map(expand_path).collect()
}

fn list_asset_paths() -> Vec<String> {
    let mut paths = list_url_paths("console".as_ref());
    paths.extend(
        ["/client/kindling-live.js", "/console/stack.json", "/openapi.json"].map(String::from),
    );
    paths
}

#[test]
fn every_asset_is_served_without_secrets() {
    let app = App::start();
    for path in list_asset_paths() {
        let response = app.anonymous_client.get(&path);
        assert_eq!(response.status, 200, "{path} is not listed in console/pages.rs");
        assert!(!response.text.contains(SERVICE_KEY));
    }
}

#[test]
fn every_asset_has_content_security_policy() {
    let app = App::start();
    for path in list_asset_paths() {
        let response = app.anonymous_client.get(&path);
        let policy = response.get_header("content-security-policy").unwrap();
        assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
    }
}

#[test]
fn cross_site_requests_are_rejected() {
    let app = App::start();
    for path in list_asset_paths() {
        app.anonymous_client
            .with_header("origin", "https://shop.example")
            .get(&path)
            .expect_status(403);
        app.anonymous_client.with_header("host", "shop.example").get(&path).expect_status(403);
    }
}
