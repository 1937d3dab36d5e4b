//! Parses a CSV or JSON Lines file into rows of named fields.

mod columns;
mod delimited;
mod file;
mod json_lines;
mod lines;

use std::path::PathBuf;

use anyhow::{Context, Error, Result, bail, ensure};
use columns::ColumnMatcher;
pub use columns::Field;
use file::{decode_text, read_file};
use lines::{LineError, Record, add_line_number, get_line_number};
use shared::Digest;

use super::text::{normalize_name, quote_value};
use crate::arguments::parse_assignment;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// A CSV or JSON Lines file
    file: PathBuf,
    /// Map a field to a column with a different name, as in item=article; may be repeated
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = parse_assignment)]
    column: Vec<(String, String)>,
    /// Ignore a column; may be repeated or comma-separated
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    ignore: Vec<String>,
    /// The file's encoding, as in windows-1252; a byte-order mark overrides it
    #[arg(long, default_value = "utf-8")]
    encoding: String,
}

pub struct Table {
    /// The digest of the file's bytes.
    pub digest: Digest,
    /// The indexes of columns that are neither mapped to a field nor listed in `--ignore`.
    unmapped_columns: Vec<usize>,
    text: String,
    format: Format,
    /// The name and column index of each field in the file.
    columns: Vec<(&'static str, usize)>,
}

enum Format {
    Delimited(delimited::Header),
    JsonLines { keys: Vec<String> },
}

impl Format {
    fn column_names(&self) -> &[String] {
        match self {
            Self::Delimited(header) => &header.names,
            Self::JsonLines { keys } => keys,
        }
    }
}

pub struct Row<'a> {
    table: &'a Table,
    /// The row's byte offset in the decoded text.
    pub offset: usize,
    cells: Vec<String>,
}

impl Table {
    pub fn open(options: &Options, fields: &'static [Field]) -> Result<Self> {
        let bytes = read_file(&options.file).with_context(|| options.file.display().to_string())?;
        let (digest, text) =
            (Digest::from_parts(&[&bytes]), decode_text(&bytes, &options.encoding)?);
        drop(bytes);
        let matcher = ColumnMatcher::new(fields, &options.column, &options.ignore)?;
        ensure!(!text.trim().is_empty(), "the file is empty");
        ensure!(
            !(text.trim_start().starts_with('[') && text.trim_end().ends_with(']')),
            "the file is one JSON array; put each object on its own line, as `jq -c '.[]'` does"
        );
        let format = if text.trim_start().starts_with('{') {
            Format::JsonLines {
                keys: json_lines::collect_keys(&text)
                    .map_err(|error| add_line_number(&text, error))?,
            }
        } else {
            Format::Delimited(delimited::Header::from_text(&text, &matcher)?)
        };
        let (columns, unmapped_columns) = matcher.map_columns(format.column_names())?;
        Ok(Self { digest, unmapped_columns, text, format, columns })
    }

    pub fn has_field(&self, field: &str) -> bool {
        self.find_column_index(field).is_some()
    }

    fn find_column_index(&self, field: &str) -> Option<usize> {
        self.columns.iter().find(|(name, _)| *name == field).map(|&(_, column)| column)
    }

    /// Fails if `field` is absent and most of the first 100 values of an unmapped column satisfy
    /// `is_valid`. That column may be `field` under another name, and must not be dropped silently.
    pub fn reject_unmapped_by_values(
        &self,
        field: &str,
        is_valid: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for &column in self.unmapped_columns.iter().filter(|_| !self.has_field(field)) {
            let cells = self.rows().filter_map(|row| row.ok()?.cells.into_iter().nth(column));
            let samples = Vec::from_iter(cells.filter(|cell| !cell.is_empty()).take(100));
            let name = quote_value(&self.format.column_names()[column]);
            ensure!(
                2 * samples.iter().filter(|cell| is_valid(cell)).count() <= samples.len(),
                "no column is called {field}, and {name} may be it or another field; map it with \
                 --column FIELD={name}, or skip it with --ignore {name}"
            );
        }
        Ok(())
    }

    /// Fails if `field` is absent and an unmapped column's name starts with the first word of
    /// `field`. That column may hold the same quantity in another unit.
    pub fn reject_unmapped_by_name(&self, field: &str) -> Result<()> {
        let prefix = field.split('_').next().unwrap_or(field);
        let mut names =
            self.unmapped_columns.iter().map(|&column| &self.format.column_names()[column]);
        match names
            .find(|name| !self.has_field(field) && normalize_name(name).starts_with(prefix))
            .map(|name| quote_value(name))
        {
            Some(name) => bail!(
                "{name} may be {field} in another unit; map it with --column {field}={name}, or \
                 skip it with --ignore {name}"
            ),
            None => Ok(()),
        }
    }

    /// Prints notes about text above the header and about unmapped columns.
    pub fn print_ignored_input(&self) {
        if let Format::Delimited(header) = &self.format
            && self.text[..header.offset].contains(char::is_alphanumeric)
        {
            let line = get_line_number(&self.text, header.offset);
            eprintln!("note: the header is on line {line}; the lines above it are ignored");
        }
        let unmapped_columns = Vec::from_iter(
            self.unmapped_columns.iter().map(|&column| &*self.format.column_names()[column]),
        );
        if !unmapped_columns.is_empty() {
            eprintln!("note: ignored columns: {}", unmapped_columns.join(", "));
        }
    }

    /// Returns `.` unless the delimiter is not a comma, which is how spreadsheets export in
    /// decimal-comma locales.
    pub fn get_default_decimal_mark(&self) -> Option<char> {
        let may_use_decimal_comma =
            matches!(&self.format, Format::Delimited(header) if header.separator != b',');
        (!may_use_decimal_comma).then_some('.')
    }

    /// Adds the line number of the row at byte `offset` to `error`.
    pub fn add_line_context(&self, offset: usize, error: Error) -> Error {
        add_line_number(&self.text, (offset, error))
    }

    /// Applies `parse_row` to each row, and adds the line number to each error.
    pub fn map_rows<T>(
        &self,
        mut parse_row: impl FnMut(&Row) -> Result<T>,
    ) -> impl Iterator<Item = Result<T>> {
        self.rows().map(move |row| {
            let row = row?;
            parse_row(&row).map_err(|error| row.add_line_context(error))
        })
    }

    /// Iterates over the non-empty rows.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row<'_>>> {
        let records: Box<dyn Iterator<Item = Result<Record, LineError>>> = match &self.format {
            Format::Delimited(header) => Box::new(header.parse_records(&self.text)),
            Format::JsonLines { keys } => {
                Box::new(json_lines::parse_records(&self.text, keys, |column| {
                    self.columns.iter().any(|&(_, mapped_column)| mapped_column == column)
                }))
            }
        };
        records.map(|record| {
            let (offset, cells) = record.map_err(|error| add_line_number(&self.text, error))?;
            Ok(Row { table: self, offset, cells })
        })
    }
}

impl Row<'_> {
    /// Returns the field's text, or `None` if it is absent or empty.
    pub fn get(&self, field: &str) -> Option<&str> {
        let cell = self.cells.get(self.table.find_column_index(field)?)?;
        Some(cell.as_str()).filter(|cell| !cell.is_empty())
    }

    /// Adds the row's line number to `error`.
    pub fn add_line_context(&self, error: Error) -> Error {
        self.table.add_line_context(self.offset, error)
    }
}
