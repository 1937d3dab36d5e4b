//! Converts an HTTP request to an API Gateway event (payload format 2.0).

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::net::IpAddr;

use axum::http::request::Parts;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::lambda::generate_request_id;

type StringMap<'a> = BTreeMap<Cow<'a, str>, Cow<'a, str>>;

/// Builds the JSON event for a request that matched `route_key`. The values of `path_parameters`
/// are percent-encoded.
pub fn build_http_event<'a>(
    route_key: &str,
    path_parameters: impl IntoIterator<Item = (&'a str, &'a str)>,
    head: &Parts,
    body: &[u8],
    source_ip: IpAddr,
) -> String {
    let decode_parameter = |text| percent_decode_str(text).decode_utf8_lossy();
    let path = percent_decode_str(head.uri.path()).decode_utf8_lossy();
    let query = head.uri.query().unwrap_or_default();
    let path_parameters = join_duplicates(
        path_parameters.into_iter().map(|(name, raw)| (name.into(), decode_parameter(raw))),
    );

    let headers = head
        .headers
        .iter()
        .map(|(name, value)| (Cow::from(name.as_str()), String::from_utf8_lossy(value.as_bytes())));
    let (cookies, mut headers): (Vec<_>, Vec<_>) = headers.partition(|(name, _)| name == "cookie");
    headers.push(("x-forwarded-for".into(), source_ip.to_string().into()));
    headers.push(("x-forwarded-proto".into(), "http".into()));
    let headers = join_duplicates(headers);
    let cookies = cookies.iter().flat_map(|(_, header)| header.split(';')).map(str::trim);
    let get_header = |name| headers.get(name).map_or("", |value| value);

    let text_body = str::from_utf8(body)
        .ok()
        .filter(|text| text.is_empty() || is_text_content_type(get_header("content-type")));
    let now = Timestamp::now();
    let mut event = json!({
        "version": "2.0",
        "routeKey": route_key,
        "rawPath": path,
        "rawQueryString": query,
        "headers": headers,
        "requestContext": {
            "accountId": "000000000000",
            "apiId": "local",
            "domainName": get_header("host"),
            "domainPrefix": "local",
            "http": {
                "method": head.method.as_str(),
                "path": path,
                "protocol": format!("{:?}", head.version),
                "sourceIp": source_ip,
                "userAgent": get_header("user-agent"),
            },
            "requestId": generate_request_id(),
            "routeKey": route_key,
            "stage": "$default",
            "time": now.strftime("%d/%b/%Y:%H:%M:%S +0000").to_string(),
            "timeEpoch": now.as_millisecond(),
        },
        "isBase64Encoded": text_body.is_none(),
    });
    let optional_fields = [
        ("cookies", json!(Vec::from_iter(cookies))),
        ("queryStringParameters", json!(join_duplicates(form_urlencoded::parse(query.as_bytes())))),
        ("pathParameters", json!(path_parameters)),
        ("body", text_body.map_or_else(|| BASE64_STANDARD.encode(body).into(), Value::from)),
    ];
    for (name, value) in optional_fields {
        if ![json!([]), json!({}), json!("")].contains(&value) {
            event[name] = value;
        }
    }
    event.to_string()
}

/// Collects `pairs` into a map, joining the values of a repeated name with commas.
fn join_duplicates<'a>(
    pairs: impl IntoIterator<Item = (Cow<'a, str>, Cow<'a, str>)>,
) -> StringMap<'a> {
    let mut map = StringMap::new();
    for (name, value) in pairs {
        let append_value =
            |existing: &mut Cow<str>| *existing = format!("{existing},{value}").into();
        map.entry(name).and_modify(append_value).or_insert(value);
    }
    map
}

/// Bodies of other content types, including curl's default, are base64-encoded.
fn is_text_content_type(content_type: &str) -> bool {
    ["text/", "application/json", "application/xml", "application/javascript"]
        .iter()
        .any(|prefix| content_type.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use axum::http::Request;

    use super::*;

    fn build_event(request: axum::http::request::Builder, body: &[u8]) -> Value {
        let (head, ()) = request.body(()).unwrap().into_parts();
        let source_ip = [127, 0, 0, 1].into();
        let event =
            build_http_event("POST /v1/{user}", [("user", "a%40b+c")], &head, body, source_ip);
        serde_json::from_str(&event).unwrap()
    }

    #[test]
    fn converts_request_to_payload_format_2() {
        let request = Request::post("/v1/a%40b+c?x=1&x=a%2Cb")
            .header("X-Twice", "1")
            .header("X-Twice", "2")
            .header("Cookie", "a=1; b=2")
            .header("X-Forwarded-For", "203.0.113.9");
        let event = build_event(request, b"");
        assert_eq!(event["rawPath"], "/v1/a@b+c");
        assert_eq!(event["pathParameters"], json!({ "user": "a@b+c" }));
        assert_eq!(event["rawQueryString"], "x=1&x=a%2Cb");
        assert_eq!(event["queryStringParameters"], json!({ "x": "1,a,b" }));
        assert_eq!(event["headers"]["x-twice"], "1,2");
        assert_eq!(event["cookies"], json!(["a=1", "b=2"]));
        assert_eq!(event["requestContext"]["http"]["sourceIp"], "127.0.0.1");
        assert_eq!((event["headers"].get("cookie"), event.get("body")), (None, None));
    }

    #[test]
    fn non_text_body_is_base64_encoded() {
        let encode_body = |content_type| {
            let event = build_event(Request::post("/").header("content-type", content_type), b"{}");
            json!([event["body"], event["isBase64Encoded"]])
        };
        assert_eq!(encode_body("application/json; charset=utf-8"), json!(["{}", false]));
        assert_eq!(encode_body("application/x-www-form-urlencoded"), json!(["e30=", true]));
    }
}
