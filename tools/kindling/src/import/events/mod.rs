//! `kindling import events`.

mod options;
mod reader;

use std::collections::HashMap;
use std::time::Duration;

use analytics::{EventInput, EventType};
use anyhow::{Context, Result};
pub use options::Options;
use reader::EventReader;
use serde::Deserialize;
use shared::types::ClientTimestamp;

use super::upload::{BatchResult, Upload};

#[derive(Deserialize)]
struct RecordEventsResponse {
    recorded: u64,
    duplicates: u64,
}

pub fn import_events(options: &Options) -> Result<()> {
    let reader = EventReader::open(options)?;
    let entry_count = reader.validate_table().context("nothing was imported")?;

    let idempotency_seed = reader.table.digest;
    let upload = Upload {
        options: &options.upload,
        path: "/v1/events",
        batch_field: "events",
        idempotency_seed,
        entry_count,
    };
    if let Some(batches) =
        upload.send_or_print_entries(break_timestamp_ties(reader.iter_events()))?
    {
        print_summary(&batches);
    }
    Ok(())
}

fn print_summary(batches: &[BatchResult<RecordEventsResponse>]) {
    let (mut recorded, mut duplicates, mut replayed) = (0, 0, 0);
    for batch in batches {
        if batch.is_replay {
            replayed += batch.response.recorded + batch.response.duplicates;
        } else {
            recorded += batch.response.recorded;
            duplicates += batch.response.duplicates;
        }
    }
    println!("Events recorded: {recorded}");
    if duplicates > 0 {
        println!("Left out, as their id was seen in the last 24 hours: {duplicates}");
    }
    if replayed > 0 {
        println!("Not counted again, as an earlier import of this file sent them: {replayed}");
    }
}

/// Offsets views that share a timestamp by 1 µs each, so that recent lists keep the file's order.
/// The API does the same, but only within a batch.
fn break_timestamp_ties(
    events: impl Iterator<Item = Result<EventInput>>,
) -> impl Iterator<Item = Result<EventInput>> {
    let mut tie_counts: HashMap<ClientTimestamp, u64> = HashMap::new();
    events.map(move |event| {
        let mut event = event?;
        if let (EventType::View, Some(at)) = (event.kind, &mut event.at) {
            let tie_count =
                tie_counts.entry(*at).and_modify(|tie_count| *tie_count += 1).or_insert(0);
            *at = at.add_duration(Duration::from_micros(*tie_count));
        }
        Ok(event)
    })
}
