//! Checks employees in and out at a site.

use std::process::ExitCode;

use attendance::EmployeeRole;
use attendance::shifts::{self, CheckRequest, ShiftCheck};
use shared::authorization::{CallerSession, Owner, RequiredRole, WithRole};
use shared::error::Code;
use shared::http::{CreatedIf, IdempotentStore, Json};
use shared::rate_limit::create_post_limit;
use shared::{Result, route, serve_routes};

/// A session needs the role for `site`. The backend has no session, and may use any site.
fn is_site_allowed(CallerSession(session): &CallerSession, site: &str) -> bool {
    session.as_ref().is_none_or(|session| {
        session.roles.iter().any(|role| role.grants_role(EmployeeRole::NAME, Some(site)))
    })
}

async fn create_check_in(
    WithRole(Owner(user), _): WithRole<Owner, EmployeeRole>,
    session: CallerSession,
    Json(request): Json<CheckRequest>,
    store: IdempotentStore,
) -> Result<CreatedIf<ShiftCheck>> {
    let store = store.claim_key().await?;
    let (check, is_new) =
        shifts::check_in(&store, user, &request, |site| is_site_allowed(&session, site)).await?;
    Ok(CreatedIf(is_new, check))
}

async fn create_check_out(
    WithRole(Owner(user), _): WithRole<Owner, EmployeeRole>,
    session: CallerSession,
    Json(request): Json<CheckRequest>,
    store: IdempotentStore,
) -> Result<CreatedIf<ShiftCheck>> {
    let store = store.claim_key().await?;
    let (check, is_new) =
        shifts::check_out(&store, user, &request, |site| is_site_allowed(&session, site)).await?;
    Ok(CreatedIf(is_new, check))
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/users/{user}/check-ins", "Create a check-in", create_check_in)
            .with_error_codes(&[Code::OutOfRange, Code::NotFound])
            .with_user_rate_limit(create_post_limit("checks")),
        route("POST /v1/users/{user}/check-outs", "Create a check-out", create_check_out)
            .with_error_codes(&[Code::OutOfRange, Code::NotFound, Code::NotCheckedIn])
            .with_user_rate_limit(create_post_limit("checks")),
    ])
}
