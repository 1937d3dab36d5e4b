//! Records events with one script for each target that they update, all in one round trip.

mod target;

use std::borrow::Cow;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use shared::keys::{Bucket, IDEMPOTENCY_TTL, UserId};
use shared::store::{ClaimMode, IdempotencyStatus};
use shared::types::Time;
use shared::{Digest, Result, Store};
use target::{EventCounts, Marker, Target, TargetEvent, ViewerGroups};

use crate::event::{Event, EventType};

#[derive(Serialize, JsonSchema)]
pub struct RecordEventsResponse {
    recorded: usize,
    duplicates: usize,
    /// The events that the store had no memory for. Present unless it is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    dropped: Option<NonZeroUsize>,
}

/// Records `events`, at most `MAX_BATCH_SIZE` of them. Call it at most once per request.
///
/// Each target stores the event ids that it has counted. So the retry of a partially applied batch
/// updates only the targets that missed an event.
pub async fn record_events(store: &Store, events: &[Event]) -> Result<RecordEventsResponse> {
    // Other use cases call this even if analytics is disabled, when no route could read the counts.
    if !store.settings().use_analytics {
        return Ok(RecordEventsResponse { recorded: 0, duplicates: 0, dropped: None });
    }
    let digests: Vec<_> = events.iter().filter_map(Event::compute_digests).collect();
    let mode = ClaimMode::Claim { ttl: IDEMPOTENCY_TTL, is_complete: false };
    let mut claims = store.claim_idempotency_ids(&digests, mode).await?.into_iter().zip(digests);

    let mut events_by_target: HashMap<Target, Vec<TargetEvent>> = HashMap::new();
    let mut viewers = ViewerGroups::default();
    for (event, at) in events.iter().zip(assign_timestamps(events, store.now())) {
        let claim = event.id.as_ref().and_then(|_| claims.next());
        for (target, subject) in list_targets(event, &mut viewers) {
            // The script runs even for a duplicate, so that a retry of this request finds a reply.
            let target_events = events_by_target.entry(target).or_default();
            let is_site_wide = matches!(target, Target::Items(..));
            let marker = match claim {
                None if is_site_wide => build_viewer_marker(store, event),
                None => None,
                Some((IdempotencyStatus::Claimed(claim), (id, _))) => {
                    let id = Digest::from_parts(&[&claim.operation_id, &id]);
                    Some(if claim.is_legacy { Marker::LegacyEvent(id) } else { Marker::Event(id) })
                }
                Some((IdempotencyStatus::Conflict, _)) => continue,
            };
            target_events.push(TargetEvent { subject, at, marker, is_own_view: event.is_own_view });
        }
    }

    let (targets, commands): (Vec<_>, Vec<_>) = events_by_target
        .into_iter()
        .map(|(target, events)| (target, target.build_command(store, &viewers, &events)))
        .unzip();
    let replies: Vec<EventCounts> = store.run_commands(commands).await?;
    let (mut new_count, mut dropped_count) = (0, 0);
    // A `UserViews` target repeats views that an `Items` target has already counted.
    for (_, counts) in
        targets.iter().zip(replies).filter(|(target, _)| !matches!(target, Target::UserViews(..)))
    {
        new_count += counts.new_count;
        dropped_count += counts.dropped_count;
    }
    Ok(RecordEventsResponse {
        recorded: new_count - dropped_count,
        duplicates: events.len() - new_count,
        dropped: NonZeroUsize::new(dropped_count),
    })
}

fn build_viewer_marker(store: &Store, event: &Event) -> Option<Marker> {
    let ttl = store.settings().view_dedupe_seconds.filter(|_| event.is_own_view)?;
    let (user, item) = event.user.as_ref().zip(event.item.as_ref())?;
    Some(Marker::Viewer(Digest::from_parts(&[&"viewer", &user.as_str(), &item.as_str()]), ttl))
}

/// Returns the targets that `event` updates, each with the subject for its script.
fn list_targets<'a>(
    event: &'a Event,
    viewers: &mut ViewerGroups,
) -> impl Iterator<Item = (Target, Cow<'a, str>)> + use<'a> {
    let user = event.user.as_ref();
    let targets = match event.item.as_ref().map(|item| item.as_str()) {
        Some(item) => [
            Some((Target::Items(Bucket::from_name(item), event.kind), item.into())),
            user.filter(|_| event.kind == EventType::View)
                .map(|user| viewers.assign_target(user, item)),
        ],
        None => [
            user.map(UserId::from_user).map(|user| {
                (
                    Target::Presence(user.partition()),
                    format!("{}/{user}", event.kind.as_str()).into(),
                )
            }),
            None,
        ],
    };
    targets.into_iter().flatten()
}

/// Returns each event's timestamp. Simultaneous views are spaced 1 µs apart, in batch order.
fn assign_timestamps(events: &[Event], now: Time) -> Vec<Time> {
    let mut times: Vec<Time> =
        events.iter().map(|event| event.at.map_or(now, |at| at.clamp_to_now(now))).collect();
    let is_view = |&index: &usize| events[index].kind == EventType::View;
    let mut view_indexes: Vec<usize> = (0..times.len()).filter(is_view).collect();
    view_indexes.sort_by_key(|&index| times[index]);
    for &[earlier, later] in view_indexes.array_windows() {
        times[later] = times[later].max(times[earlier] + Duration::from_micros(1));
    }
    times
}
