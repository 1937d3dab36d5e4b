//! Loading, configuring and deleting a board.
//!
//! The config determines which keys a script needs. The process therefore caches it, and each
//! script checks that it is still current.

use std::cell::RefCell;
use std::collections::HashMap;

use jiff::civil::Date;
use shared::error::Code;
use shared::keys::{self, Key};
use shared::store::{Command, from_json, to_json};
use shared::types::{Name, Time, User};
use shared::{Digest, Result, Store, script, script_include, script_row};

use crate::config::{BoardConfig, TiePolicy};
use crate::period::RETAINED_PERIOD_COUNT;

const MAX_CACHED_BOARDS: usize = 1000;

thread_local!(static BOARD_CACHE: RefCell<HashMap<Digest, Board>> = RefCell::default());

script_include! {
    /// One board. Its scripts return nil if `config_version` is outdated.
    pub(crate) struct BoardInclude {
        board_key: Key,
        periods: Vec<PeriodKeys>,
        config_version: String,
        ties_share_rank: bool,
    }
    "board.lua"
}

script_row! {
    pub(crate) struct PeriodKeys { ranking_key: Key, players_key: Key }
}

script! {
    struct ConfigureBoard {
        board: BoardInclude,
        is_compatible: bool,
        new_version: Digest,
        config_json: String,
    }
    deduplicated "configure-board.lua" -> Option<bool>
}

script! {
    struct DeleteScores<'a> { board: BoardInclude, username: Option<&'a str> }
    deduplicated "delete-scores.lua" -> Option<()>
}

#[derive(Clone)]
pub struct Board {
    id: Digest,
    config_version: String,
    pub config: BoardConfig,
}

impl Board {
    pub async fn load(store: &Store, name: &Name) -> Result<Self> {
        let id = hash_board_name(name);
        let (version, config_json): (Option<String>, Option<String>) = store
            .run_command(Command::new("HMGET", keys::board(id)).arg("version").arg("config"))
            .await?;
        let config = from_json(config_json.as_deref().unwrap_or("{}"))?;
        let board = Self { id, config_version: version.unwrap_or_default(), config };
        BOARD_CACHE.with_borrow_mut(|cache| {
            if cache.len() == MAX_CACHED_BOARDS {
                cache.clear();
            }
            cache.insert(id, board.clone())
        });
        Ok(board)
    }

    /// Runs `operation` with the cached config, and again with a reloaded one if it returns `None`
    /// (the config is outdated) or a client error (which the cached config may have caused).
    pub(crate) async fn run_with_config<T>(
        store: &Store,
        name: &Name,
        operation: impl AsyncFn(&Self) -> Result<Option<T>>,
    ) -> Result<T> {
        let id = hash_board_name(name);
        let cached_board = BOARD_CACHE
            .with_borrow(|cache| cache.get(&id).cloned())
            .unwrap_or(Self { id, config_version: String::new(), config: BoardConfig::default() });
        match operation(&cached_board).await {
            Ok(Some(output)) => return Ok(output),
            Err(error) if !error.is_client_error() => return Err(error),
            _ => {}
        }
        loop {
            if let Some(output) = operation(&Self::load(store, name).await?).await? {
                return Ok(output);
            }
        }
    }

    /// Atomically replaces the config with the result of `apply_change`, and returns that result.
    pub async fn update_config(
        store: &Store,
        name: &Name,
        apply_change: impl Fn(&BoardConfig) -> Result<BoardConfig>,
    ) -> Result<BoardConfig> {
        let stored_config = Self::run_with_config(store, name, async |board| {
            let config = apply_change(&board.config)?;
            let config_json = to_json(&config);
            let script = ConfigureBoard {
                board: board.to_include(&board.list_stored_periods(store.now())),
                is_compatible: board.config.is_compatible_with(&config),
                // An unchanged config keeps its version, so cached copies stay current.
                new_version: Digest::from_parts(&[&config_json]),
                config_json,
            };
            Ok(store.run_script(script).await?.map(|is_stored| is_stored.then_some(config)))
        });
        stored_config.await?.ok_or_else(|| {
            Code::BoardInUse.with_detail(format!(
                "Board `{}` has scores, so only `ties` and `readers` can change. Send its other \
                 settings unchanged, or delete it first.",
                name.as_str()
            ))
        })
    }

    /// Deletes the scores of `user` from every period, or the board and its config for `None`.
    pub async fn delete_scores(store: &Store, name: &Name, user: Option<&User>) -> Result<()> {
        Self::run_with_config(store, name, async |board| {
            let board = board.to_include(&board.list_stored_periods(store.now()));
            store.run_script(DeleteScores { board, username: user.map(User::as_str) }).await
        })
        .await
    }

    pub(crate) fn get_period_start(&self, time: Time) -> Date {
        self.config.period.get_start_date(self.config.time_zone.to_local_time(time).date())
    }

    /// Returns the start dates of the periods that can have scores, including the next period in
    /// case of clock skew.
    pub(crate) fn list_retained_periods(&self, now: Time) -> Vec<Date> {
        self.list_latest_periods(now, RETAINED_PERIOD_COUNT)
    }

    /// Returns the retained periods, and those whose keys may not have expired yet.
    fn list_stored_periods(&self, now: Time) -> Vec<Date> {
        self.list_latest_periods(now, RETAINED_PERIOD_COUNT + 3)
    }

    fn list_latest_periods(&self, now: Time, count: i32) -> Vec<Date> {
        let current_start = self.get_period_start(now);
        let mut start_dates =
            Vec::from_iter((-1..count).map(|age| current_start - self.config.period.to_span(age)));
        start_dates.dedup();
        start_dates
    }

    pub(crate) fn to_include(&self, period_starts: &[Date]) -> BoardInclude {
        let build_keys = |start: &Date| {
            let day =
                start.year() as u64 * 10_000 + start.month() as u64 * 100 + start.day() as u64;
            PeriodKeys {
                ranking_key: keys::ranking(self.id, day),
                players_key: keys::players(self.id, day),
            }
        };
        BoardInclude {
            board_key: keys::board(self.id),
            periods: period_starts.iter().map(build_keys).collect(),
            config_version: self.config_version.clone(),
            ties_share_rank: self.config.ties == TiePolicy::Shared,
        }
    }
}

fn hash_board_name(name: &Name) -> Digest {
    Digest::from_parts(&[&"board", &name.as_str()])
}
