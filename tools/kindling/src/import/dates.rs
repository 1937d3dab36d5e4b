//! Parses timestamps in the formats that programs and spreadsheets export.

use anyhow::{Context, Result, bail};
use jiff::civil::{DateTime, date};
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The time zone of timestamps without an offset, as in Europe/Oslo [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// The field order of a date such as 01/02/2026, if it cannot be inferred from the file
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum DateOrder {
    /// Day, month, year
    Dmy,
    /// Month, day, year
    Mdy,
}

/// Two-digit years come first, since `%Y` would parse `26` as the year 26.
const MONTH_NAME_FORMATS: [&str; 8] = [
    "%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%y", "%d-%b-%Y", "%d/%b/%Y",
];
const TIME_FORMATS: [&str; 6] =
    ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S%.f %p", ":%H:%M:%S"];
const OFFSET_FORMATS: [&str; 3] = ["", " %z", " %:z"];

pub struct DateParser {
    zone: TimeZone,
    order: Option<DateOrder>,
}

/// A timestamp, and whether the default time zone was applied because the text had no offset.
pub struct ParsedTime {
    pub time: Timestamp,
    pub zone_assumed: bool,
}

impl DateParser {
    /// Infers the date order from the first of `samples` whose day is greater than 12.
    pub fn new(options: &Options, mut samples: impl Iterator<Item = String>) -> Result<Self> {
        let zone = match &options.time_zone {
            Some(name) => TimeZone::get(name).ok().with_context(|| {
                format!("--time-zone {name} is not an IANA time zone name, such as Europe/Oslo")
            })?,
            None => TimeZone::UTC,
        };
        let infer_order = |text: String| match split_numeric_date(&text)? {
            (13.., ..=12, _) => Some(DateOrder::Dmy),
            (..=12, 13.., _) => Some(DateOrder::Mdy),
            _ => None,
        };
        Ok(Self { zone, order: options.date_order.or_else(|| samples.find_map(infer_order)) })
    }

    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    /// The caller prefixes the error with the field name and `text`.
    pub fn parse_time(&self, text: &str) -> Result<ParsedTime> {
        let from_absolute = |time| ParsedTime { time, zone_assumed: false };
        let from_local =
            |local| Ok(ParsedTime { time: self.zone.to_timestamp(local)?, zone_assumed: true });
        if let Some(local) = parse_compact_datetime(text) {
            return from_local(local);
        }
        if let Some(time) = text.parse().ok().or_else(|| parse_unix_time(text)) {
            return Ok(from_absolute(time));
        }
        if let Some(local) = text.parse().ok().or_else(|| parse_spreadsheet_serial(text)) {
            return from_local(local);
        }
        if let Ok(time) = rfc2822::parse(text) {
            return Ok(from_absolute(time.timestamp()));
        }

        let words = text.split([' ', ',', '\u{a0}', '\u{202f}']).filter(|word| !word.is_empty());
        let words =
            words.map(|word| if matches!(word, "UTC" | "GMT" | "Z") { "+0000" } else { word });
        let text = Vec::from_iter(words).join(" ");
        for date_format in self.list_date_formats(&text)? {
            for (time_format, offset_format) in TIME_FORMATS.iter().flat_map(|time_format| {
                OFFSET_FORMATS.map(|offset_format| (time_format, offset_format))
            }) {
                let Ok(parts) =
                    strtime::parse([&date_format, *time_format, offset_format].concat(), &text)
                else {
                    continue;
                };
                if let Ok(time) = parts.to_timestamp() {
                    return Ok(from_absolute(time));
                } else if let Ok(local) = parts.to_datetime() {
                    return from_local(local);
                }
            }
        }
        match (split_numeric_date(&text), self.order) {
            (Some(_), Some(DateOrder::Dmy)) => bail!("is not a time in day, month, year order"),
            (Some(_), Some(DateOrder::Mdy)) => bail!("is not a time in month, day, year order"),
            _ => bail!("is not a time; use a format such as 2026-03-01T09:30:00Z"),
        }
    }

    fn list_date_formats(&self, text: &str) -> Result<Vec<String>> {
        let Some((first, second, separator)) = split_numeric_date(text) else {
            let year_first = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"];
            return Ok(year_first
                .into_iter()
                .chain(MONTH_NAME_FORMATS)
                .map(String::from)
                .collect());
        };
        let prefix = match self.order {
            Some(DateOrder::Mdy) => format!("%m{separator}%d{separator}"),
            None if first != second && first.max(second) <= 12 => {
                bail!("could be day first or month first; specify --date-order dmy or mdy")
            }
            _ => format!("%d{separator}%m{separator}"),
        };
        Ok(vec![format!("{prefix}%y"), format!("{prefix}%Y")])
    }
}

/// Returns the first two numbers of a date such as 31/07/2026, and their separator.
fn split_numeric_date(text: &str) -> Option<(u8, u8, char)> {
    let separator = text
        .chars()
        .find(|character| !character.is_ascii_digit())
        .filter(|&character| "/.-".contains(character))?;
    let mut parts = text.splitn(3, separator);
    let (first, second, _year) = (parts.next()?, parts.next()?, parts.next()?);
    Some((first.parse().ok()?, second.parse().ok()?, separator))
}

/// Parses digits with an optional decimal point or comma, and no sign or exponent.
fn parse_unsigned_decimal(text: &str) -> Option<f64> {
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte));
    is_decimal.then(|| text.replace(',', ".").parse().ok())?
}

/// Parses a timestamp without separators, such as 202603010930, which as Unix time is in the 1970s.
fn parse_compact_datetime(text: &str) -> Option<DateTime> {
    let format = match text.len() {
        12 => "%Y%m%d%H%M",
        14 => "%Y%m%d%H%M%S",
        _ => return None,
    };
    DateTime::strptime(format, text).ok().filter(|time| (1970..2100).contains(&time.year()))
}

/// Infers the unit from the magnitude, which works for any time after 1973.
fn parse_unix_time(text: &str) -> Option<Timestamp> {
    let micros = match parse_unsigned_decimal(text)? {
        ..1e8 => return None,
        seconds @ ..1e11 => seconds * 1e6,
        millis @ ..1e14 => millis * 1e3,
        micros @ ..1e17 => micros,
        nanos => nanos / 1e3,
    };
    Timestamp::from_microsecond(micros.round() as i64).ok()
}

/// Parses a spreadsheet serial date (days since 1899-12-30), which an unformatted cell exports.
fn parse_spreadsheet_serial(text: &str) -> Option<DateTime> {
    let days = parse_unsigned_decimal(text).filter(|days| (25_569.0..100_000.0).contains(days))?;
    let since_epoch = SignedDuration::from_millis((days * 86_400_000.0).round() as i64);
    date(1899, 12, 30).at(0, 0, 0, 0).checked_add(since_epoch).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_first_sample(samples: &[&str], time_zone: Option<&str>) -> Result<String> {
        let options = Options { time_zone: time_zone.map(Into::into), date_order: None };
        let dates = DateParser::new(&options, samples.iter().map(|&text| text.into()))?;
        Ok(dates.parse_time(samples[0])?.time.to_string())
    }

    #[test]
    fn all_formats_parse_to_same_timestamp() {
        for text in [
            "2026-07-31T22:30:00Z",
            "2026-08-01T00:30:00+02:00",
            "2026-08-01 00:30:00 +0200",
            "2026-07-31 22:30:00+00",
            "2026-07-31 22:30:00 UTC",
            "2026-07-31 22:30",
            "2026/07/31 22:30:00",
            "31.07.2026 22:30",
            "31/07/26 22:30:00",
            "31-07-2026 22:30:00.000",
            "7/31/2026 10:30 PM",
            "7/31/26, 10:30:00\u{202f}pm",
            "31 Jul 2026 22:30",
            "31-Jul-26 22:30",
            "July 31, 2026 10:30 PM",
            "31/Jul/2026:22:30:00 +0000",
            "Fri, 31 Jul 2026 22:30:00 GMT",
            "202607312230",
            "20260731223000",
            "1785537000",
            "1785537000.0",
            "1785537000000",
            "1785537000000000",
            "46234.9375",
            "46234,9375",
        ] {
            assert_eq!(
                parse_first_sample(&[text], None).expect(text),
                "2026-07-31T22:30:00Z",
                "{text}"
            );
        }
    }

    #[test]
    fn time_zone_applies_only_without_offset() {
        let parse_in_oslo = |text| parse_first_sample(&[text], Some("Europe/Oslo")).unwrap();
        assert_eq!(parse_in_oslo("2026-07-31 12:00"), "2026-07-31T10:00:00Z");
        assert_eq!(parse_in_oslo("2026-07-31 12:00Z"), "2026-07-31T12:00:00Z");
    }

    #[test]
    fn date_order_is_inferred_from_samples() {
        assert_eq!(
            parse_first_sample(&["01/02/2026", "13/02/2026"], None).unwrap(),
            "2026-02-01T00:00:00Z"
        );
        assert_eq!(
            parse_first_sample(&["01/02/2026", "02/13/2026"], None).unwrap(),
            "2026-01-02T00:00:00Z"
        );
        assert!(
            parse_first_sample(&["01/02/2026"], None)
                .unwrap_err()
                .to_string()
                .contains("--date-order")
        );
    }

    #[test]
    fn invalid_timestamps_are_rejected() {
        for text in ["yesterday", "31/02/2026", "1.78554E+12", "22:30", "2026", "2026-07-31 25:00"]
        {
            assert!(parse_first_sample(&[text], None).is_err(), "{text}");
        }
    }
}
