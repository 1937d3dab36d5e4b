//! Parses decimal numbers with a point or comma as decimal mark, and optional thousands separators.

use anyhow::{Result, bail, ensure};
use serde_json::Number;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The decimal mark, if it cannot be inferred from the file: . or ,
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal_mark: Option<String>,
}

pub struct NumberParser {
    mark: Option<char>,
}

impl NumberParser {
    /// Infers the decimal mark from the first unambiguous number in `samples`. `default_mark` is
    /// the mark that the file's format implies.
    pub fn new(
        options: &Options,
        default_mark: Option<char>,
        mut samples: impl Iterator<Item = String>,
    ) -> Self {
        let explicit_mark = options.decimal_mark.as_ref().and_then(|mark| mark.chars().next());
        let infer_mark =
            |text: String| match ['.', ','].map(|mark| parse_with_mark(&text, mark).is_some()) {
                [true, false] => Some('.'),
                [false, true] => Some(','),
                _ => None,
            };
        // If the inferred mark contradicts the format, every number must be unambiguous.
        let mark = match (samples.find_map(infer_mark), default_mark) {
            (Some(inferred_mark), Some(default_mark)) if inferred_mark != default_mark => None,
            (inferred_mark, default_mark) => inferred_mark.or(default_mark),
        };
        Self { mark: explicit_mark.or(mark) }
    }

    /// The caller prefixes the error with the field name and `text`.
    pub fn parse_number(&self, text: &str) -> Result<Number> {
        ensure!(
            !text.contains(['e', 'E']) || text.parse::<f64>().is_err(),
            "has an exponent, so it may have been rounded; write it in plain digits"
        );
        let marks = self.mark.map_or(vec!['.', ','], |mark| vec![mark]);
        let mut candidates =
            Vec::from_iter(marks.into_iter().filter_map(|mark| parse_with_mark(text, mark)));
        candidates.dedup();
        ensure!(candidates.len() < 2, "could have decimals or thousands; specify --decimal-mark");
        match (candidates.pop(), self.mark) {
            (Some(number), _) => Ok(number),
            (None, Some(mark)) => bail!("is not a number with {mark:?} as the decimal mark"),
            (None, None) => bail!("is not a number"),
        }
    }
}

/// Coordinates have no thousands separator, so either `.` or `,` is the decimal mark.
pub fn parse_degrees(text: &str) -> Result<Number> {
    NumberParser { mark: Some(if text.contains(',') { ',' } else { '.' }) }.parse_number(text)
}

/// Returns `None` if `text` is not a valid number with `mark` as its decimal mark.
fn parse_with_mark(text: &str, mark: char) -> Option<Number> {
    let text = text.trim_start_matches('+').replace('\u{2212}', "-");
    let (sign, text) = text.split_at(usize::from(text.starts_with('-')));
    let (integer_part, fraction_part) = text.split_once(mark).unwrap_or((text, "0"));
    let groups = Vec::from_iter(integer_part.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']));
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !integer_part.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let digits = groups.concat();
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_valid = !text.is_empty()
        && (groups.len() == 1 || is_grouped)
        && is_digits(&digits)
        && is_digits(fraction_part);
    let integer_part =
        Some(digits.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
    is_valid.then(|| format!("{sign}{integer_part}.{fraction_part}").parse().ok())?
}
