//! One GET request to an origin. Redirects are not followed.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::LazyLock;
use std::time::Duration;

use flate2::bufread::MultiGzDecoder;
use http::header::{
    ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, HeaderMap, HeaderName, HeaderValue, USER_AGENT,
};
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, Empty, Limited};
use shared::types::Item;
use shared::{Error, Result, http_client};
use tower::ServiceExt;
use tower_http::decompression::Decompression;

use crate::CacheValue;

const MAX_HEADERS: usize = 16;
/// The size limit of a value after decompression, plus 1 KiB for surrounding whitespace.
const MAX_BODY_BYTES: usize = 257 << 10;
/// A gzip stream that is flushed often can be larger than its content.
const MAX_GZIP_BYTES: usize = 4 * MAX_BODY_BYTES;
const INVALID_BODY: &str = "sent a truncated or corrupt body, or over 256 KiB";

static CLIENT: LazyLock<http_client::HttpClient<Empty<&[u8]>>> =
    LazyLock::new(http_client::build_client);

type OriginHeaders = BTreeMap<String, Item>;

pub fn check_headers(headers: &OriginHeaders) -> Result<()> {
    build_header_map(headers).filter(|_| headers.len() <= MAX_HEADERS).map(drop).ok_or_else(|| {
        Error::invalid_field(
            "origin_headers",
            format_args!("must be at most {MAX_HEADERS} HTTP headers"),
        )
    })
}

fn build_header_map(headers: &OriginHeaders) -> Option<HeaderMap> {
    let defaults = [
        (ACCEPT, "application/json"),
        (ACCEPT_ENCODING, "gzip,deflate,br"),
        (USER_AGENT, "kindling"),
    ];
    let mut header_map =
        HeaderMap::from_iter(defaults.map(|(name, value)| (name, HeaderValue::from_static(value))));
    for (name, value) in headers {
        header_map.insert(name.parse::<HeaderName>().ok()?, value.as_str().parse().ok()?);
    }
    Some(header_map)
}

/// Returns the origin's value, or `None` for a 404. An error completes the sentence "The origin …",
/// and contains nothing of the URL or the response body.
pub async fn fetch_value(
    uri: Uri,
    headers: &OriginHeaders,
    timeout: Duration,
) -> Result<Option<CacheValue>, String> {
    let result = tokio::time::timeout(timeout, send_request(uri, headers)).await;
    result.unwrap_or_else(|_| Err("timed out".into()))
}

async fn send_request(uri: Uri, headers: &OriginHeaders) -> Result<Option<CacheValue>, String> {
    let mut request = Request::new(Empty::new());
    *request.uri_mut() = uri;
    *request.headers_mut() = build_header_map(headers).unwrap_or_default();
    // `Decompression` rejects a gzip body with several members, so `decode_gzip` handles gzip.
    let client = Decompression::new(CLIENT.clone().map_response(normalize_encoding)).no_gzip();
    let response = client.oneshot(request).await.map_err(|error| {
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        format!("cannot be reached ({})", causes.last().unwrap_or(&error))
    })?;
    match response.status().as_u16() {
        200 => {}
        404 => return Ok(None),
        status => return Err(format!("returned status {status}")),
    }
    // `Decompression` removes the header if it decodes the body.
    let is_gzip = match response.headers().get(CONTENT_ENCODING).map(HeaderValue::as_bytes) {
        None | Some(b"identity") => false,
        Some(b"gzip" | b"x-gzip") => true,
        Some(_) => return Err("sent a Content-Encoding other than gzip, deflate or br".into()),
    };
    let max_bytes = if is_gzip { MAX_GZIP_BYTES } else { MAX_BODY_BYTES };
    let body = Limited::new(response.into_body(), max_bytes).collect().await;
    let mut body = body.map_err(|_| INVALID_BODY)?.to_bytes();
    if is_gzip {
        body = decode_gzip(&body).ok_or(INVALID_BODY)?.into();
    }
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    let json = serde_json::from_slice(json).map_err(|_| "returned a body that is not JSON")?;
    CacheValue::new(json).map(Some).map_err(|reason| format!("returned a value that {reason}"))
}

/// Lowercases `Content-Encoding`. Content codings are case-insensitive, but `Decompression` compares
/// them exactly.
fn normalize_encoding<B>(mut response: Response<B>) -> Response<B> {
    if let Some(encoding) = response.headers_mut().get_mut(CONTENT_ENCODING)
        && let Ok(lowercase) = HeaderValue::from_bytes(&encoding.as_bytes().to_ascii_lowercase())
    {
        *encoding = lowercase;
    }
    response
}

/// Decodes all members. Returns `None` if `body` is corrupt or its content exceeds `MAX_BODY_BYTES`.
fn decode_gzip(body: &[u8]) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    MultiGzDecoder::new(body).take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut content).ok()?;
    (content.len() <= MAX_BODY_BYTES).then_some(content)
}
