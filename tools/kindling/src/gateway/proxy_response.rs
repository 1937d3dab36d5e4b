//! The response format of a Lambda proxy integration.

use std::collections::BTreeMap;

use axum::body::Body;
use axum::response::Response;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProxyResponse {
    pub status_code: u16,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    pub body: String,
    #[serde(default)]
    cookies: Vec<String>,
}

impl ProxyResponse {
    /// Returns `None` if the function's `payload` is malformed.
    pub fn from_payload(payload: &[u8]) -> Option<Self> {
        serde_json::from_slice(payload).ok()
    }

    /// Returns `None` if the status code or a header is invalid.
    pub fn into_http(self) -> Option<Response> {
        let mut response = Response::builder().status(self.status_code);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        for cookie in self.cookies {
            response = response.header("set-cookie", cookie);
        }
        response.body(Body::from(self.body)).ok()
    }
}
