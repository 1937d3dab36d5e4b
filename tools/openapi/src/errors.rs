//! Error responses and their schemas.

use std::collections::BTreeMap;

use serde_json::json;
use shared::error::Code;

use crate::model::{Content, Header, RefOr, Response, Schema};
use crate::schemas::build_reference;

/// The statuses that API Gateway also returns by itself.
const GATEWAY_STATUSES: [u16; 5] = [404, 413, 429, 500, 503];
const RETRY_AFTER_STATUSES: [u16; 2] = [429, 503];

/// Returns a route's error responses by status, given the status and code of each of its errors.
pub fn list_route_responses(errors: &[(u16, String)]) -> BTreeMap<String, RefOr<Response>> {
    let mut codes_by_status = BTreeMap::<u16, Vec<&str>>::new();
    for (status, code) in errors {
        codes_by_status.entry(*status).or_default().push(code);
    }
    let responses = codes_by_status.into_iter().map(|(status, codes)| {
        let response = match codes[..] {
            [code] if Code::COMMON.iter().any(|common| common.to_status_and_name().1 == code) => {
                RefOr::Ref { pointer: format!("#/components/responses/{code}") }
            }
            _ => RefOr::Inline(build_response(status, &codes)),
        };
        (status.to_string(), response)
    });
    let description = "An error from API Gateway".into();
    let fallback =
        Response { description, content: build_gateway_content(), ..Response::default() };
    responses.chain([("default".into(), RefOr::Inline(fallback))]).collect()
}

pub fn list_common_responses() -> BTreeMap<&'static str, Response> {
    let errors = Code::COMMON.iter().map(|code| code.to_status_and_name());
    errors.map(|(status, code)| (code, build_response(status, &[code]))).collect()
}

fn build_response(status: u16, codes: &[&str]) -> Response {
    let mut response =
        Response { description: format!("`{}`", codes.join("`, `")), ..Response::default() };
    response.content.insert("application/problem+json".into(), build_reference("Problem").into());
    if GATEWAY_STATUSES.contains(&status) {
        response.content.extend(build_gateway_content());
    }
    if RETRY_AFTER_STATUSES.contains(&status) {
        let schema = json!({ "type": "integer", "minimum": 1 });
        response.headers.insert("Retry-After", Header { description: "Seconds to wait.", schema });
    }
    response
}

fn build_gateway_content() -> Content {
    [("application/json".into(), build_reference("GatewayMessage").into())].into()
}

pub fn list_schemas() -> [(String, Schema); 2] {
    let codes = Vec::from_iter(Code::ALL.iter().map(|(_, code)| code));
    let problem = json!({
        "type": "object",
        "description": "An RFC 9457 problem.",
        "required": ["status", "title", "code", "detail"],
        "properties": {
            "status": { "type": "integer" },
            "title": { "type": "string" },
            "code": { "type": "string", "description": "The stable name of the error.", "examples": codes },
            "detail": { "type": "string", "description": "A message for people, which may change." },
            "field": { "type": "string", "description": "The invalid field or parameter." },
            "attempts_left": { "type": "integer", "description": "With `invalid_code`." },
            "distance_m": { "type": ["number", "null"], "description": "With `out_of_range`." },
            "lease": { "type": "string", "description": "With `cache_miss`, for one caller at a time." },
            "user": { "type": "string", "description": "With `login_is_not_user`." },
        },
    });
    let gateway_message = json!({
        "type": "object",
        "description": "An error that API Gateway returns by itself.",
        "required": ["message"],
        "properties": { "message": { "type": "string" } },
    });
    [("Problem".into(), problem), ("GatewayMessage".into(), gateway_message)]
}
