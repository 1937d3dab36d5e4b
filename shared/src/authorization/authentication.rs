//! Authentication: from a request's credential to its principal.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::error::Code;
use crate::http::{Principal, Request};
use crate::session::{self, CookieChange, SESSION_COOKIE, Session, SessionLoad, Token, Usage};
use crate::{Error, Result};

impl Principal {
    /// Rejects a caller who is not the backend. The caller may be a page or an app, so the
    /// message must not suggest sending the service key from there.
    pub(super) fn reject_non_backend(&self, alternative: &str) -> Error {
        let requirement = "It requires the `backend` permission, which no session has: call it from \
                           your own server";
        match self {
            Self::Anonymous => self.build_auth_error(&format!(
                "This route requires the `backend` permission: call it from your own server, \
                 which authenticates with `Authorization: Bearer <service key>`{alternative}. That key \
                 must never be in a page or an app."
            )),
            _ => self.build_auth_error(&format!("{requirement}{alternative}.")),
        }
    }

    pub(super) fn build_auth_error(&self, advice: &str) -> Error {
        match self {
            Self::Anonymous => Code::Unauthenticated
                .with_detail(format!("The credential is missing, invalid or expired. {advice}")),
            _ => {
                Code::Forbidden.with_detail(format!("This caller may not use this route. {advice}"))
            }
        }
    }
}

pub(super) fn authenticate_caller(
    request: &mut Request,
    load: SessionLoad,
) -> LocalBoxFuture<'_, Result<Principal>> {
    Box::pin(async move {
        if is_backend(request) {
            request.principal = Principal::Backend;
        } else if let Some(session) = authenticate_request(request, load).await? {
            request.principal = Principal::User(Rc::new(session));
        }
        Ok(request.principal.clone())
    })
}

async fn authenticate_request(request: &mut Request, load: SessionLoad) -> Result<Option<Session>> {
    let (mut tokens, mut duplicate_ids) = (list_tokens(request), Vec::new());
    // A browser adds the cookie by itself, even to a form that another site posts.
    if tokens.iter().any(|token| token.is_from_cookie) && !request.route_key().starts_with("GET ") {
        check_origin(request)?;
    }
    if tokens.len() > 1 {
        let sessions = session::find_sessions(&request.store, &tokens).await?;
        if session::is_ambiguous(&sessions) {
            request.cookie_change = Some(CookieChange::Expire);
            return Ok(None);
        }
        // Browsers send the newest cookie last.
        duplicate_ids.extend(sessions.iter().map(|session| session.id));
        let newest_id = duplicate_ids.pop();
        tokens.retain(|token| Some(token.session_id()) == newest_id);
    }
    let Some(token) = tokens.first() else { return Ok(None) };
    request.writing_user = request.may_write.then(|| token.user_id());
    let usage = Usage {
        load,
        rate_limit: request.rate_limit,
        may_write: request.may_write,
        estimated_bytes: request.estimate_stored_bytes(),
        may_be_retry: request.has_idempotency_key,
    };
    let session = session::authenticate_token(&request.store, token, usage).await?;
    Ok(session.map(|session| Session { duplicate_ids, ..session }))
}

pub(super) fn is_backend(request: &Request) -> bool {
    let Some(hash) = get_bearer_token(request).map(Sha256::digest) else { return false };
    let service_keys = &request.store.settings().service_key_sha256;
    service_keys.iter().any(|key| key.ct_eq(hash.as_slice()).into())
}

/// A wrong Bearer credential does not fall back to the cookie, which may be someone else's.
pub(super) fn list_tokens(request: &Request) -> Vec<Token> {
    match get_bearer_token(request) {
        Some(credential) => Vec::from_iter(Token::parse(credential, false)),
        None => list_cookie_tokens(request),
    }
}

pub(super) fn list_cookie_tokens(request: &Request) -> Vec<Token> {
    // Each costs a lookup, and a browser has at most one for each scope.
    const MAX_COOKIES: usize = 16;
    let tokens =
        request.list_cookies(SESSION_COOKIE).filter_map(|cookie| Token::parse(cookie, true));
    tokens.take(MAX_COOKIES).collect()
}

fn get_bearer_token(request: &Request) -> Option<&str> {
    let (scheme, credential) = request.get_header("authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| credential.trim_start())
}

/// Rejects a request whose `Origin` is neither in `AllowedOrigins` nor the API's own. Browsers send
/// the header with every write, so a write without it comes from no page.
pub(super) fn check_origin(request: &Request) -> Result<()> {
    let Some(origin) = request.get_header("origin") else { return Ok(()) };
    let own_origin = request.get_header("x-forwarded-proto").zip(request.get_header("host"));
    let is_allowed = request
        .store
        .settings()
        .allowed_origins
        .iter()
        .any(|allowed_origin| allowed_origin == origin);
    if is_allowed
        || own_origin.is_some_and(|own_origin| origin.split_once("://") == Some(own_origin))
    {
        return Ok(());
    }
    Err(Code::Forbidden.with_detail(
        "Pages from this Origin may not make this request. To allow them, add the origin to the \
         AllowedOrigins parameter.",
    ))
}
