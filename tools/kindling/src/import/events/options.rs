//! The command-line options of `kindling import events`.

use analytics::EventType;
use anyhow::{Context, Error, Result};

use crate::arguments::parse_assignment;
use crate::import::text::normalize_name;
use crate::import::{cells, dates, table, upload};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub(super) table: table::Options,
    /// The type of every row, for a file without that column
    #[arg(long = "type", value_name = "TYPE", value_parser = parse_event_type)]
    pub(super) kind: Option<EventType>,
    /// Map a type name in the file to a Kindling event type, as in clicks=view; may be repeated
    #[arg(long = "rename", value_name = "NAME=TYPE", value_parser = parse_type_mapping)]
    pub(super) type_mappings: Vec<(String, EventType)>,
    #[command(flatten)]
    pub(super) cells: cells::Options,
    #[command(flatten)]
    pub(super) dates: dates::Options,
    #[command(flatten)]
    pub(super) upload: upload::Options,
}

pub fn parse_event_type(name: &str) -> Result<EventType> {
    let name = normalize_name(name);
    EventType::iter_all().find(|kind| normalize_name(kind.as_str()) == name).with_context(|| {
        format!(
            "is not one of {}",
            Vec::from_iter(EventType::iter_all().map(EventType::as_str)).join(", ")
        )
    })
}

fn parse_type_mapping(text: &str) -> Result<(String, EventType)> {
    let (name, kind) = parse_assignment(text).map_err(Error::msg)?;
    Ok((name, parse_event_type(&kind)?))
}
