//! Parses ids and counts, which spreadsheets may have reformatted as numbers.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex_lite::Regex;

const MAX_COUNT: u64 = 1_000_000;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// How to parse an id that looks like a formatted number, such as 1,517 or 1517.0, or like
    /// a missing value, such as NA
    #[arg(long, value_name = "AS")]
    formatted_ids: Option<IdFormat>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum IdFormat {
    /// As the plain number: 1517
    Digits,
    /// Verbatim
    Text,
}

impl Options {
    /// Whether `text` is a null marker of a database, R, Python or a spreadsheet.
    pub fn is_missing(&self, text: &str) -> bool {
        const NULL_MARKERS: [&str; 12] = [
            "NULL", "null", "\\N", "NA", "N/A", "n/a", "NaN", "None", "#N/A", "#REF!", "#VALUE!",
            "#NAME?",
        ];
        NULL_MARKERS.contains(&text) && !matches!(self.formatted_ids, Some(IdFormat::Text))
    }

    /// Undoes spreadsheet number formatting in an id, as `--formatted-ids` specifies. The caller
    /// prefixes the error with the field name and `text`.
    pub fn parse_identifier(&self, text: &str) -> Result<String> {
        static SCIENTIFIC_NOTATION: LazyLock<Regex> =
            LazyLock::new(|| compile_regex(r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$"));
        ensure!(
            !self.is_missing(text),
            "stands for a missing value; keep it as an id with --formatted-ids text"
        );
        let is_numeric = text.starts_with(|character: char| character.is_ascii_digit());
        if !is_numeric || is_all_digits(text) || matches!(self.formatted_ids, Some(IdFormat::Text))
        {
            return Ok(text.into());
        }
        ensure!(
            !SCIENTIFIC_NOTATION.is_match(text),
            "has lost digits in a spreadsheet; format the column as text and export it again, or \
             keep it with --formatted-ids text"
        );
        match (extract_integer_digits(text), self.formatted_ids) {
            (None, _) => Ok(text.into()),
            (Some(digits), Some(_)) => reject_ambiguous_zeros(text).map(|()| digits),
            (Some(digits), None) => bail!(
                "may be {digits} as a spreadsheet formats it; specify --formatted-ids \
                 digits or text"
            ),
        }
    }
}

/// The caller prefixes the error with the field name and `text`.
pub fn parse_count(text: &str) -> Result<u64> {
    reject_ambiguous_zeros(text)?;
    let count = extract_integer_digits(text).context("is not an integer")?.parse().ok();
    count
        .filter(|&count| count <= MAX_COUNT)
        .with_context(|| format!("exceeds the maximum of {MAX_COUNT}"))
}

/// Rejects values such as `517.000`, whose zeros could be a thousands group or a fraction.
fn reject_ambiguous_zeros(text: &str) -> Result<()> {
    let is_ambiguous = text.len() <= 7 && (text.ends_with(".000") || text.ends_with(",000"));
    ensure!(!is_ambiguous, "could be thousands or decimals; write it in plain digits");
    Ok(())
}

fn is_all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Returns the digits of an integer that may have thousands separators and an all-zero fraction.
fn extract_integer_digits(text: &str) -> Option<String> {
    static FORMATTED_INTEGER: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(r"^(\d+|[1-9]\d{0,2}(?:[.,' \u00a0\u202f]\d{3})+)(?:[.,]0+)?$")
    });
    Some(
        FORMATTED_INTEGER.captures(text)?[1]
            .replace(|character: char| !character.is_ascii_digit(), ""),
    )
}

fn compile_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
