//! Seeded random submissions, checked against an in-memory model of a leaderboard.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use shared::types::Time;

use super::{BOARD_PATH, submit_scores};
use crate::support::*;

/// Scores and durations are fixed-point numbers with 4 decimal places.
const SCALE: i128 = 10_000;

/// A submission, or a user's aggregate of submissions.
#[derive(Clone, Copy)]
struct Score {
    value: i128,
    duration: Option<i128>,
    /// The submission time, relative to the first submission.
    offset_seconds: u64,
}

struct Player {
    aggregate: Score,
    submissions: Vec<Score>,
}

struct Model {
    mode: &'static str,
    is_ascending: bool,
    shares_ties: bool,
    players: BTreeMap<String, Player>,
}

/// A leaderboard entry: the user, the rank, and the score in decimal notation.
type Entry = (String, u64, String);

impl Model {
    fn to_config(&self) -> Value {
        json!({
            "mode": self.mode,
            "order": if self.is_ascending { "asc" } else { "desc" },
            "ties": if self.shares_ties { "shared" } else { "earliest" },
        })
    }

    fn submit_score(&mut self, user: String, score: Score) {
        let new_player = Player { aggregate: score, submissions: Vec::new() };
        let player = self.players.entry(user).or_insert(new_player);
        player.submissions.push(score);
        let iter_submissions = || player.submissions.iter();
        let candidate = match self.mode {
            "best" | "latest" => score,
            mode => Score {
                value: aggregate_values(mode, iter_submissions().map(|score| score.value)).unwrap(),
                duration: aggregate_values(
                    mode,
                    iter_submissions().filter_map(|score| score.duration),
                ),
                offset_seconds: score.offset_seconds,
            },
        };
        let current_key = player.aggregate.to_sort_key(self.is_ascending);
        match candidate.to_sort_key(self.is_ascending).cmp(&current_key) {
            // An unchanged result keeps its earlier time, which breaks ties.
            Ordering::Equal => {}
            Ordering::Greater if self.mode == "best" => {}
            _ => player.aggregate = candidate,
        }
    }

    fn rank_players(&self) -> Vec<Entry> {
        let get_key = |score: &Score| score.to_sort_key(self.is_ascending);
        let mut sorted =
            Vec::from_iter(self.players.iter().map(|(user, player)| (user, player.aggregate)));
        sorted.sort_by_key(|(_, score)| (get_key(score), score.offset_seconds));
        let build_entry = |(index, (user, score)): (usize, &(&String, Score))| {
            let better_count = if self.shares_ties {
                sorted.partition_point(|(_, other)| get_key(other) < get_key(score))
            } else {
                index
            };
            (user.to_string(), better_count as u64 + 1, format_decimal(score.value))
        };
        sorted.iter().enumerate().map(build_entry).collect()
    }
}

impl Score {
    fn generate_random(rng: &mut Rng, offset_seconds: u64) -> Self {
        let magnitude = rng.choice([1, SCALE, 3_333_333_333_333_333]).unwrap();
        Self {
            value: rng.i128(-2..=2) * magnitude,
            duration: rng.choice([None, Some(SCALE), Some(25_001)]).unwrap(),
            offset_seconds,
        }
    }

    /// A lower key ranks higher. A missing duration ranks below every duration.
    fn to_sort_key(self, is_ascending: bool) -> (i128, i128) {
        (if is_ascending { self.value } else { -self.value }, self.duration.unwrap_or(i128::MAX))
    }

    /// Returns JSON text, because `f64` cannot represent every score.
    fn to_submission_json(self, user: &str, start: Time) -> String {
        let score = format_decimal(self.value);
        let duration = self.duration.map_or("null".into(), format_decimal);
        let at = json!(start + Duration::from_secs(self.offset_seconds));
        format!(r#"{{"user": {user}, "score": {score}, "duration_ms": {duration}, "at": {at}}}"#)
    }
}

/// Returns the sum if `mode` is "sum", and otherwise the average, rounded half away from zero.
/// Returns `None` if `values` is empty.
fn aggregate_values(mode: &str, values: impl Iterator<Item = i128>) -> Option<i128> {
    let values = Vec::from_iter(values);
    let sum: i128 = values.iter().sum();
    let divisor = if mode == "sum" { 1 } else { values.len() as i128 };
    (!values.is_empty()).then(|| (2 * sum + sum.signum() * divisor) / (2 * divisor))
}

fn format_decimal(fixed_point: i128) -> String {
    let sign = if fixed_point < 0 { "-" } else { "" };
    let text = format!("{sign}{}.{:04}", fixed_point.abs() / SCALE, fixed_point.abs() % SCALE);
    text.trim_end_matches('0').trim_end_matches('.').into()
}

fn parse_entries(entries: &[Value]) -> Vec<Entry> {
    let parse_entry = |entry: &Value| {
        let user = entry["user"].as_str().unwrap().into();
        (user, entry["rank"].as_u64().unwrap(), entry["score"].to_string())
    };
    entries.iter().map(parse_entry).collect()
}

/// Checks the paginated top list, the `around` query and the `among` route against `model`.
fn assert_board_matches(app: &App, model: &Model) {
    let (expected, config) = (model.rank_players(), model.to_config());
    let get_user = |index: usize| expected[index].0.as_str();

    let top = read_all_pages(&app.backend_client, &format!("{BOARD_PATH}/top"), "entries", 4);
    assert_eq!(parse_entries(&top), expected, "{config}");

    let around =
        app.backend_client.get(&format!("{BOARD_PATH}/users/{}?around=2", get_user(9))).expect_ok();
    assert_eq!(parse_entries(around["entries"].as_array().unwrap()), expected[7..12], "{config}");

    let body = json!({ "users": [get_user(15), "unknown", get_user(1), get_user(1)] });
    let among = app.backend_client.post(&format!("{BOARD_PATH}/among"), body).expect_ok();
    let expected_among = [1, 15].map(|index| expected[index].clone());
    assert_eq!(parse_entries(among["entries"].as_array().unwrap()), expected_among, "{config}");
    assert_eq!(among["entries"][0]["place"], 1);
}

#[test]
fn ranking_matches_model_in_every_mode() {
    let (app, rng) = (App::start(), &mut Rng::with_seed(get_test_seed()));
    let start = Time::from_micros(minutes_ago(600).as_micros() / 1000 * 1000);
    for is_ascending in [false, true] {
        for mode in ["best", "latest", "sum", "average"] {
            let mut model =
                Model { mode, is_ascending, shares_ties: rng.bool(), players: BTreeMap::new() };
            app.backend_client.delete(BOARD_PATH).expect_status(204);
            app.backend_client.put(BOARD_PATH, model.to_config()).expect_ok();
            for offset_seconds in 0..120 {
                let user = rng.u32(..25).to_string();
                let score = Score::generate_random(rng, offset_seconds);
                submit_scores(&app, &score.to_submission_json(&user, start)).expect_ok();
                model.submit_score(user, score);
            }
            assert_board_matches(&app, &model);
        }
    }
}
