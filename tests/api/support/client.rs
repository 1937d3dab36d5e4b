//! An HTTP client, and assertions on its responses.

use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use super::{Value, json};

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    base_url: String,
    headers: Vec<(String, String)>,
    pub token: String,
}

#[derive(Debug)]
pub struct TestResponse {
    pub status: u16,
    pub text: String,
    headers: HeaderMap,
}

impl Client {
    pub fn new(base_url: &str) -> Self {
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self { agent, base_url: base_url.into(), headers: Vec::new(), token: String::new() }
    }

    pub fn with_header(&self, header: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(name, _)| name != header);
        client.headers.push((header.into(), value.into()));
        client
    }

    pub fn with_bearer_token(&self, token: &str) -> Self {
        Self {
            token: token.into(),
            ..self.with_header("authorization", &format!("Bearer {token}"))
        }
    }

    pub fn send_request(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> TestResponse {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.base_url));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let response = match body.as_ref() {
            [] if method != "POST" => self.agent.run(request.body(()).unwrap()),
            body => self.agent.run(request.body(body).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        TestResponse {
            status: head.status.as_u16(),
            text: body.read_to_string().unwrap(),
            headers: head.headers,
        }
    }

    pub fn get(&self, path: &str) -> TestResponse {
        self.send_request("GET", path, "")
    }

    pub fn delete(&self, path: &str) -> TestResponse {
        self.send_request("DELETE", path, "")
    }

    pub fn post(&self, path: &str, body: Value) -> TestResponse {
        self.send_json("POST", path, body)
    }

    pub fn put(&self, path: &str, body: Value) -> TestResponse {
        self.send_json("PUT", path, body)
    }

    pub fn patch(&self, path: &str, body: Value) -> TestResponse {
        self.send_json("PATCH", path, body)
    }

    fn send_json(&self, method: &str, path: &str, body: Value) -> TestResponse {
        self.with_header("content-type", "application/json").send_request(
            method,
            path,
            body.to_string(),
        )
    }

    #[track_caller]
    pub fn record_view(&self, item: &str) {
        self.post("/v1/views", json!({ "item": item })).expect_status(204);
    }

    #[track_caller]
    pub fn record_user_view(&self, user: &str, item: &str) {
        self.post("/v1/views", json!({ "item": item, "user": user })).expect_status(204);
    }

    #[track_caller]
    pub fn record_events(&self, events: impl Into<Value>) -> Value {
        self.post("/v1/events", json!({ "events": events.into() })).expect_ok()
    }

    /// Asserts that the top list at `path` is exact, and returns it as `[[item, count], …]`.
    #[track_caller]
    pub fn get_top_counts(&self, path: &str) -> Value {
        let top = self.get(path).expect_ok();
        assert_eq!(top["exact"], true, "{path}");
        top["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| json!([entry["item"], entry["count"]]))
            .collect()
    }

    /// Returns the items of the recent list at `path`.
    #[track_caller]
    pub fn get_recent_items(&self, path: &str) -> Value {
        self.get(path).expect_ok()["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["item"].clone())
            .collect()
    }

    #[track_caller]
    pub fn count_active_users(&self, query: &str) -> u64 {
        self.get(&format!("/v1/active-users?{query}")).expect_ok()["count"].as_u64().unwrap()
    }
}

impl TestResponse {
    /// Asserts the status, and returns the JSON body (`null` if it is empty).
    #[track_caller]
    pub fn expect_status(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        if self.text.is_empty() { Value::Null } else { serde_json::from_str(&self.text).unwrap() }
    }

    #[track_caller]
    pub fn expect_ok(&self) -> Value {
        self.expect_status(200)
    }

    /// Asserts a problem response with `status` and `code`, and returns its `detail`.
    #[track_caller]
    pub fn expect_problem(&self, status: u16, code: &str) -> String {
        let problem = self.expect_status(status);
        assert_eq!(self.get_header("content-type"), Some("application/problem+json"));
        assert_eq!((&problem["code"], &problem["status"]), (&json!(code), &json!(status)));
        problem["detail"].as_str().unwrap().into()
    }

    /// Asserts a 400 `invalid` problem for `field`, and returns its `detail`.
    #[track_caller]
    pub fn expect_invalid_field(&self, field: &str) -> String {
        assert_eq!(self.expect_status(400)["field"], field, "{}", self.text);
        self.expect_problem(400, "invalid")
    }

    /// Asserts a 429 `rate_limited` problem, and returns `Retry-After` in seconds.
    #[track_caller]
    pub fn expect_rate_limited(&self) -> u64 {
        self.expect_problem(429, "rate_limited");
        self.get_header("retry-after").unwrap().parse().unwrap()
    }

    pub fn list_headers(&self, name: &str) -> Vec<&str> {
        self.headers.get_all(name).iter().map(|value| value.to_str().unwrap()).collect()
    }

    pub fn get_header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}
