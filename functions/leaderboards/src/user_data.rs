//! Exporting and erasing a user's scores.

use jiff::civil::Date;
use serde::Serialize;
use shared::keys::{self, Key, LeaderboardsKey};
use shared::store::Command;
use shared::types::{Name, User};
use shared::user_data::{NoSection, Step, StepResult, UserData, parse_entity_id};
use shared::{Error, Result, Store};

use crate::board::Board;
use crate::entry::{BoardEntry, decode_entries};
use crate::rankings::ListUserRows;

pub struct LeaderboardsUserData;

impl UserData for LeaderboardsUserData {
    type KeyKind = LeaderboardsKey;
    type Section = NoSection;

    async fn export_key(kind: LeaderboardsKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        if kind == LeaderboardsKey::Players
            && let Some(board_name) = load_board_name(step.store, key).await?
        {
            let scores = export_scores(step.store, &board_name, key.last_part(), step.user).await?;
            return StepResult::from_records("scores", scores);
        }
        Ok(StepResult::default())
    }

    async fn erase_key(kind: LeaderboardsKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        match kind {
            LeaderboardsKey::Players => {
                if let Some(board_name) = load_board_name(step.store, key).await? {
                    Board::delete_scores(step.store, &board_name, Some(step.user)).await?;
                }
            }
            // Erased together with `Players`.
            LeaderboardsKey::Ranking => {}
            // Holds no user data.
            LeaderboardsKey::Board => {}
        }
        Ok(StepResult::default())
    }
}

#[derive(Serialize)]
struct ExportedScore {
    board: Name,
    period: Option<String>,
    #[serde(flatten)]
    entry: BoardEntry,
}

/// Returns the name of the board that `key` belongs to.
async fn load_board_name(store: &Store, key: &Key) -> Result<Option<Name>> {
    store.run_command(Command::new("HGET", keys::board(parse_entity_id(key)?)).arg("name")).await
}

/// Returns the entry of `user`, if any, in the period that starts on `day`. As in a key name, `day`
/// is `YYYYMMDD` without leading zeros.
async fn export_scores(
    store: &Store,
    board_name: &Name,
    day: &str,
    user: &User,
) -> Result<Vec<ExportedScore>> {
    let period_start = format!("{day:0>8}").parse::<Date>().map_err(Error::internal)?;
    Board::run_with_config(store, board_name, async |board| {
        let script = ListUserRows {
            board: board.to_include(&[period_start]),
            usernames: vec![user.as_str()],
        };
        let Some(reply) = store.run_script(script).await? else { return Ok(None) };
        let scores = decode_entries(&reply.rows, board.config.order)?.into_iter().map(|entry| {
            let period = board.config.period.format_label(period_start);
            ExportedScore { board: board_name.clone(), period, entry }
        });
        Ok(Some(scores.collect()))
    })
    .await
}
