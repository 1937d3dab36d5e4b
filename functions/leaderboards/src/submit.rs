//! Submitting scores.

use std::time::Duration;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;
use shared::includes::BatchInclude;
use shared::store::{from_json, to_json};
use shared::types::{BoundedJson, ClientTimestamp, Name, Time, User, nullable};
use shared::{Error, Result, Store, script, script_include, script_reply, script_row};

use crate::board::{Board, BoardInclude};
use crate::config::ScoreMode;
use crate::decimal::Decimal;
use crate::entry::{BoardEntry, RankingRow, decode_entries, omit_excess_data};
use crate::period::{BoardPeriod, RETAINED_PERIOD_COUNT};

script! {
    struct SubmitScores<'a> {
        board: BoardInclude,
        board_name: &'a str,
        mode: ScoreMode,
        order_json: String,
        period_ttls_ms: Vec<Option<Duration>>,
        submissions: Vec<SubmissionRow<'a>>,
        batch: BatchInclude,
        big_integer: BigIntegerInclude,
    }
    deduplicated "submit-scores.lua" -> Option<SubmitReply>
}

script_include! {
    /// Integers that are too large for a double.
    struct BigIntegerInclude {}
    "big-integer.lua"
}

script_row! {
    struct SubmissionRow<'a> { fields: String, data: Option<&'a str> }
}

script_reply! {
    struct SubmitReply {
        /// The one-based index of the submission that overflows, or 0.
        overflow_index: usize,
        rows: Vec<RankingRow>,
        order_json: String,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ScoreSubmission {
    user: User,
    score: Decimal,
    duration_ms: Option<DurationMs>,
    at: Option<ClientTimestamp>,
    #[serde(default, deserialize_with = "nullable")]
    data: Option<BoundedJson>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Decimal")]
struct DurationMs(Decimal);

shared::schema!(DurationMs = { "type": "number", "minimum": 0, "description": "In milliseconds, with up to 4 decimal places." });

impl TryFrom<Decimal> for DurationMs {
    type Error = &'static str;

    fn try_from(millis: Decimal) -> Result<Self, Self::Error> {
        (millis.0 >= 0).then_some(Self(millis)).ok_or("must not be negative")
    }
}

impl Board {
    /// Applies `submissions` in order, atomically. Returns the resulting entry of each.
    pub async fn submit_scores(
        store: &Store,
        name: &Name,
        submissions: &[ScoreSubmission],
    ) -> Result<Vec<BoardEntry>> {
        Self::run_with_config(store, name, async |board| {
            let script = board.build_submit_script(name, submissions, store.now())?;
            store.run_script(script).await?.map(SubmitReply::try_into_entries).transpose()
        })
        .await
    }

    fn build_submit_script<'a>(
        &self,
        name: &'a Name,
        submissions: &'a [ScoreSubmission],
        now: Time,
    ) -> Result<SubmitScores<'a>> {
        let periods = self.list_retained_periods(now);
        let build_row = |(index, submission): (usize, &'a ScoreSubmission)| {
            // Submissions without `at` get increasing times, in the order of the batch.
            let default_at =
                Time::from_micros(now.as_micros() - (submissions.len() - 1 - index) as i64);
            let at = submission.at.map_or(default_at, |at| at.clamp_to_now(now));
            let period_start = self.get_period_start(at);
            let Some(period_index) = periods.iter().position(|&start| start == period_start) else {
                return Err(Error::invalid_field(
                    format!("scores[{index}].at"),
                    format_args!("is before the {RETAINED_PERIOD_COUNT} retained periods"),
                ));
            };
            let time_marker = if submission.at.is_none() { "+" } else { "" };
            let score = encode_big_integer(self.config.order.apply_sign(submission.score.0));
            let duration =
                submission.duration_ms.map(|DurationMs(millis)| encode_big_integer(millis.0));
            let fields = format!(
                "{} {} {:016}{time_marker} {score} {}",
                period_index + 1,
                submission.user.as_str(),
                at.as_micros(),
                duration.unwrap_or_default(),
            );
            Ok(SubmissionRow { fields, data: submission.data.as_ref().map(BoundedJson::as_str) })
        };
        Ok(SubmitScores {
            board: self.to_include(&periods),
            board_name: name.as_str(),
            mode: self.config.mode,
            order_json: to_json(&self.config.order),
            period_ttls_ms: periods.iter().map(|&start| self.get_period_ttl(start, now)).collect(),
            submissions: submissions.iter().enumerate().map(build_row).collect::<Result<_>>()?,
            batch: BatchInclude {},
            big_integer: BigIntegerInclude {},
        })
    }

    /// Includes an extra day to cover any time zone. Reads enforce retention by date, not by TTL.
    fn get_period_ttl(&self, period_start: Date, now: Time) -> Option<Duration> {
        let retention_end = period_start + self.config.period.to_span(RETAINED_PERIOD_COUNT);
        let day_count = (retention_end - self.get_period_start(now)).get_days() + 1;
        (self.config.period != BoardPeriod::None)
            .then_some(Duration::from_hours(24) * day_count.unsigned_abs())
    }
}

impl SubmitReply {
    fn try_into_entries(self) -> Result<Vec<BoardEntry>> {
        if let Some(index) = self.overflow_index.checked_sub(1) {
            return Err(Error::invalid_field(
                format!("scores[{index}].score"),
                "would overflow the user's total on this board",
            ));
        }
        decode_entries(&self.rows, from_json(&self.order_json)?).map(omit_excess_data)
    }
}

/// Returns the format that `big_integer.parse` reads.
fn encode_big_integer(units: i64) -> String {
    format!("{},{}", units.div_euclid(1_000_000), units.rem_euclid(1_000_000))
}
