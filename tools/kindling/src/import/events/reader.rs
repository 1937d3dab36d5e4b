//! Validates a table's rows and converts them to events.

use std::cell::Cell;
use std::collections::HashMap;

use analytics::{Event, EventInput, EventType};
use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use shared::Digest;
use shared::types::{ClientTimestamp, Item, User};

use super::options::{Options, parse_event_type};
use crate::import::cells::parse_count;
use crate::import::dates::DateParser;
use crate::import::fields::{AT, DATE, USER, add_field_context, ensure_no_errors, get_time_text};
use crate::import::table::{Field, Row, Table};
use crate::import::text::normalize_name;
use crate::import::total_rows::TotalRowDetector;

const FIELDS: &[Field] = &[
    Field { name: "type", aliases: &["event", "event_type", "event_name", "action"] },
    Field { name: "item", aliases: &["item_id", "product", "product_id", "sku"] },
    Field { name: "url", aliases: &[] },
    USER,
    AT,
    DATE,
    Field { name: "id", aliases: &["event_id"] },
    Field { name: "count", aliases: &["hits", "views"] },
];

pub struct EventReader<'a> {
    options: &'a Options,
    pub table: Table,
    dates: DateParser,
    zone_assumed: Cell<bool>,
    /// The number of cells that held a null marker.
    null_marker_count: Cell<u64>,
}

impl<'a> EventReader<'a> {
    pub fn open(options: &'a Options) -> Result<Self> {
        let table = Table::open(&options.table, FIELDS)?;
        let times = table.rows().filter_map(|row| Some(get_time_text(&row.ok()?)?.into_owned()));
        let dates = DateParser::new(&options.dates, times)?;
        Ok(Self {
            options,
            table,
            dates,
            zone_assumed: Cell::new(false),
            null_marker_count: Cell::new(0),
        })
    }

    /// Validates every column and row, prints the assumptions made, and returns the event count.
    pub fn validate_table(&self) -> Result<u64> {
        self.validate_columns()?;
        let (event_count, untimed_count) = self.validate_rows()?;
        self.table.print_ignored_input();
        if self.zone_assumed.get() {
            eprintln!(
                "note: times without a zone are read as {} (--time-zone)",
                self.dates.zone_name()
            );
        }
        if let null_marker_count @ 1.. = self.null_marker_count.get() {
            eprintln!(
                "note: cells such as NULL and NA are read as empty (--formatted-ids): \
                 {null_marker_count}"
            );
        }
        if untimed_count > 0 {
            eprintln!("note: events without a timestamp use the current time: {untimed_count}");
        }
        Ok(event_count)
    }

    /// Returns the total event count, and the count of events without a timestamp.
    fn validate_rows(&self) -> Result<(u64, u64)> {
        let (mut event_count, mut untimed_count) = (0, 0);
        let (mut total_detector, mut content_by_id) = (TotalRowDetector::new(), HashMap::new());
        let mut validate_row = |row: &Row| {
            let (input, count) = self.parse_row(row)?;
            if let Some((id, content)) = build_event(input.clone())?.compute_digests() {
                ensure!(
                    *content_by_id.entry(id).or_insert(content) == content,
                    "`id` is also that of another event, so this one would be deduplicated; \
                     make the ids unique, or --ignore the column"
                );
            }
            let subject = input.item.as_ref().or(input.url.as_ref()).map_or("", Item::as_str);
            total_detector.add_row(
                row.offset,
                subject,
                self.table.has_field("count").then_some(count),
            );
            event_count += count;
            untimed_count += if input.at.is_none() { count } else { 0 };
            anyhow::Ok(())
        };
        ensure_no_errors(self.table.map_rows(&mut validate_row).filter_map(Result::err))?;
        if let Some(offset) = total_detector.find_total_row() {
            let error = anyhow!(
                "this looks like the sum of the other rows; remove it, or if it is an item, split \
                 its count over two rows or move it up"
            );
            return Err(self.table.add_line_context(offset, error));
        }
        Ok((event_count, untimed_count))
    }

    fn validate_columns(&self) -> Result<()> {
        let table = &self.table;
        ensure!(
            ["item", "url", "user"].iter().any(|field| table.has_field(field)),
            "no column is called item, url or user; map one, as in --column item=NAME"
        );
        match (table.has_field("type"), self.options.kind) {
            (false, None) => bail!(
                "no column is called type; map one with --column type=NAME, or set the type of \
                 every row, as in --type view"
            ),
            (true, Some(_)) => {
                bail!("the file has a type column; omit --type, or --ignore the column")
            }
            _ => {}
        }
        if !table.has_field("date") {
            table.reject_unmapped_by_values("at", |text| self.dates.parse_time(text).is_ok())?;
        }
        table.reject_unmapped_by_values("user", |text| User::new(text).is_ok())
    }

    /// Yields each row's event `count` times.
    pub fn iter_events(&self) -> impl Iterator<Item = Result<EventInput>> {
        self.table.map_rows(|row| self.parse_row(row)).flat_map(|row| {
            let (copies, error) = match row {
                Ok((event, count)) => {
                    (Some((0..count).map(move |index| Ok(copy_event(&event, index)))), None)
                }
                Err(error) => (None, Some(Err(error))),
            };
            copies.into_iter().flatten().chain(error)
        })
    }

    /// Returns the row's event and its `count`.
    fn parse_row(&self, row: &Row) -> Result<(EventInput, u64)> {
        let kind =
            parse_field(row, "type", |name| self.resolve_event_type(name))?.or(self.options.kind);
        let kind = kind.context("`type` is empty")?;
        let parse_id = |text: &str| self.options.cells.parse_identifier(text);
        let parse_item = |text: &str| Item::new(parse_id(text)?).map_err(Error::msg);
        // A file with only one of the two columns uses it for both.
        let parse_subject = |field, fallback| match kind.get_subject_field() == field {
            true => parse_field(
                row,
                if self.table.has_field(field) { field } else { fallback },
                parse_item,
            ),
            false => Ok(None),
        };
        let at = get_time_text(row).filter(|text| !self.detect_null_marker(text));
        let event = EventInput {
            kind,
            item: parse_subject("item", "url")?,
            url: parse_subject("url", "item")?,
            user: self.parse_nullable_field(row, "user", |text| {
                User::new(parse_id(text)?).map_err(Error::msg)
            })?,
            at: at
                .map(|text| add_field_context("at", &text, self.parse_timestamp(&text)))
                .transpose()?,
            id: self.parse_nullable_field(row, "id", parse_item)?,
        };
        if !self.table.has_field("count") {
            return Ok((event, 1));
        }
        Ok((event, parse_field(row, "count", parse_count)?.context("`count` is empty")?))
    }

    /// Like [`parse_field`], but also returns `None` for a null marker.
    fn parse_nullable_field<T>(
        &self,
        row: &Row,
        field: &str,
        parse_text: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let is_missing = row.get(field).is_some_and(|text| self.detect_null_marker(text));
        if is_missing { Ok(None) } else { parse_field(row, field, parse_text) }
    }

    /// Returns whether `text` is a null marker, and counts it if so.
    fn detect_null_marker(&self, text: &str) -> bool {
        let is_missing = self.options.cells.is_missing(text);
        self.null_marker_count.update(|count| count + u64::from(is_missing));
        is_missing
    }

    fn resolve_event_type(&self, name: &str) -> Result<EventType> {
        match self
            .options
            .type_mappings
            .iter()
            .find(|(source_name, _)| normalize_name(source_name) == normalize_name(name))
        {
            Some(&(_, kind)) => Ok(kind),
            None => parse_event_type(name)
                .map_err(|error| anyhow!("{error}; map it to one with --rename NAME=TYPE")),
        }
    }

    fn parse_timestamp(&self, text: &str) -> Result<ClientTimestamp> {
        let parsed = self.dates.parse_time(text)?;
        self.zone_assumed.update(|was_assumed| was_assumed || parsed.zone_assumed);
        ClientTimestamp::new(parsed.time).map_err(Error::msg)
    }
}

fn build_event(input: EventInput) -> Result<Event> {
    Event::new(input).map_err(|(field, problem)| anyhow!("`{field}` {problem}"))
}

/// Returns `None` if the field is absent or empty.
fn parse_field<T>(
    row: &Row,
    field: &str,
    parse_text: impl Fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    row.get(field).map(|text| add_field_context(field, text, parse_text(text))).transpose()
}

/// Returns copy `index` of a row's event. Copies get derived ids, or they would be deduplicated.
fn copy_event(event: &EventInput, index: u64) -> EventInput {
    let derive_id = |id: &Item| {
        Item::new(Digest::from_parts(&[&id.as_str(), &index.to_be_bytes()]).to_string()).ok()
    };
    let id = if index == 0 { event.id.clone() } else { event.id.as_ref().and_then(derive_id) };
    EventInput { id, ..event.clone() }
}
