//! Converts API Gateway's events and responses through `lambda_http`.
//!
//! Its `run` needs `Send` futures and panics on two inputs, so this calls its conversions directly.

use std::convert::Infallible;
use std::future::ready;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderMap;
use lambda_http::aws_lambda_events::apigw::{
    ApiGatewayV2httpRequest, ApiGatewayWebsocketProxyRequest,
};
use lambda_http::request::{LambdaRequest, RequestOrigin};
use lambda_http::{Body, TransformResponse};
use serde::Serialize;

use super::Response;

/// The headers from which `lambda_http` builds a URI.
const URI_HEADERS: [&str; 2] = ["host", "x-forwarded-proto"];

/// The query as it was sent. The parsed form cannot tell `a,b` from two values.
#[derive(Clone)]
pub(super) struct RawQuery(pub String);

/// Marks a request whose body is not the base64 that its event declares.
#[derive(Clone)]
pub(super) struct InvalidBase64;

/// Parses an HTTP API or WebSocket event. Any other JSON becomes a request without a route, since a
/// deserialization error would quote the event in the log.
pub(crate) fn parse_event(json: &str) -> (lambda_http::Request, RequestOrigin) {
    // `lambda_http` panics on an invalid URI or invalid base64. Handlers use no URI, so its parts are
    // cleared, and the body is decoded afterwards.
    let (event, uri_headers, query, body, is_base64);
    if let Ok(mut http) = serde_json::from_str::<ApiGatewayV2httpRequest>(json) {
        let context = &mut http.request_context;
        (http.raw_path, context.stage, context.domain_name) = (None, None, None);
        context.route_key = http.route_key.take().or(context.route_key.take());
        (query, body) = (http.raw_query_string.take(), http.body.take());
        (uri_headers, is_base64) = (take_uri_headers(&mut http.headers), http.is_base64_encoded);
        event = LambdaRequest::ApiGatewayV2(http);
    } else if let Ok(mut socket) = serde_json::from_str::<ApiGatewayWebsocketProxyRequest>(json) {
        let context = &mut socket.request_context;
        (socket.path, context.stage, context.domain_name) = (None, None, None);
        socket.multi_value_query_string_parameters = Default::default();
        let parameters = std::mem::take(&mut socket.query_string_parameters);
        query = Some(
            form_urlencoded::Serializer::new(String::new())
                .extend_pairs(parameters.iter())
                .finish(),
        );
        body = socket.body.take();
        (uri_headers, is_base64) =
            (take_uri_headers(&mut socket.headers), socket.is_base64_encoded);
        event = LambdaRequest::WebSocket(socket);
    } else {
        return (lambda_http::Request::default(), RequestOrigin::ApiGatewayV2);
    }

    let origin = event.request_origin();
    let mut request = lambda_http::Request::from(event);
    request.headers_mut().extend(uri_headers);
    request.extensions_mut().insert(RawQuery(query.unwrap_or_default()));
    match body {
        None => {}
        Some(text) if !is_base64 => *request.body_mut() = Body::Text(text),
        Some(text) => match BASE64_STANDARD.decode(text) {
            Ok(bytes) => *request.body_mut() = Body::Binary(bytes),
            Err(_) => drop(request.extensions_mut().insert(InvalidBase64)),
        },
    }
    (request, origin)
}

fn take_uri_headers(headers: &mut HeaderMap) -> HeaderMap {
    let take_header = |name| Some((http::HeaderName::from_static(name), headers.remove(name)?));
    URI_HEADERS.into_iter().filter_map(take_header).collect()
}

/// Returns `response` in the format of the API that `origin` names.
pub(crate) async fn encode_response(response: Response, origin: RequestOrigin) -> impl Serialize {
    let response =
        response.map(|body| if body.is_empty() { Body::Empty } else { Body::Text(body) });
    let transform =
        TransformResponse::<String, Infallible>::Response(origin, Box::pin(ready(response)));
    let Ok(encoded) = transform.await;
    encoded
}
