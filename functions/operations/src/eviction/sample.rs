//! A random sample of a shard's keys, from which the least recently used are evicted. The store's own
//! LRU policy works the same way, but cannot tell disposable data from records.

use std::collections::HashMap;
use std::time::Duration;

use analytics::eviction::evict_user_lists;
use auth::guests;
use serde::Serialize;
use shared::keys::{self, AnalyticsKey, AuthKey, CacheKey, Key, KeyKind, ShopKey, UserId};
use shared::memory::MemoryState;
use shared::store::{Command, Shard};
use shared::types::Time;
use shared::{Result, Store, script, script_reply};

const SAMPLE_SIZE: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DataClass {
    /// Those that expire.
    CacheEntries,
    /// Of the site-wide lists, including those of cache hits and misses.
    TopListItems,
    /// Guests' view and search lists.
    GuestLists,
    /// Those without a cart.
    Guests,
    /// The view lists of users who are not guests.
    UserLists,
}

impl DataClass {
    pub const ALL: [Self; 5] =
        [Self::CacheEntries, Self::TopListItems, Self::GuestLists, Self::Guests, Self::UserLists];

    /// The share of the used memory that the class keeps.
    pub fn get_reserved_percent(self, state: MemoryState) -> u64 {
        if self == Self::UserLists && state != MemoryState::Full { 25 } else { 2 }
    }
}

script! {
    struct MeasureKey { key: Key }
    idempotent "measure-key.lua" -> KeySize
}

script_reply! {
    struct KeySize { bytes: u64, idle_seconds: u64, ttl_ms: i64 }
}

struct SampledKey {
    key: Key,
    class: DataClass,
    owner: Option<UserId>,
    bytes: u64,
    last_used_at: Time,
    ttl_ms: i64,
    /// How often the key occurs in the sample.
    occurrence_count: u64,
}

pub struct KeySample {
    /// The disposable keys, least recently used first, and then those that expire first.
    keys: Vec<SampledKey>,
    /// The number of the shard's keys that one sampled key represents.
    sample_weight: f64,
}

impl KeySample {
    pub async fn from_shard(store: &Store, shard: &Shard) -> Result<Self> {
        let (random_keys, sample_weight) = shard.sample_keys(store, SAMPLE_SIZE).await?;
        let mut occurrence_counts = HashMap::<Key, u64>::new();
        for key in random_keys.into_iter().filter(|key| classify_key(key, true).is_some()) {
            *occurrence_counts.entry(key).or_default() += 1;
        }
        let scripts = occurrence_counts.keys().map(|key| MeasureKey { key: key.clone() });
        let sizes = store.run_scripts(scripts).await?;
        let guests =
            find_guests(store, Vec::from_iter(occurrence_counts.keys().filter_map(parse_owner)))
                .await?;
        let now = Time::now();
        let build_sampled_key = |((key, occurrence_count), size): ((Key, u64), KeySize)| {
            let owner = parse_owner(&key);
            let guest = owner.and_then(|owner| guests.get(&owner));
            let class = classify_key(&key, guest.is_some())?;
            let last_used_at = match guest {
                Some(guest) if class == DataClass::Guests && guest.has_cart => return None,
                Some(guest) => guest.last_used_at,
                None => now - Duration::from_secs(size.idle_seconds),
            };
            Some(SampledKey {
                key,
                class,
                owner,
                bytes: size.bytes,
                last_used_at,
                ttl_ms: size.ttl_ms,
                occurrence_count,
            })
        };
        let mut keys =
            Vec::from_iter(occurrence_counts.into_iter().zip(sizes).filter_map(build_sampled_key));
        keys.sort_by_key(|key| (key.last_used_at, key.ttl_ms));
        Ok(Self { keys, sample_weight })
    }

    fn iter_class(&self, class: DataClass) -> impl Iterator<Item = &SampledKey> {
        self.keys.iter().filter(move |key| key.class == class)
    }

    /// Estimates the bytes of `class` in the whole shard.
    pub fn estimate_total_bytes(&self, class: DataClass) -> u64 {
        let sampled_bytes: u64 =
            self.iter_class(class).map(|key| key.bytes * key.occurrence_count).sum();
        (sampled_bytes as f64 * self.sample_weight) as u64
    }

    /// Evicts about `max_bytes`, from the less recently used half of `class`. Returns the number of
    /// evicted keys or guests.
    pub async fn evict_least_recently_used(
        &self,
        store: &Store,
        class: DataClass,
        max_bytes: u64,
    ) -> Result<u64> {
        let older_half = self.iter_class(class).take(self.iter_class(class).count().div_ceil(2));
        let mut remaining_bytes = max_bytes;
        let candidates = older_half.take_while(|key| {
            let is_needed = remaining_bytes > 0;
            remaining_bytes = remaining_bytes.saturating_sub(key.bytes);
            is_needed
        });
        match class {
            DataClass::Guests => {
                let guests = candidates.filter_map(|key| Some((key.owner?, key.last_used_at)));
                guests::evict_guests(store, guests).await
            }
            DataClass::GuestLists | DataClass::UserLists => {
                evict_user_lists(
                    store,
                    candidates.filter_map(|key| Some((key.key.clone(), key.owner?))),
                )
                .await
            }
            DataClass::CacheEntries | DataClass::TopListItems => {
                let deletions = candidates.map(|key| Command::new("UNLINK", key.key.clone()));
                Ok(store.run_commands::<u64>(deletions).await?.into_iter().sum())
            }
        }
    }
}

/// Returns the class of `key`, given whether its owner is a guest, or `None` for a record.
fn classify_key(key: &Key, is_guest: bool) -> Option<DataClass> {
    match key.find_schema()?.key_kind {
        KeyKind::Cache(CacheKey::CacheEntry) => Some(DataClass::CacheEntries),
        KeyKind::Analytics(AnalyticsKey::UserTopViews | AnalyticsKey::UserRecentViews) => {
            Some(if is_guest { DataClass::GuestLists } else { DataClass::UserLists })
        }
        KeyKind::Shop(ShopKey::Searches) if is_guest => Some(DataClass::GuestLists),
        KeyKind::Auth(AuthKey::Sessions) if is_guest => Some(DataClass::Guests),
        _ => None,
    }
}

fn parse_owner(key: &Key) -> Option<UserId> {
    let has_owner = classify_key(key, true)? != DataClass::CacheEntries;
    UserId::parse(key.last_part()).filter(|_| has_owner)
}

struct Guest {
    last_used_at: Time,
    has_cart: bool,
}

/// Returns the guests among `users`.
async fn find_guests(store: &Store, users: Vec<UserId>) -> Result<HashMap<UserId, Guest>> {
    // The carts are read last. A guest who fills one later has used their session since.
    let last_used_times = guests::list_last_used_times(store, &users).await?;
    let guests = Vec::from_iter(
        users.into_iter().zip(last_used_times).filter_map(|(user, time)| Some((user, time?))),
    );
    let probes =
        guests.iter().map(|&(guest, _)| Command::new("EXISTS", keys::cart(guest.bucket(), guest)));
    let cart_flags: Vec<bool> = store.run_commands(probes).await?;
    let build_entry = |((guest, last_used_at), has_cart)| (guest, Guest { last_used_at, has_cart });
    Ok(guests.into_iter().zip(cart_flags).map(build_entry).collect())
}
