//! Line-based access to the file's text, and line numbers for errors.

use anyhow::Error;

/// The byte offset of a line that cannot be parsed, and the error.
pub type LineError = (usize, Error);

/// The byte offset of a row, and its cells in column order.
pub type Record = (usize, Vec<String>);

pub fn add_line_number(text: &str, (offset, error): LineError) -> Error {
    error.context(format!("line {}", get_line_number(text, offset)))
}

/// Returns the 1-based number of the first non-empty line at or after byte `offset`.
pub fn get_line_number(text: &str, offset: usize) -> usize {
    let rest = text.get(offset..).unwrap_or_default().trim_start_matches(['\r', '\n']);
    let before = &text[..text.len() - rest.len()];
    1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count()
}

/// Yields each non-blank line with its byte offset.
pub fn split_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.split_inclusive(['\r', '\n']).scan(0, |offset, line| {
        *offset += line.len();
        Some((*offset - line.len(), line))
    });
    lines.filter(|(_, line)| !line.trim().is_empty())
}
