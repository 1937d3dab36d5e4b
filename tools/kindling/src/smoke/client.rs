//! An API client that uses a random resource name and asserts each response's status.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use shared::Digest;

use crate::api_client::{ApiClient, ApiRequest};

pub struct SmokeClient {
    api_client: ApiClient,
    service_key: String,
    /// A random name for users and resources. It replaces each `*` in a path.
    pub name: String,
    /// The number that the `Codes` check sends an SMS to, if any.
    pub phone: Option<String>,
}

impl SmokeClient {
    pub fn new(base_url: &str, service_key: &str, phone: Option<String>) -> Self {
        let name = format!("smoke-{}", &hex::encode(Digest::generate_random())[..12]);
        Self { api_client: ApiClient::new(base_url), service_key: service_key.into(), name, phone }
    }

    pub fn request_count(&self) -> u64 {
        self.api_client.request_count()
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        self.send_request(&format!("GET {path}"), Value::Null, 200)
    }

    pub fn delete(&self, path: &str) -> Result<Value> {
        self.send_request(&format!("DELETE {path}"), Value::Null, 204)
    }

    /// Authenticates with the service key. `route` is `<method> <path relative to /v1/>`.
    pub fn send_request(&self, route: &str, body: Value, expected_status: u16) -> Result<Value> {
        self.send_with_token(&self.service_key, route, body, expected_status)
    }

    pub fn send_with_token(
        &self,
        bearer_token: &str,
        route: &str,
        body: Value,
        expected_status: u16,
    ) -> Result<Value> {
        let (method, path) =
            route.split_once(' ').with_context(|| format!("route {route} has no method"))?;
        let path = &path.replace('*', &self.name);
        let request = ApiRequest { method, path, bearer_token, user_agent: "kindling smoke", body };
        self.api_client.send_request(request, |status, _| status == expected_status)
    }

    /// Creates a 120 s session for the user `self.name`, and returns its token.
    pub fn create_session(&self) -> Result<String> {
        let body = json!({ "user": self.name, "ttl": 120 });
        get_string_field(&self.send_request("POST sessions", body, 201)?, "token")
    }
}

pub fn get_string_field(response: &Value, field: &str) -> Result<String> {
    let value = response[field].as_str().map(String::from);
    value.with_context(|| format!("the response has no string field `{field}`"))
}

pub fn ensure_equal(description: &str, actual: &Value, expected: impl Into<Value>) -> Result<()> {
    let expected = expected.into();
    ensure!(*actual == expected, "{description} is {actual}, expected {expected}");
    Ok(())
}
