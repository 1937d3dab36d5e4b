//! Correcting a shift's times.

use futures_util::future::try_join;
use shared::error::Code;
use shared::feed::FeedEntity;
use shared::keys::SHIFT_TTL;
use shared::store::Command;
use shared::types::Time;
use shared::{Error, Result, Store};

use super::record::{Precondition, Shift, ShiftId, load_latest_records};

/// Sets a shift's `start` and `end`, where given. Its check-in and check-out do not change.
pub async fn correct_shift(
    store: &Store,
    id: &ShiftId,
    start: Option<Time>,
    end: Option<Option<Time>>,
) -> Result<Shift> {
    let min_start = store.now() - SHIFT_TTL;
    if start.is_some_and(|start| start < min_start) {
        return Err(Error::invalid_field("in", "must be within the retention period of 400 days"));
    }
    let build_not_found_error = || {
        Code::NotFound.with_detail(format!("User `{}` has no shift `{}`.", id.user.as_str(), id.id))
    };
    loop {
        let read_record = store
            .run_command::<Option<String>>(Command::new("HGET", id.get_location().0).arg(&*id.id));
        let (old_record, latest_records) =
            try_join(read_record, load_latest_records(store, &id.user, 2)).await?;
        let old_record = old_record.ok_or_else(build_not_found_error)?;
        let mut shift = Shift::from_record(&old_record)?;
        let state = &mut shift.state;
        if state.start < min_start {
            return Err(build_not_found_error());
        }
        (state.start, state.end) = (start.unwrap_or(state.start), end.unwrap_or(state.end));
        state.date = state.time_zone.to_local_time(state.start).date();
        state.corrected |= start.is_some() || end.is_some();
        if state.end.is_some_and(|end| end < state.start) {
            return Err(match end {
                Some(_) => Error::invalid_field("out", "must not be before `in`"),
                None => Error::invalid_field("in", "must not be after `out`"),
            });
        }
        // A check-out reads only the user's latest shift, so an open shift must sort last.
        if let Some(other_record) = latest_records.iter().rfind(|record| **record != old_record) {
            let other_shift = Shift::from_record(other_record)?;
            let earlier_shift =
                if shift.state.start < other_shift.state.start { &shift } else { &other_shift };
            if earlier_shift.is_open(store.now()) {
                return Err(Error::invalid_field(
                    "in",
                    "would put an open shift before another shift; close or move the open shift first",
                ));
            }
        }
        if let Some(stored) = shift.save_if(store, Precondition::Replaces(&old_record)).await? {
            return Ok(stored);
        }
    }
}
