//! Benchmark requests, and a generator of skewed traffic.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use axum::body::Bytes;
use serde_json::{Value, json};
use testbed::route_examples::{ExampleRun, ExampleStep};

pub const SERVICE_KEY: &str = "the-service-key-of-the-benchmark";

#[derive(Clone)]
pub struct Request {
    /// The route key in the template.
    pub route: String,
    /// The values of the route's path parameters, in order.
    path_values: Vec<String>,
    query: String,
    body: String,
    pub credential: String,
    idempotency_key: Option<String>,
}

impl Request {
    pub fn new(route: &str) -> Self {
        let (query, body) = Default::default();
        Self {
            route: route.into(),
            path_values: Vec::new(),
            query,
            body,
            credential: SERVICE_KEY.into(),
            idempotency_key: None,
        }
    }

    pub fn with_body(route: &str, body: Value) -> Self {
        Self { body: body.to_string(), ..Self::new(route) }
    }

    pub fn from_step(step: &ExampleStep, run: &ExampleRun) -> Self {
        let rendered = run.render_request(step);
        let (path, query) = rendered.target.split_once('?').unwrap_or((&rendered.target, ""));
        let route = step.route.clone().unwrap_or_else(|| format!("{} {path}", step.method));
        let path_values =
            route.split('/').zip(path.split('/')).filter(|(segment, _)| segment.starts_with('{'));
        let path_values = path_values.map(|(_, value)| value.into()).collect();
        Self {
            route,
            path_values,
            query: query.into(),
            body: rendered.body,
            credential: rendered.token.unwrap_or(SERVICE_KEY.into()),
            idempotency_key: None,
        }
    }

    /// Whether `kindling up` handles the request without invoking a function.
    pub fn is_local(&self) -> bool {
        self.route.contains(" /_local/")
    }

    /// Sets the next path parameter.
    pub fn with_path_parameter(mut self, value: impl ToString) -> Self {
        self.path_values.push(value.to_string());
        self
    }

    pub fn with_query(self, query: impl Into<String>) -> Self {
        Self { query: query.into(), ..self }
    }

    pub fn with_bearer_token(self, credential: impl Into<String>) -> Self {
        Self { credential: credential.into(), ..self }
    }

    pub fn with_idempotency_key(self, key: impl ToString) -> Self {
        Self { idempotency_key: Some(key.to_string()), ..self }
    }

    fn list_path_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = self.route.split(['{', '}']).skip(1).step_by(2);
        names.zip(self.path_values.iter().map(String::as_str))
    }

    pub fn to_http(&self, address: &str) -> axum::http::Request<&str> {
        let (method, path) = self.route.split_once(' ').expect("a method and a path");
        let substitute = |path: String, (name, value)| path.replace(&format!("{{{name}}}"), value);
        let path = self.list_path_parameters().fold(path.to_owned(), substitute);
        let keys = self.idempotency_key.iter();
        keys.fold(axum::http::Request::builder(), |request, key| {
            request.header("idempotency-key", key)
        })
        .method(method)
        .uri(format!("{address}{path}?{}", self.query))
        .header("accept", "*/*")
        .header("authorization", format!("Bearer {}", self.credential))
        .header("content-length", self.body.len())
        .header("content-type", "application/json")
        .header("host", "127.0.0.1")
        .header("user-agent", "kindling-bench")
        .body(&*self.body)
        .expect("a valid request")
    }

    pub fn to_event(&self) -> Bytes {
        let (head, body) = self.to_http("").into_parts();
        let parameters = self.list_path_parameters();
        kindling::build_http_event(
            &self.route,
            parameters,
            &head,
            body.as_bytes(),
            [127, 0, 0, 1].into(),
        )
        .into()
    }
}

/// Zipf-distributed, over 100,000 items and 10,000 users.
pub struct TrafficGenerator(fastrand::Rng);

impl TrafficGenerator {
    pub fn new() -> Self {
        Self(fastrand::Rng::with_seed(1))
    }

    pub fn next_item_and_user(&mut self) -> (String, String) {
        let mut sample_rank = |max_rank: f64| max_rank.powf(self.0.f64()) as u32;
        (format!("product-{}", sample_rank(100_000.0)), format!("user-{}", sample_rank(10_000.0)))
    }

    pub fn next_view(&mut self) -> Request {
        let (item, user) = self.next_item_and_user();
        Request::with_body("POST /v1/views", json!({ "item": item, "user": user }))
    }

    pub fn next_batch(&mut self, event_count: usize, with_ids: bool) -> Request {
        build_event_batch((0..event_count).map(|_| {
            let (item, user) = self.next_item_and_user();
            let id = with_ids.then(|| fastrand::u64(..));
            json!({ "type": "view", "item": item, "user": user, "id": id })
        }))
    }
}

pub fn build_event_batch(events: impl Iterator<Item = Value>) -> Request {
    Request::with_body("POST /v1/events", json!({ "events": Value::from_iter(events) }))
}

/// Returns a valid phone number that this run has not used. `kindling up` captures its SMS.
pub fn allocate_phone_number() -> String {
    static NEXT_NUMBER: AtomicU32 = AtomicU32::new(0);
    format!("+46701{:06}", NEXT_NUMBER.fetch_add(1, Relaxed))
}
