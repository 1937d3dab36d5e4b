//! An origin's URL template, such as `https://supplier.example/prices/{hotel}?date={date}`.

use http::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use shared::types::Name;
use shared::{Error, Result};

use crate::key::KeyParts;

/// All but RFC 3986's unreserved characters.
const ESCAPED_CHARACTERS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn check_template(template: &str, part_names: &[Name]) -> Result<()> {
    let parts = part_names.iter().map(|name| (name.as_str().into(), "x".into())).collect();
    let authority = template.split_once("://").and_then(|(_, rest)| rest.split(['/', '?']).next());
    let sample_url = expand_template(template, &parts);
    let reason = if authority.is_some_and(|authority| authority.contains('{')) {
        "may have key parts only in its path and query"
    } else if authority.is_some_and(|authority| authority.contains('@')) {
        "must not contain credentials; put them in `origin_headers`"
    } else if sample_url.contains(['{', '}']) {
        "has an unmatched brace, or a {part} that `key` does not list"
    } else if sample_url.contains('#')
        || !sample_url
            .parse::<Uri>()
            .is_ok_and(|uri| is_http_url(&uri) && !has_dot_segment(uri.path()))
    {
        "must be an http or https URL, without spaces, dot segments or a fragment"
    } else {
        return Ok(());
    };
    Err(Error::invalid_field("origin", reason))
}

/// Returns the scheme, host and port of `template`.
pub fn get_base_url(template: &str) -> &str {
    let path_start = template.match_indices(['/', '?']).nth("//".len());
    &template[..path_start.map_or(template.len(), |(index, _)| index)]
}

/// Builds the URL of a key. Each part is escaped, so it stays within one path segment or query
/// value.
pub fn build_url(template: &str, parts: &KeyParts) -> Result<Uri> {
    let uri = expand_template(template, parts).parse::<Uri>().ok();
    uri.filter(|uri| !has_dot_segment(uri.path())).ok_or_else(|| {
        let (name, _) = parts.iter().find(|(_, value)| value.contains('.')).unwrap_or(&parts[0]);
        Error::invalid_field(name, "is not valid in the origin's path")
    })
}

/// Braces are escaped too, so a value cannot inject another part's placeholder.
fn expand_template(template: &str, parts: &KeyParts) -> String {
    parts.iter().fold(template.into(), |expanded: String, (name, value)| {
        let escaped_value = utf8_percent_encode(value, ESCAPED_CHARACTERS).to_string();
        expanded.replace(&format!("{{{name}}}"), &escaped_value)
    })
}

fn is_http_url(uri: &Uri) -> bool {
    let has_port =
        uri.authority().zip(uri.host()).is_some_and(|(authority, host)| authority != host);
    matches!(uri.scheme_str(), Some("http" | "https"))
        && uri.host().is_some_and(|host| !host.is_empty())
        && has_port == uri.port().is_some()
}

/// Some servers unescape a path before they resolve it, treat `\` as `/`, or drop `;` parameters.
fn has_dot_segment(path: &str) -> bool {
    let path = percent_decode_str(path).decode_utf8_lossy();
    path.split(['/', '\\']).any(|segment| matches!(segment.split(';').next(), Some("." | "..")))
}
