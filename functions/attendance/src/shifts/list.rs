//! Listing a user's or a site's shifts.

use jiff::civil::Date;
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::Serialize;
use shared::keys::Bucket;
use shared::store::Command;
use shared::types::LexCursor;
use shared::{Error, Result, Store};

use super::record::{Shift, ShiftFilter, get_retention_bound};

/// The length of a record's prefix `<in_us> <id>`, which determines its order.
const SORT_KEY_LENGTH: usize = 34;

/// An inclusive range of dates in the sites' time zones. The default is unbounded.
#[derive(Clone, Copy, Default)]
pub struct DateRange {
    from: Option<Date>,
    to: Option<Date>,
}

impl DateRange {
    pub fn parse(from: Option<&str>, to: Option<&str>) -> Result<Self> {
        let from = from.map(|value| parse_date("from", value)).transpose()?;
        let to = to.map(|value| parse_date("to", value)).transpose()?;
        if from.zip(to).is_some_and(|(from, to)| to < from) {
            return Err(Error::invalid_field("to", "must not be before `from`"));
        }
        Ok(Self { from, to })
    }

    fn contains_date(self, date: Date) -> bool {
        self.from.is_none_or(|from| from <= date) && self.to.is_none_or(|to| date <= to)
    }
}

fn parse_date(field: &'static str, value: &str) -> Result<Date> {
    let date = Date::strptime("%Y-%m-%d", value).ok();
    date.filter(|date| (1971..2200).contains(&date.year()))
        .ok_or_else(|| Error::invalid_field(field, "must be a date, such as 2026-03-01"))
}

/// Returns the record prefix for `offset_hours` after the start of `date` in UTC.
fn format_bound(date: Date, offset_hours: i64) -> String {
    let midnight = Offset::UTC.to_timestamp(date.into()).unwrap_or_default();
    format!("{:016}", midnight.as_microsecond() + offset_hours * 3_600_000_000)
}

#[derive(Serialize, JsonSchema)]
pub struct ListShiftsResponse {
    pub(super) shifts: Vec<Shift>,
    pub(super) next: Option<LexCursor>,
}

impl ListShiftsResponse {
    pub fn is_empty(&self) -> bool {
        self.shifts.is_empty()
    }
}

/// Returns a page of the shifts that started within `dates`, earliest first.
pub async fn list_shifts(
    store: &Store,
    filter: ShiftFilter<'_>,
    dates: DateRange,
    limit: usize,
    cursor: Option<LexCursor>,
) -> Result<ListShiftsResponse> {
    let buckets = match filter {
        ShiftFilter::User(user) => vec![Bucket::from_name(user.as_str())],
        ShiftFilter::Site(_) => Bucket::iter_all().collect(),
    };
    // UTC offsets range from -12 to +14 hours.
    let lower_bounds = [
        dates.from.map(|from| format_bound(from, -14)),
        cursor.map(|cursor| cursor.0 + "~"),
        Some(get_retention_bound(store)),
    ];
    let mut lower_bound = lower_bounds.into_iter().flatten().max().unwrap_or_default();
    let upper_bound = dates.to.map_or("+".into(), |to| format!("({}", format_bound(to, 24 + 12)));
    // One bucket's expected share of the page, with a margin for uneven distribution.
    let batch_size = (2 * limit / buckets.len() + 8).min(limit + 1);

    let mut matches = Vec::new();
    while matches.len() <= limit {
        let build_read = |&bucket| {
            let command =
                Command::new("ZRANGEBYLEX", filter.to_key(bucket)).arg(format!("[{lower_bound}"));
            command.arg(&*upper_bound).arg("LIMIT").arg("0").arg(batch_size)
        };
        let batches: Vec<Vec<String>> = store.run_commands(buckets.iter().map(build_read)).await?;
        // A bucket with a full batch may have more, so the merge is complete only up to its end.
        let complete_until =
            batches.iter().filter_map(|batch| batch.get(batch_size - 1)).min().cloned();
        let mut records = batches.concat();
        records.retain(|record| {
            complete_until.as_ref().is_none_or(|last_record| record <= last_record)
        });
        records.sort();
        for record in records {
            let shift = Shift::from_record(&record)?;
            if dates.contains_date(shift.state.date) {
                matches.push((record[..SORT_KEY_LENGTH].to_owned(), shift));
            }
        }
        let Some(last_record) = complete_until else { break };
        lower_bound = format!("{}~", &last_record[..SORT_KEY_LENGTH]);
    }
    let next = (matches.len() > limit).then(|| LexCursor(matches[limit - 1].0.clone()));
    let shifts = matches.into_iter().take(limit).map(|(_, shift)| shift).collect();
    Ok(ListShiftsResponse { shifts, next })
}
