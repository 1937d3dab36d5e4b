//! Expiring links.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::error::Code;
use shared::keys::{self, Key};
use shared::store::{from_json, to_json};
use shared::types::{BoundedJson, Item, Time};
use shared::{Digest, Error, Result, Store, generate_token, script, script_enum, script_reply};

#[derive(Serialize, JsonSchema)]
pub struct CreateLinkResponse {
    token: String,
    /// The URL with the token in its `sign` parameter.
    url: String,
    expires_at: Time,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Link {
    /// The original URL, without the token.
    url: Item,
    data: Option<BoundedJson>,
    expires_at: Time,
    #[serde(default)]
    uses_left: Option<u32>,
}

script_enum! {
    pub enum LinkAction { Check = "check", Use = "use", Revoke = "revoke" }
}

script! {
    struct CreateLink { link_key: Key, link: String, max_uses: Option<u32>, ttl_ms: Duration }
    deduplicated "create-link.lua" -> ()
}

script! {
    /// For [`LinkAction::Check`], which writes nothing and so needs no retry record.
    struct ReadLink { link_key: Key, action: LinkAction }
    idempotent "apply-link-action.lua" -> Option<LinkReply>
}

script! {
    struct UpdateLink { link_key: Key, action: LinkAction }
    deduplicated "apply-link-action.lua" -> Option<LinkReply>
}

script_reply! {
    struct LinkReply { link: String, remaining_uses: Option<u32> }
}

pub async fn create_link(
    store: &Store,
    url: Item,
    data: Option<BoundedJson>,
    ttl: Duration,
    max_uses: Option<u32>,
) -> Result<CreateLinkResponse> {
    let token = generate_token("");
    let (signed_url, expires_at) = (append_token(url.as_str(), &token)?, store.now() + ttl);
    let link = to_json(&Link { url, data, expires_at, uses_left: None });
    store
        .run_script(CreateLink { link_key: build_link_key(&token), link, max_uses, ttl_ms: ttl })
        .await?;
    Ok(CreateLinkResponse { token, url: signed_url, expires_at })
}

/// Unknown, expired, exhausted and revoked links all cause the same error.
pub async fn apply_link_action(store: &Store, token: &str, action: LinkAction) -> Result<Link> {
    let link_key = build_link_key(token);
    let reply = match action {
        LinkAction::Check => store.run_script(ReadLink { link_key, action }).await?,
        LinkAction::Use | LinkAction::Revoke => {
            store.run_script(UpdateLink { link_key, action }).await?
        }
    };
    let reply = reply.ok_or_else(|| {
        Code::Expired.with_detail("The link of `token` is expired, exhausted, revoked or unknown.")
    })?;
    Ok(Link { uses_left: reply.remaining_uses, ..from_json(&reply.link)? })
}

fn build_link_key(token: &str) -> Key {
    keys::link(Digest::from_parts(&[&token]))
}

/// Adds `sign=<token>` to the query of `url`, before any fragment, which a browser does not send.
fn append_token(url: &str, token: &str) -> Result<String> {
    let (base_url, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let separator = match base_url.split_once('?') {
        None => "?",
        Some((_, query)) if query.split('&').any(|pair| pair.split('=').next() == Some("sign")) => {
            return Err(Error::invalid_field("url", "already has a `sign` parameter"));
        }
        Some((_, query)) if query.is_empty() || query.ends_with('&') => "",
        Some(_) => "&",
    };
    Ok(format!("{base_url}{separator}sign={token}{fragment}"))
}
