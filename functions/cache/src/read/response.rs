//! The result of a read, and its HTTP response.

use serde::Serialize;
use shared::Result;
use shared::error::Code;
use shared::http::{IntoResponse, RawJson, Response, RouteSchemas};
use shared::store::to_json;

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CacheState {
    Hit,
    Stale,
    Miss,
}

pub(super) struct Lookup {
    /// Empty if the origin responded with 404.
    pub json: String,
    pub state: CacheState,
    pub lease: Option<String>,
}

impl Lookup {
    pub fn new(json: String, state: CacheState) -> Self {
        Self { json, state, lease: None }
    }

    /// Embeds the value without parsing it.
    pub fn try_into_response(self) -> Result<GetCacheEntryResponse> {
        if self.json.is_empty() {
            return Err(Code::NotFound.with_detail("The cache's origin returned 404 for this key."));
        }
        let (json, state) = (self.json, to_json(&self.state));
        let lease = self.lease.map_or(String::new(), |lease| format!(r#","lease":"{lease}""#));
        Ok(GetCacheEntryResponse(format!(r#"{{"value":{json},"state":{state}{lease}}}"#)))
    }
}

/// The serialized JSON body.
pub struct GetCacheEntryResponse(String);

shared::schema!(GetCacheEntryResponse = {
    "type": "object",
    "required": ["value", "state"],
    "properties": {
        "value": {},
        "state": { "type": "string", "enum": [CacheState::Hit, CacheState::Miss, CacheState::Stale] },
        "lease": { "type": "string", "description": "The lease with which to refresh a stale value." }
    }
});

impl IntoResponse for GetCacheEntryResponse {
    fn into_response(self) -> Response {
        RawJson(self.0).into_response()
    }

    fn add_schemas(route: &mut RouteSchemas) {
        route.add_json_response::<Self>(200);
    }
}
