//! An API client that authenticates with the service key.

use anyhow::Result;
use serde_json::Value;

use crate::api_client::{ApiClient, ApiRequest};

pub struct Api {
    client: ApiClient,
    service_key: String,
}

impl Api {
    pub fn new(base_url: &str, service_key: &str) -> Self {
        Self { client: ApiClient::new(base_url), service_key: service_key.into() }
    }

    pub fn request_count(&self) -> u64 {
        self.client.request_count()
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        self.send_request("GET", path, Value::Null)
    }

    pub fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send_request("POST", path, body)
    }

    pub fn send_request(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        self.send_with_user_agent("kindling demo", method, path, body)
    }

    /// `path` is relative to `/v1/`. A cache miss or a 409 is expected, and returns its error body.
    pub fn send_with_user_agent(
        &self,
        user_agent: &str,
        method: &str,
        path: &str,
        body: Value,
    ) -> Result<Value> {
        let request =
            ApiRequest { method, path, bearer_token: &self.service_key, user_agent, body };
        self.client.send_request(request, |status, response| {
            status.is_success() || status == 409 || response["code"] == "cache_miss"
        })
    }
}
