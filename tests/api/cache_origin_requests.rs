//! The content codings that a cache accepts from its origin, and the headers that it sends there.

use std::io::Read;

use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use testbed::HttpServer;

use crate::support::*;

fn read_bytes(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn encode_gzip(content: &str) -> Vec<u8> {
    read_bytes(GzEncoder::new(content.as_bytes(), Compression::fast()))
}

fn build_url(origin: &HttpServer, path: &str) -> String {
    format!("http://127.0.0.1:{}{path}", origin.port)
}

/// Reads an entry of a new cache whose origin sends `body` with the content coding `encoding`.
fn read_encoded_entry(app: &App, encoding: &'static str, body: Vec<u8>) -> TestResponse {
    let origin = HttpServer::with_encoded_body(encoding, body);
    let cache_path = format!("/v1/caches/{}", fastrand::u64(..));
    app.backend_client.put(&cache_path, json!({ "origin": build_url(&origin, "/") })).expect_ok();
    app.backend_client.get(&format!("{cache_path}/entry?key=k"))
}

#[test]
fn content_coding_is_case_insensitive() {
    let (app, json) = (App::start(), "[1,2]");
    for (encoding, body) in [
        ("GZIP", encode_gzip(json)),
        ("Deflate", read_bytes(ZlibEncoder::new(json.as_bytes(), Compression::fast()))),
        ("Identity", json.into()),
    ] {
        let entry = read_encoded_entry(&app, encoding, body).expect_ok();
        assert_eq!(entry["value"], json!([1, 2]), "{encoding}");
    }
}

#[test]
fn x_gzip_is_decoded_as_gzip() {
    let entry = read_encoded_entry(&App::start(), "x-gzip", encode_gzip("[1,2]")).expect_ok();
    assert_eq!(entry["value"], json!([1, 2]));
}

#[test]
fn gzip_members_are_concatenated() {
    let body = ["[1,", "2]"].map(encode_gzip).concat();
    assert_eq!(read_encoded_entry(&App::start(), "gzip", body).expect_ok()["value"], json!([1, 2]));
}

#[test]
fn size_limit_covers_all_gzip_members() {
    let padding = " ".repeat(200 << 10);
    let body = ["1", &padding, &padding].map(encode_gzip).concat();
    read_encoded_entry(&App::start(), "gzip", body).expect_problem(502, "origin_failed");
}

#[test]
fn truncated_gzip_member_is_rejected() {
    let mut body = ["1", "2"].map(encode_gzip).concat();
    body.pop();
    read_encoded_entry(&App::start(), "gzip", body).expect_problem(502, "origin_failed");
}

/// Starts an origin whose value is whether the request has an `x-secret` header.
fn start_header_origin() -> HttpServer {
    HttpServer::start(|request| (200, request.headers().contains_key("x-secret").to_string()))
}

/// Returns whether `new_url` receives the `origin_headers` that were configured with `old_url`.
fn is_header_sent_after_patch(old_url: &str, new_url: &str) -> bool {
    let app = App::start();
    let config = json!({ "origin": old_url, "origin_headers": { "x-secret": "1" } });
    app.backend_client.put("/v1/caches/c", config).expect_ok();
    assert_eq!(app.backend_client.get("/v1/caches/c/entry?key=before").expect_ok()["value"], true);
    let patched_config =
        app.backend_client.patch("/v1/caches/c", json!({ "origin": new_url })).expect_ok();
    assert_eq!(patched_config["origin"], new_url);
    app.backend_client.get("/v1/caches/c/entry?key=after").expect_ok()["value"].as_bool().unwrap()
}

#[test]
fn patch_to_another_host_drops_origin_headers() {
    let (old_origin, new_origin) = (start_header_origin(), start_header_origin());
    assert!(!is_header_sent_after_patch(
        &build_url(&old_origin, "/a"),
        &build_url(&new_origin, "/a")
    ));
}

#[test]
fn patch_to_same_host_keeps_origin_headers() {
    let origin = start_header_origin();
    assert!(is_header_sent_after_patch(&build_url(&origin, "/a"), &build_url(&origin, "/b")));
}
