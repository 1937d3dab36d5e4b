//! Parses CSV, detecting the separator and skipping any preamble above the header.

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};

use super::columns::ColumnMatcher;
use super::lines::{LineError, Record, split_lines};
use crate::import::text::normalize_name;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The number of non-blank lines in which to search for the header.
const MAX_HEADER_SEARCH_LINES: usize = 50;

pub struct Header {
    pub offset: usize,
    pub names: Vec<String>,
    pub separator: u8,
    /// Every normalized column name that can match a field.
    known_names: Vec<String>,
}

impl Header {
    /// Selects the first line that consists mostly of known column names, or else the line with
    /// the most known names.
    pub fn from_text(text: &str, matcher: &ColumnMatcher) -> Result<Self> {
        let candidates =
            split_lines(text).take(MAX_HEADER_SEARCH_LINES).flat_map(|(offset, line)| {
                SEPARATORS.map(|separator| {
                    let names = read_csv_records(line, separator)
                        .next()
                        .as_ref()
                        .map(extract_cells)
                        .unwrap_or_default();
                    (matcher.count_matching_fields(&names), offset, names, separator)
                })
            });
        let best = candidates.filter(|&(known_count, ..)| known_count > 0).min_by_key(
            |(known_count, _, names, _)| {
                (!is_mostly_known(*known_count, names)).then_some(std::cmp::Reverse(*known_count))
            },
        );
        let (_, offset, names, separator) = best.with_context(|| {
            format!(
                "no line is a header with any of the columns {}; add one, or map columns \
                 with --column FIELD=COLUMN",
                matcher.format_field_names()
            )
        })?;
        Ok(Self { offset, names, separator, known_names: matcher.list_known_names() })
    }

    pub fn parse_records(&self, text: &str) -> impl Iterator<Item = Result<Record, LineError>> {
        let text = &text[self.offset..];
        let get_offset = |record: &StringRecord| {
            record.position().map_or(0, |position| position.byte() as usize)
        };
        let mut records = read_csv_records(text, self.separator).skip(1).peekable();
        let rows = std::iter::from_fn(move || {
            let (record, next) = (records.next()?, records.peek().map(get_offset));
            let raw = &text[get_offset(&record)..next.unwrap_or(text.len())];
            let (offset, cells) = (self.offset + get_offset(&record), extract_cells(&record));
            let is_unterminated = next.is_none() && !raw.ends_with(['\r', '\n']);
            Some(match self.is_data_row(raw, &cells, is_unterminated) {
                Ok(is_data_row) => is_data_row.then_some(Ok((offset, cells))),
                Err(error) => Some(Err((offset, error))),
            })
        });
        rows.flatten()
    }

    /// Returns false for a blank row or a repeated header, and fails for an ambiguous row.
    /// `is_unterminated` means that the file ends in this row without a newline.
    fn is_data_row(&self, raw: &str, cells: &[String], is_unterminated: bool) -> Result<bool> {
        let separator = char::from(self.separator);
        validate_quotes(raw.trim_start_matches(['\r', '\n', '\u{feff}']), separator)?;
        let (row_width, header_width) = (get_trimmed_width(cells), get_trimmed_width(&self.names));
        let is_known = |cell: &&String| {
            cell.contains(char::is_alphabetic) && self.known_names.contains(&normalize_name(cell))
        };
        // Concatenated exports repeat the header.
        let is_repeated_header = || {
            cells
                .iter()
                .zip(&self.names)
                .all(|(cell, name)| normalize_name(cell) == normalize_name(name))
        };
        let known_count = cells.iter().filter(is_known).count();
        if row_width == 0 || (known_count > 0 && row_width == header_width && is_repeated_header())
        {
            return Ok(false);
        }
        ensure!(
            !is_mostly_known(known_count, cells),
            "this is a header with other columns than the first; import the two parts separately"
        );
        ensure!(
            row_width <= header_width,
            "the row has more cells than the header; quote any cell that contains \
             {separator:?}"
        );
        ensure!(
            cells.len() >= header_width || (cells.len() > 1 && !is_unterminated),
            "the row has fewer cells than the header, as in a footer or a truncated file; \
             remove it, or add its {separator:?}s"
        );
        Ok(true)
    }
}

/// Whether `known_count` is at least 2 and more than half of the non-empty `cells`.
fn is_mostly_known(known_count: usize, cells: &[String]) -> bool {
    known_count > 1 && 2 * known_count > cells.iter().filter(|cell| !cell.is_empty()).count()
}

/// Returns the number of cells, excluding trailing empty ones.
fn get_trimmed_width(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// Rejects malformed quoting that the `csv` crate accepts. It would drop the quotes from
/// `"Big" pan`, or merge the rows between `"big` and `15" wide` into one cell.
fn validate_quotes(mut row: &str, separator: char) -> Result<()> {
    while row.contains('"') {
        if let Some(mut rest) = row.trim_start_matches(' ').strip_prefix('"') {
            ensure!(row.starts_with('"'), "a space stands before a quotation mark; remove it");
            row = loop {
                let Some((_, after)) = rest.split_once('"') else {
                    bail!("a quotation mark is opened and never closed");
                };
                match after.strip_prefix('"') {
                    Some(inside) => rest = inside,
                    None => break after.trim_start_matches(' '),
                }
            };
            ensure!(
                row.is_empty() || row.starts_with([separator, '\r', '\n']),
                "a cell starts with a quotation mark and does not end with one; quote the entire \
                 cell, and double the quotation marks inside it"
            );
        }
        row = row.split_once(separator).map_or("", |(_, rest)| rest);
    }
    Ok(())
}

fn read_csv_records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    let builder = builder.delimiter(separator).has_headers(false).flexible(true);
    let records = builder.from_reader(text.as_bytes()).into_records();
    records.map(|record| record.expect("flexible parsing of an in-memory string cannot fail"))
}

fn extract_cells(record: &StringRecord) -> Vec<String> {
    record.iter().map(|cell| cell.trim_start_matches('\u{feff}').trim().into()).collect()
}
