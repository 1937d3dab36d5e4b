//! Exporting a site's shifts as CSV.

use shared::error::Code;
use shared::types::{Name, Time};
use shared::{Result, Store};

use super::list::{DateRange, list_shifts};
use super::record::{Shift, ShiftFilter};

/// With names of the maximum length, this many rows fit in Lambda's 6 MB response limit.
const MAX_ROW_COUNT: usize = 15_000;
const MONTH_PREFIXES: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Returns the file, and whether it has no shifts. No name contains a comma or a quotation mark, so
/// no cell needs quoting.
pub async fn export_csv(store: &Store, site: &Name, dates: DateRange) -> Result<(String, bool)> {
    let page = list_shifts(store, ShiftFilter::Site(site), dates, MAX_ROW_COUNT, None).await?;
    if page.next.is_some() {
        return Err(Code::TooLarge.with_detail(format!(
            "A CSV export is limited to {MAX_ROW_COUNT} shifts. Narrow the range with `from` and `to`."
        )));
    }
    let header = "id,user,in,out,hours,time_zone,corrected\r\n".to_owned();
    Ok((page.shifts.iter().fold(header, |csv, shift| csv + &format_row(shift)), page.is_empty()))
}

/// Times are in the site's time zone, in a format that spreadsheets parse. `hours` is elapsed time,
/// so it is correct across a daylight saving transition.
fn format_row(Shift { id, state }: &Shift) -> String {
    let format_time =
        |time: Time| state.time_zone.to_local_time(time).strftime("%Y-%m-%d %H:%M:%S").to_string();
    let format_hours =
        |end: Time| format!("{:.2}", (end.as_micros() - state.start.as_micros()) as f64 / 3.6e9);
    let (end, hours) =
        state.end.map(|end| (format_time(end), format_hours(end))).unwrap_or_default();
    let (user, zone) = (escape_name(id.user.as_str()), state.time_zone.name());
    format!(
        "{},{user},{},{end},{hours},{zone},{}\r\n",
        id.id,
        format_time(state.start),
        state.corrected
    )
}

/// Prefixes an apostrophe if a spreadsheet would parse `name` as a formula, a number, a date or a
/// boolean. No name starts with an apostrophe, so this is reversible.
fn escape_name(name: &str) -> String {
    let lowercase_name = name.to_ascii_lowercase();
    let is_date = MONTH_PREFIXES.iter().any(|month| lowercase_name.starts_with(month))
        && lowercase_name.ends_with(|character: char| character.is_ascii_digit());
    let is_safe = name.starts_with(char::is_alphabetic)
        && !is_date
        && !matches!(&*lowercase_name, "true" | "false");
    format!("{}{name}", if is_safe { "" } else { "'" })
}
