//! `kindling import scores`, `drivers` and `sites`: one entry per row, validated by API types.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use shared::Digest;
use shared::types::Name;

use super::dates::DateParser;
use super::fields::{AT, DATE, USER, add_field_context, ensure_no_errors, get_time_text};
use super::numbers::NumberParser;
use super::table::{Field, Row, Table};
use super::text::normalize_name;
use super::upload::Upload;
use super::{cells, dates, numbers, table, total_rows, upload};

const LAT: Field = Field { name: "lat", aliases: &["latitude"] };
const LNG: Field = Field { name: "lng", aliases: &["lon", "long", "longitude"] };

/// The fields and the validation of one record type.
pub struct RecordSchema {
    /// The request body's field for the array of entries.
    batch_field: &'static str,
    fields: &'static [Field],
    required_fields: &'static [&'static str],
    validate_entry: fn(&str) -> Result<()>,
}

pub const SCORES: RecordSchema = RecordSchema {
    batch_field: "scores",
    fields: &[
        USER,
        Field { name: "score", aliases: &["points", "total"] },
        Field { name: "duration_ms", aliases: &[] },
        AT,
        DATE,
    ],
    required_fields: &["user", "score"],
    validate_entry: validate_entry::<leaderboards::ScoreSubmission>,
};

pub const DRIVERS: RecordSchema = RecordSchema {
    batch_field: "drivers",
    fields: &[USER, LAT, LNG, Field { name: "available", aliases: &[] }, AT, DATE],
    required_fields: &["user", "lat", "lng"],
    validate_entry: validate_entry::<drivers::DriverUpdate>,
};

pub const SITES: RecordSchema = RecordSchema {
    batch_field: "sites",
    fields: &[
        Field { name: "site", aliases: &["site_id", "id"] },
        LAT,
        LNG,
        Field { name: "radius_m", aliases: &["radius"] },
        Field { name: "time_zone", aliases: &["tz"] },
        Field { name: "name", aliases: &[] },
    ],
    required_fields: &["site", "lat", "lng"],
    validate_entry: validate_entry::<attendance::sites::Site>,
};

const NUMERIC_FIELDS: [&str; 5] = ["lat", "lng", "score", "duration_ms", "radius_m"];

fn validate_entry<T: DeserializeOwned>(json: &str) -> Result<()> {
    shared::http::parse_json::<T>(json).map(drop).map_err(|error| anyhow!("{}", error.detail()))
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    table: table::Options,
    #[command(flatten)]
    cells: cells::Options,
    #[command(flatten)]
    numbers: numbers::Options,
    #[command(flatten)]
    dates: dates::Options,
    #[command(flatten)]
    upload: upload::Options,
}

pub fn parse_name(text: &str) -> Result<Name, &'static str> {
    Name::new(text)
}

pub fn import_records(schema: &RecordSchema, path: &str, options: &Options) -> Result<()> {
    let table = Table::open(&options.table, schema.fields)?;
    let iter_rows = || table.rows().filter_map(Result::ok);
    let dates = DateParser::new(
        &options.dates,
        iter_rows().filter_map(|row| Some(get_time_text(&row)?.into_owned())),
    )?;
    let numeric_cells =
        iter_rows().flat_map(|row| NUMERIC_FIELDS.map(|field| row.get(field).map(String::from)));
    let numbers = NumberParser::new(
        &options.numbers,
        table.get_default_decimal_mark(),
        numeric_cells.flatten(),
    );
    let parser = RecordParser { schema, cells: &options.cells, dates, numbers };

    validate_table(&table, &parser, path, &options.upload).context("nothing was imported")?;
    table.print_ignored_input();

    // Only scores can accumulate, so only their reimport reuses the idempotency keys.
    let idempotency_seed = if schema.batch_field == SCORES.batch_field {
        table.digest
    } else {
        Digest::generate_random()
    };
    let entry_count = table.rows().count() as u64;
    let upload = Upload {
        options: &options.upload,
        path,
        batch_field: schema.batch_field,
        idempotency_seed,
        entry_count,
    };
    if let Some(batches) = upload.send_or_print_entries::<Value>(parser.parse_rows(&table))? {
        let replayed_count = batches
            .iter()
            .filter(|batch| batch.is_replay)
            .map(|batch| batch.entry_count)
            .sum::<u64>();
        println!("Imported {}: {}", schema.batch_field, entry_count - replayed_count);
        if replayed_count > 0 {
            println!(
                "Not applied again, as an earlier import of this file sent them: {replayed_count}\n\
                 To apply them again, add an empty line to the file."
            );
        }
    }
    Ok(())
}

/// Validates every column and row, so that an invalid file fails before anything is sent.
fn validate_table(
    table: &Table,
    parser: &RecordParser,
    path: &str,
    upload: &upload::Options,
) -> Result<()> {
    parser.validate_columns(table)?;
    ensure_no_errors(parser.parse_rows(table).filter_map(Result::err))?;

    let iter_rows = || table.rows().filter_map(Result::ok);
    let mut sites = HashSet::new();
    if let Some(row) =
        iter_rows().find(|row| row.get("site").is_some_and(|site| !sites.insert(site.to_owned())))
    {
        return Err(row.add_line_context(anyhow!("`site` duplicates an earlier row")));
    }

    // Ask the API for the board's retention now, or a later batch could fail after earlier ones
    // were applied.
    let times = iter_rows()
        .filter_map(|row| Some((parser.dates.parse_time(&get_time_text(&row)?).ok()?.time, row)));
    if let Some(board_path) = path.strip_suffix("/scores")
        && let Some((oldest, row)) = times.min_by_key(|&(time, _)| time)
        && upload.fetch_json(&format!("{board_path}/top?limit=1&at={oldest}"))?["kept"] == false
    {
        return Err(
            row.add_line_context(anyhow!("`at` is before the periods that the board keeps"))
        );
    }
    Ok(())
}

struct RecordParser<'a> {
    schema: &'a RecordSchema,
    cells: &'a cells::Options,
    dates: DateParser,
    numbers: NumberParser,
}

impl RecordParser<'_> {
    fn validate_columns(&self, table: &Table) -> Result<()> {
        if let Some(field) =
            self.schema.required_fields.iter().find(|field| !table.has_field(field))
        {
            bail!("no column is called {field}; map one with --column {field}=NAME");
        }
        for field in self.schema.fields.iter().map(|field| field.name) {
            match field {
                "at" if !table.has_field("date") => table
                    .reject_unmapped_by_values(field, |text| self.dates.parse_time(text).is_ok())?,
                "duration_ms" | "radius_m" => table.reject_unmapped_by_name(field)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn parse_rows(&self, table: &Table) -> impl Iterator<Item = Result<Value>> {
        table.map_rows(|row| self.parse_row(row))
    }

    fn parse_row(&self, row: &Row) -> Result<Value> {
        let mut entry = Map::new();
        for field in
            self.schema.fields.iter().map(|field| field.name).filter(|&name| name != "date")
        {
            let text =
                if field == "at" { get_time_text(row) } else { row.get(field).map(Into::into) };
            let is_optional = !self.schema.required_fields.contains(&field);
            if let Some(text) = text.filter(|text| !(is_optional && self.cells.is_missing(text))) {
                entry.insert(
                    field.into(),
                    add_field_context(field, &text, self.parse_cell(field, &text))?,
                );
            }
        }
        let name =
            entry.get(self.schema.required_fields[0]).and_then(Value::as_str).unwrap_or_default();
        ensure!(
            !total_rows::is_total_label(name),
            "this looks like the sum of the other rows; remove it"
        );
        if self.schema.batch_field == SITES.batch_field {
            entry.entry("time_zone").or_insert(self.dates.zone_name().into());
        }
        let entry = Value::from(entry);
        (self.schema.validate_entry)(&entry.to_string()).map(|()| entry)
    }

    fn parse_cell(&self, field: &str, text: &str) -> Result<Value> {
        Ok(match (field, &*normalize_name(text)) {
            ("user" | "site", _) => self.cells.parse_identifier(text)?.into(),
            ("lat" | "lng", _) => numbers::parse_degrees(text)?.into(),
            ("at", _)
                if self
                    .numbers
                    .parse_number(text)
                    .is_ok_and(|number| number.as_f64() < Some(1e7)) =>
            {
                bail!("could be a duration; map it with --column duration_ms=NAME, or write a date")
            }
            ("at", _) => self.dates.parse_time(text)?.time.to_string().into(),
            ("available", "true" | "yes" | "y" | "1") => true.into(),
            ("available", "false" | "no" | "n" | "0") => false.into(),
            ("available", _) => bail!("is not true or false"),
            _ if NUMERIC_FIELDS.contains(&field) => self.numbers.parse_number(text)?.into(),
            _ => text.into(),
        })
    }
}
