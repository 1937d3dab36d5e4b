//! Serves the console's static assets, which are embedded in the binary and contain no secrets.

use axum::Router;
use axum::http::{HeaderName, HeaderValue, header};
use axum::middleware::{map_request, map_response};
use axum::response::Response;
use axum::routing::get;
use serde_json::json;

use crate::loopback::require_local_origin;

/// Expands to `(URL path, contents)` pairs. Each `$path` is relative to the crate root.
macro_rules! embed_assets {
    ($($path:literal,)*) => { &[$((concat!("/", $path), include_str!(concat!("../../", $path)))),*] };
}

/// URL paths mirror file paths, so relative imports resolve both in a browser and on disk.
const CONSOLE_ASSETS: &[(&str, &str)] = embed_assets![
    "console/components/bar-chart.js",
    "console/components/blocks.js",
    "console/components/controls.js",
    "console/components/conversation.js",
    "console/components/guards.js",
    "console/components/plot.js",
    "console/components/polling.js",
    "console/components/query-controls.js",
    "console/components/request-log.js",
    "console/components/states.js",
    "console/icon.svg",
    "console/lib/api.js",
    "console/lib/credential.js",
    "console/lib/curl.js",
    "console/lib/dom.js",
    "console/lib/format.js",
    "console/lib/geo.js",
    "console/lib/stack.js",
    "console/main.js",
    "console/operate/desk.js",
    "console/operate/leaderboard.js",
    "console/operate/overview.js",
    "console/operate/places.js",
    "console/operate/queue.js",
    "console/operate/sessions.js",
    "console/reference/markdown.js",
    "console/reference/operation.js",
    "console/reference/page.js",
    "console/reference/schema.js",
    "console/sample.json",
    "console/screens.js",
    "console/styles/base.css",
    "console/styles/charts.css",
    "console/styles/components.css",
    "console/styles/layout.css",
    "console/styles/screens.css",
    "console/try/chat.js",
    "console/try/check-in.js",
    "console/try/help-desk.js",
    "console/try/ride.js",
    "console/try/shop/cart.js",
    "console/try/shop/catalog.js",
    "console/try/shop/page.js",
    "console/try/shop/share-codes.js",
    "console/try/shop/sign-in.js",
];

/// Assets whose URL path is not their path in this crate.
const ROOT_ASSETS: &[(&str, &str)] = &[
    ("/", include_str!("../../console/index.html")),
    ("/client/kindling-live.js", include_str!("../../../../client/kindling-live.js")),
    ("/openapi.json", include_str!("../../../../docs/openapi.json")),
];

/// `remote_url` is the URL of the proxied stack, or `None` if this process serves the API.
pub fn build_router<S: Clone + Send + Sync + 'static>(remote_url: Option<&str>) -> Router<S> {
    let stack_json = json!({ "remote": remote_url }).to_string();
    let mut router =
        Router::new().route("/console/stack.json", get((get_content_type(".json"), stack_json)));
    for &(path, contents) in CONSOLE_ASSETS.iter().chain(ROOT_ASSETS) {
        router = router.route(path, get((get_content_type(path), contents)));
    }
    // WebSockets are not proxied, and the stack's WebSocket API has a separate origin.
    let socket_sources = match remote_url {
        Some(url) if url.starts_with("https:") => "wss://*.amazonaws.com wss://*.amazonaws.com.cn",
        _ => "ws://127.0.0.1:*",
    };
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self' {socket_sources}; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    );
    let policy = HeaderValue::try_from(policy).expect("the policy is ASCII");
    router
        .route_layer(map_response(move |response| add_security_headers(response, policy.clone())))
        .route_layer(map_request(require_local_origin))
}

fn get_content_type(path: &str) -> [(HeaderName, &'static str); 1] {
    let media_type = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("json") => "application/json",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    [(header::CONTENT_TYPE, media_type)]
}

/// Sets `policy` as the Content-Security-Policy, and adds isolation and `no-store` headers.
pub async fn add_security_headers(mut response: Response, policy: HeaderValue) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, policy);
    for (name, value) in [
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cache-control", "no-store"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}
