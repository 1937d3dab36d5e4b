//! Check-ins and check-outs.

use futures_util::future::try_join;
use geo_search::geometry::{Accuracy, Latitude, Longitude, Point, round_to_centimeters};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::error::Code;
use shared::types::{Name, User};
use shared::{Result, Store};

use super::record::{Precondition, Shift, ShiftCheck, ShiftId, ShiftState, load_latest_records};
use crate::geofence::resolve_site;
use crate::sites::Site;

/// The position that a device reports at a check-in or a check-out.
#[derive(Deserialize, JsonSchema)]
pub struct CheckRequest {
    lat: Latitude,
    lng: Longitude,
    site: Option<Name>,
    accuracy_m: Option<Accuracy>,
}

/// Returns the check-in, and whether it is new. During an open shift, returns that shift's check-in.
pub async fn check_in(
    store: &Store,
    user: User,
    request: &CheckRequest,
    is_site_allowed: impl Fn(&str) -> bool,
) -> Result<(ShiftCheck, bool)> {
    let ((site, check), mut latest_record) = try_join(
        validate_geofence(store, request, is_site_allowed),
        load_latest_record(store, &user),
    )
    .await?;
    let state = ShiftState {
        site: site.site,
        date: site.time_zone.to_local_time(check.at).date(),
        time_zone: site.time_zone,
        start: check.at,
        end: None,
        check_in: check,
        check_out: None,
        corrected: false,
    };
    // The script replaces `#` with the feed's version.
    let shift = Shift { id: ShiftId { id: "s#".into(), user }, state };
    loop {
        let latest_shift = latest_record.as_deref().map(Shift::from_record).transpose()?;
        if let Some(open_shift) = latest_shift.filter(|shift| shift.is_open(store.now())) {
            return Ok((open_shift.state.check_in, false));
        }
        if let Some(stored) =
            shift.save_if(store, Precondition::NewAfter(latest_record.as_deref())).await?
        {
            return Ok((stored.state.check_in, true));
        }
        latest_record = load_latest_record(store, &shift.id.user).await?;
    }
}

/// Returns the check-out, and whether it is new.
pub async fn check_out(
    store: &Store,
    user: User,
    request: &CheckRequest,
    is_site_allowed: impl Fn(&str) -> bool,
) -> Result<(ShiftCheck, bool)> {
    let ((_, check), mut latest_record) = try_join(
        validate_geofence(store, request, is_site_allowed),
        load_latest_record(store, &user),
    )
    .await?;
    while let Some(record) = latest_record {
        let mut shift = Shift::from_record(&record)?;
        if !shift.is_recent(store.now()) {
            break;
        }
        if shift.state.end.is_some() {
            // A shift that a correction ended has no check-out.
            let Some(existing_check) = shift.state.check_out else { break };
            return Ok((existing_check, false));
        }
        shift.state.end = Some(check.at.max(shift.state.start));
        shift.state.check_out = Some(check.clone());
        if let Some(stored) = shift.save_if(store, Precondition::ReplacesLatest(&record)).await? {
            return Ok((stored.state.check_out.unwrap_or(check), true));
        }
        latest_record = load_latest_record(store, &user).await?;
    }
    Err(Code::NotCheckedIn
        .with_detail("The user has no open shift. A shift closes automatically after 16 hours."))
}

/// Builds a check from the site's stored coordinates and the function's clock. `accuracy_m` never
/// widens the geofence.
async fn validate_geofence(
    store: &Store,
    request: &CheckRequest,
    is_site_allowed: impl Fn(&str) -> bool,
) -> Result<(Site, ShiftCheck)> {
    let point = Point::new(request.lat, request.lng);
    let site = resolve_site(store, point, request.site.as_ref(), is_site_allowed).await?;
    let check = ShiftCheck {
        site: site.site.clone(),
        at: store.now(),
        distance_m: round_to_centimeters(site.compute_distance_m(point)),
        accuracy_m: request.accuracy_m,
    };
    Ok((site, check))
}

async fn load_latest_record(store: &Store, user: &User) -> Result<Option<String>> {
    Ok(load_latest_records(store, user, 1).await?.pop())
}
