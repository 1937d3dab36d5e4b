//! A user's search history.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::includes::SessionsInclude;
use shared::keys::{self, Key, UserId};
use shared::memory::MemoryInclude;
use shared::store::{Command, from_json};
use shared::types::{Item, Time, User, fold_case};
use shared::{Digest, Error, Result, Store, script, script_reply};

pub const MAX_SEARCHES: u32 = 20;

/// A query in its original case, with whitespace trimmed and collapsed.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct SearchPhrase(Item);

shared::schema!(SearchPhrase = { "type": "string", "minLength": 1, "maxLength": Item::MAX_BYTES });

impl TryFrom<String> for SearchPhrase {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if normalize_query(&text).is_empty() {
            return Err("must not be blank");
        }
        Item::new(collapse_whitespace(&text)).map(Self)
    }
}

impl SearchPhrase {
    /// Equal for phrases that are duplicates of each other.
    fn to_digest(&self) -> Digest {
        Digest::from_parts(&[&normalize_query(self.0.as_str())])
    }
}

fn collapse_whitespace(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn normalize_query(text: &str) -> String {
    collapse_whitespace(&fold_case(text))
}

#[derive(Serialize, JsonSchema)]
pub struct SearchHistory {
    searches: Vec<SearchEntry>,
}

#[derive(Serialize, JsonSchema)]
struct SearchEntry {
    query: String,
    at: Time,
}

impl SearchHistory {
    /// Keeps the first `limit` searches that start with `prefix`, after normalizing both.
    pub fn filter_by_prefix(mut self, prefix: &str, limit: u32) -> Self {
        let prefix = normalize_query(prefix);
        self.searches.retain(|search| normalize_query(&search.query).starts_with(&prefix));
        self.searches.truncate(limit as usize);
        self
    }

    /// Parses the stored `entries`, and omits the expired ones.
    fn from_entries(store: &Store, entries: Vec<String>) -> Result<Self> {
        let parse_entry = |entry: &String| match Vec::from_iter(entry.splitn(3, ' '))[..] {
            [_, at_us, query] => {
                Ok(SearchEntry { query: query.into(), at: Time::from_micros(from_json(at_us)?) })
            }
            _ => Err(Error::internal("a stored search is not `<id> <time> <query>`")),
        };
        let mut searches = entries.iter().map(parse_entry).collect::<Result<Vec<_>>>()?;
        searches.retain(|search| search.at + store.settings().user_list_days > store.now());
        Ok(Self { searches })
    }
}

script! {
    struct UpdateSearches {
        searches_key: Key,
        removed_id: Option<Digest>,
        cutoff_us: i64,
        new_entry: Option<String>,
        max_entries: u32,
        ttl_ms: Duration,
        sessions_key: Key,
        sessions: SessionsInclude,
        memory: MemoryInclude,
    }
    deduplicated "update-searches.lua" -> UpdateSearchesReply
}

script_reply! {
    struct UpdateSearchesReply { entries: Option<Vec<String>> }
}

impl UpdateSearches {
    /// Creates an update that removes the expired searches and `removed_phrase`.
    fn new(store: &Store, user: &User, removed_phrase: Option<&SearchPhrase>) -> Self {
        let (user_id, ttl) = (UserId::from_user(user), store.settings().user_list_days);
        Self {
            searches_key: keys::searches(user_id),
            removed_id: removed_phrase.map(SearchPhrase::to_digest),
            cutoff_us: (store.now() - ttl).as_micros(),
            new_entry: None,
            max_entries: MAX_SEARCHES,
            ttl_ms: ttl,
            sessions_key: keys::sessions(user_id),
            sessions: SessionsInclude {},
            memory: MemoryInclude::new(store, &user_id),
        }
    }
}

pub async fn list_searches(store: &Store, user: &User) -> Result<SearchHistory> {
    let read = Command::new("LRANGE", keys::searches(UserId::from_user(user))).arg("0").arg("-1");
    SearchHistory::from_entries(store, store.run_command(read).await?)
}

/// Prepends `phrase` to the history, and removes its duplicate.
pub async fn record_search(
    store: &Store,
    user: &User,
    phrase: &SearchPhrase,
) -> Result<SearchHistory> {
    let entry = format!("{} {} {}", phrase.to_digest(), store.now().as_micros(), phrase.0.as_str());
    let script =
        UpdateSearches { new_entry: Some(entry), ..UpdateSearches::new(store, user, Some(phrase)) };
    run_update(store, user, script).await
}

pub async fn delete_search(
    store: &Store,
    user: &User,
    phrase: &SearchPhrase,
) -> Result<SearchHistory> {
    run_update(store, user, UpdateSearches::new(store, user, Some(phrase))).await
}

pub async fn clear_searches(store: &Store, user: &User) -> Result<SearchHistory> {
    let script = UpdateSearches { cutoff_us: i64::MAX, ..UpdateSearches::new(store, user, None) };
    run_update(store, user, script).await
}

/// Returns the updated history. The reply to a retry has no entries, so they are loaded.
async fn run_update(store: &Store, user: &User, script: UpdateSearches) -> Result<SearchHistory> {
    match store.run_script(script).await?.entries {
        Some(entries) => SearchHistory::from_entries(store, entries),
        None => list_searches(store, user).await,
    }
}
