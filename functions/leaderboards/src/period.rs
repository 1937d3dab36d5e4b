//! The days, weeks or months after which a board resets.

use jiff::civil::Date;
use jiff::{Span, ToSpan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Includes the current period.
pub const RETAINED_PERIOD_COUNT: i32 = 12;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BoardPeriod {
    #[default]
    None,
    Day,
    Week,
    Month,
}

impl BoardPeriod {
    /// Returns the first day of the period that contains `date`.
    pub fn get_start_date(self, date: Date) -> Date {
        match self {
            Self::None => Date::ZERO,
            Self::Day => date,
            Self::Week => date - date.weekday().to_monday_zero_offset().days(),
            Self::Month => date.first_of_month(),
        }
    }

    /// Returns the length of `count` periods.
    pub fn to_span(self, count: i32) -> Span {
        match self {
            Self::None => Span::new(),
            Self::Day => count.days(),
            Self::Week => count.weeks(),
            Self::Month => count.months(),
        }
    }

    pub fn format_label(self, start: Date) -> Option<String> {
        let format = match self {
            Self::None => return None,
            Self::Day => "%Y-%m-%d",
            Self::Week => "%G-W%V",
            Self::Month => "%Y-%m",
        };
        Some(start.strftime(format).to_string())
    }
}
