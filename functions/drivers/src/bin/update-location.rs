//! Updates, reads and removes drivers' positions.

use std::process::ExitCode;

use drivers::{DriverRole, DriverStatus, DriverUpdate, Fleet, RemovalOrigin, UpdateDriverRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{Backend, CallerSession, Owner, WithRole};
use shared::error::Code;
use shared::http::{IdempotentStore, Json, NoContent, PathName, ReproducibleIf};
use shared::quota::StorageCost;
use shared::rate_limit::create_write_limit;
use shared::types::Batch;
use shared::{Result, Store, route, serve_routes};

/// A driver with the largest `data`, in a new fleet. Later positions only overwrite it.
const NEW_DRIVER_BYTES: usize = 8000;

async fn update_driver(
    WithRole(Owner(user), _): WithRole<Owner, DriverRole>,
    CallerSession(session): CallerSession,
    PathName(fleet): PathName,
    Json(request): Json<UpdateDriverRequest>,
    store: Store,
) -> Result<ReproducibleIf<NoContent>> {
    let update = request.into_update(user)?;
    let outcome = Fleet::from_name(&fleet).update_drivers(&store, &[update]).await?;
    if let Some(session) = session {
        session.quota.set_data_bytes(outcome.new_count * NEW_DRIVER_BYTES);
    }
    Ok(ReproducibleIf(outcome.is_repeatable, NoContent))
}

async fn get_driver(
    WithRole(Owner(user), _): WithRole<Owner, DriverRole>,
    PathName(fleet): PathName,
    store: Store,
) -> Result<Json<DriverStatus>> {
    let driver = Fleet::from_name(&fleet).get_driver(&store, &user).await?;
    driver.map(Json).ok_or_else(|| {
        Code::NotFound.with_detail(format!(
            "Fleet `{}` has no driver `{}`.",
            fleet.as_str(),
            user.as_str()
        ))
    })
}

async fn remove_driver(
    WithRole(Owner(user), _): WithRole<Owner, DriverRole>,
    CallerSession(session): CallerSession,
    PathName(fleet): PathName,
    store: Store,
) -> Result<NoContent> {
    let origin = if session.is_some() { RemovalOrigin::Driver } else { RemovalOrigin::Backend };
    Fleet::from_name(&fleet).remove_driver(&store, &user, origin).await?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
struct UpdateDriversRequest {
    drivers: Batch<DriverUpdate>,
}

async fn update_drivers(
    _: Backend,
    PathName(fleet): PathName,
    Json(request): Json<UpdateDriversRequest>,
    store: IdempotentStore,
) -> Result<NoContent> {
    Fleet::from_name(&fleet).update_drivers(&store.claim_key().await?, &request.drivers.0).await?;
    Ok(NoContent)
}

fn main() -> ExitCode {
    serve_routes([
        route("PUT /v1/fleets/{fleet}/drivers/{user}", "Update a driver", update_driver)
            .with_storage_cost(StorageCost::ZERO)
            .with_user_rate_limit(create_write_limit("location")),
        route("GET /v1/fleets/{fleet}/drivers/{user}", "Get a driver", get_driver)
            .with_error_codes(&[Code::NotFound]),
        route("DELETE /v1/fleets/{fleet}/drivers/{user}", "Remove a driver", remove_driver)
            .with_error_codes(&[Code::DriverReserved]),
        route("POST /v1/fleets/{fleet}/drivers", "Update drivers", update_drivers),
    ])
}
