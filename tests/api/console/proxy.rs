//! `kindling console`, as a proxy for `kindling up` or for a mock upstream.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc;

use testbed::HttpServer;

use super::driver::Console;
use crate::support::*;

/// A running `kindling console`.
struct Proxy {
    console_link: String,
    anonymous_client: Client,
    /// Authenticates with the token in `console_link`.
    token_client: Client,
    process: Child,
}

impl Proxy {
    fn start(upstream_url: &str) -> Self {
        let mut command = build_command("kindling");
        command
            .args(["console", upstream_url, "--port", "0"])
            .env("KINDLING_SERVICE_KEY", SERVICE_KEY);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines =
            BufReader::new(process.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let console_link =
            lines.find_map(|line| Some(line.strip_prefix("  Console  ")?.to_owned())).unwrap();
        let (url, token) = console_link.split_once("/#key=").unwrap();
        let (anonymous_client, token_client) =
            (Client::new(url), Client::new(url).with_bearer_token(token));
        Self { console_link, anonymous_client, token_client, process }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Echoes request bodies, except that `/v1/redirect` redirects and `/v1/no-response` sends nothing.
struct MockUpstream {
    url: String,
    /// The URI, `Authorization` header and `Cookie` header of each request.
    requests: mpsc::Receiver<Value>,
    _server: HttpServer,
}

impl MockUpstream {
    fn start() -> Self {
        let (sender, requests) = mpsc::channel();
        let server = HttpServer::start(move |request| {
            let get_header =
                |name| request.headers().get(name).map(|value| value.to_str().unwrap());
            let uri = request.uri().to_string();
            sender.send(json!([uri, get_header("authorization"), get_header("cookie")])).unwrap();
            match request.uri().path() {
                "/v1/no-response" => (0, String::new()),
                "/v1/redirect" => (307, "/v1/redirect-target".into()),
                _ => (200, json!(request.body()).to_string()),
            }
        });
        Self { url: format!("http://127.0.0.1:{}", server.port), requests, _server: server }
    }
}

#[test]
fn replaces_only_its_own_token() {
    let upstream = MockUpstream::start();
    let (proxy, other_proxy) = (Proxy::start(&upstream.url), Proxy::start(&upstream.url));
    let other_token = &other_proxy.token_client.token;
    assert!(!proxy.console_link.contains(SERVICE_KEY));

    for (client, expected_token) in [
        (proxy.token_client.with_header("cookie", "other=app"), Some(SERVICE_KEY)),
        (proxy.anonymous_client.with_bearer_token("kst_session"), Some("kst_session")),
        (proxy.anonymous_client.with_bearer_token(other_token), Some(other_token)),
        (proxy.anonymous_client.clone(), None),
    ] {
        assert_eq!(client.post("/v1/a?b=c%20d", json!([1])).expect_ok(), "[1]");
        let authorization = expected_token.map(|token| format!("Bearer {token}"));
        assert_eq!(upstream.requests.try_recv(), Ok(json!(["/v1/a?b=c%20d", authorization, null])));
    }
}

#[test]
fn does_not_follow_redirects() {
    let upstream = MockUpstream::start();
    let proxy = Proxy::start(&upstream.url);
    proxy.token_client.get("/v1/redirect").expect_status(502);
    assert_eq!(upstream.requests.try_iter().count(), 1);
}

#[test]
fn rejects_cross_site_requests() {
    let upstream = MockUpstream::start();
    let proxy = Proxy::start(&upstream.url);
    proxy
        .token_client
        .with_header("origin", "https://shop.example")
        .get("/v1/a")
        .expect_status(403);
    proxy.token_client.with_header("host", "shop.example").get("/v1/a").expect_status(403);
    assert_eq!(upstream.requests.try_iter().count(), 0);
}

#[test]
fn forwards_only_api_paths() {
    let upstream = MockUpstream::start();
    let proxy = Proxy::start(&upstream.url);
    proxy.token_client.get("/v1/%2e%2e/other").expect_status(400);
    proxy.token_client.get("/_local/sms").expect_status(404);
    let stack_info = proxy.anonymous_client.get("/console/stack.json").expect_ok();
    assert_eq!(stack_info, json!({ "remote": upstream.url }));
    assert_eq!(upstream.requests.try_iter().count(), 0);
}

#[test]
fn missing_upstream_response_returns_502() {
    let upstream = MockUpstream::start();
    let proxy = Proxy::start(&upstream.url);
    proxy.token_client.get("/v1/no-response").expect_status(502);
}

#[test]
fn try_screens_write_only_after_confirmation() {
    let app = App::start();
    let proxy = Proxy::start(&app.server.base_url);
    let mut console = Console::from_url(&proxy.console_link);
    console.wait_for_card_text("Users", "Signed in, last hour0");
    console.open_screen("/try/chat");
    assert!(console.get_text(".warning").contains(&app.server.base_url));
    assert_eq!(console.page.evaluate_script("queryAll('main .card').length"), 0);

    console.click_button("Write to this stack");
    console.submit_form("demo-buyer", "text", "Through the proxy");
    console.wait_for_card_text("demo-seller", "Through the proxy");
    // The confirmation applies to every Try screen. The remote shop signs in without an SMS.
    console.open_screen("/try/shop");
    console.click_button("Sign in as demo-shopper-1");
    console.click_button("Add Teapot");
    console.wait_for_card_text("Cart", "Total $34.00");
    console.assert_no_page_errors();
}
