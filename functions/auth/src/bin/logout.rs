//! Ends the caller's session, or one or all of a user's sessions.

use std::process::ExitCode;

use auth::{accounts, sessions};
use futures_util::future::join;
use shared::authorization::{ALLOW_GUESTS, CallerSession, Owner, SignedIn};
use shared::error::Code;
use shared::http::{IdempotentStore, NoContent, PathName, WithCookie};
use shared::keys::UserId;
use shared::rate_limit::create_write_limit;
use shared::session::{CookieChange, former_guests};
use shared::{Result, Store, route, serve_routes};

async fn log_out(
    SignedIn(session): SignedIn<ALLOW_GUESTS>,
    store: Store,
) -> Result<WithCookie<NoContent>> {
    let end_sessions = async {
        for &id in session.duplicate_ids.iter().chain([&session.id]) {
            sessions::end_session(&store.with_new_operation_id(), session.user_id, id).await?;
        }
        Ok(())
    };
    // A session stored by 0.1.0 is the only record of its former guest.
    let record_former_guest = async {
        if let Some(guest) = &session.identity.former_guest
            && let Err(error) = former_guests::add_guest(&store, session.user_id, guest).await
        {
            error.log_warning("failed to record a former guest");
        }
    };
    let (result, ()): (Result<()>, ()) = join(end_sessions, record_former_guest).await;
    result?;
    Ok(WithCookie(NoContent, session.is_from_cookie.then_some(CookieChange::Expire)))
}

async fn revoke_session(
    Owner(user): Owner<ALLOW_GUESTS>,
    PathName(session_id): PathName,
    store: Store,
) -> Result<NoContent> {
    sessions::end_session(&store, UserId::from_user(&user), session_id.as_str()).await?;
    Ok(NoContent)
}

async fn revoke_all_sessions(
    Owner(user): Owner<ALLOW_GUESTS>,
    CallerSession(own_session): CallerSession,
    store: IdempotentStore,
) -> Result<NoContent> {
    if own_session.is_none()
        && let Err(error) = accounts::check_user_name(store.as_unclaimed_store(), &user).await
    {
        return Err(store.replay_or_fail(error).await);
    }
    sessions::end_all_sessions(&store.claim_key().await?, UserId::from_user(&user)).await?;
    Ok(NoContent)
}

fn main() -> ExitCode {
    // The limit is per session, so that a stolen session cannot block its own revocation.
    let rate_limit = create_write_limit("logouts");
    serve_routes([
        route("DELETE /v1/session", "Log out", log_out)
            .without_idempotency_key()
            .with_session_rate_limit(rate_limit),
        route("DELETE /v1/users/{user}/sessions/{id}", "Revoke a session", revoke_session)
            .with_session_rate_limit(rate_limit),
        route("DELETE /v1/users/{user}/sessions", "Revoke all sessions", revoke_all_sessions)
            .with_error_codes(&[Code::LoginIsNotUser])
            .with_session_rate_limit(rate_limit),
    ])
}
