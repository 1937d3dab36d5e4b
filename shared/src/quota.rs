//! The daily limit on the bytes that one user, or all guests of one IP address, can store.
//!
//! The script that authenticates a write also charges an estimate of its size, so concurrent requests
//! cannot pass the limit together. The charge is corrected when the request ends.

use std::cell::Cell;
use std::time::Duration;

use crate::error::Code;
use crate::keys::{self, Key, UserPartition};
use crate::store::LuaScript;
use crate::types::{Item, Time};
use crate::{Digest, Error, Result, Store, script, script_include};

const DAY_US: i64 = 86_400_000_000;
/// How long a day's counts outlive it, for requests that end after midnight.
const GRACE_PERIOD: Duration = Duration::from_hours(1);
/// More than any one write by a user is charged.
const OVERDRAFT_BYTES: u64 = 250_000;

/// An upper bound of what a request stores, by the size of its input.
#[derive(Clone, Copy)]
pub struct StorageCost {
    /// The store's overhead for the keys and members that the request creates.
    pub fixed_bytes: usize,
    /// How often the whole input is stored.
    pub input_copies: usize,
    /// How often an item or a name from the input is stored besides.
    pub item_copies: usize,
}

impl StorageCost {
    pub const DEFAULT: Self = Self { fixed_bytes: 1200, input_copies: 1, item_copies: 1 };
    /// For a request that overwrites data, and whose handler reports any growth.
    pub const ZERO: Self = Self { fixed_bytes: 0, input_copies: 0, item_copies: 0 };

    pub fn estimate_bytes(self, input_bytes: usize) -> usize {
        let bytes = self.fixed_bytes
            + self.input_copies * round_to_allocation(input_bytes)
            + self.item_copies * round_to_allocation(input_bytes.min(Item::MAX_BYTES + 1));
        // Hash tables grow in steps.
        bytes + bytes / 20
    }
}

/// The store's allocator has four size classes for each power of two.
pub fn round_to_allocation(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(16))
}

script_include! {
    /// Today's quotas of one partition.
    pub struct QuotaInclude { quota_key: Key, ttl_ms: Duration, max_bytes: u64 }
    "quota.lua"
}

impl QuotaInclude {
    /// Charges only a payer who is below `limit`.
    pub fn new(store: &Store, partition: UserPartition, limit: QuotaLevel) -> Self {
        Self {
            quota_key: build_key(store, partition),
            ttl_ms: get_time_until_reset(store) + GRACE_PERIOD,
            max_bytes: limit.get_max_bytes(store),
        }
    }
}

/// How much a payer had used before a request.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum QuotaLevel {
    #[default]
    WithinQuota,
    /// Slightly more, where `Idempotency-Key`s still work: deletes record them, and writes that were
    /// admitted earlier can be retried.
    WithinOverdraft,
    Exhausted,
}

impl QuotaLevel {
    pub(crate) fn from_used_bytes(store: &Store, used_bytes: i64) -> Self {
        let is_below = |level: &Self| used_bytes < level.get_max_bytes(store) as i64;
        [Self::WithinQuota, Self::WithinOverdraft]
            .into_iter()
            .find(is_below)
            .unwrap_or(Self::Exhausted)
    }

    fn get_max_bytes(self, store: &Store) -> u64 {
        let quota_bytes = u64::from(store.settings().user_bytes_per_day);
        if self == Self::WithinQuota { quota_bytes } else { quota_bytes + OVERDRAFT_BYTES }
    }
}

fn build_key(store: &Store, partition: UserPartition) -> Key {
    keys::quota(partition, (store.now().as_micros() / DAY_US) as u64)
}

fn get_time_until_reset(store: &Store) -> Duration {
    Time::from_micros((store.now().as_micros() / DAY_US + 1) * DAY_US).duration_since(store.now())
}

pub fn build_quota_error(store: &Store) -> Error {
    let reason = format!(
        "The daily storage quota of {} bytes (UserBytesPerDay) is exhausted. The guests of one \
         IP address share a quota. Reads and deletes still work.",
        store.settings().user_bytes_per_day
    );
    Error::with_retry_after(Code::QuotaExceeded, &reason, get_time_until_reset(store))
}

script! {
    struct CorrectCharge { quota_key: Key, payer: Digest, correction_bytes: i64 }
    idempotent "correct-charge.lua" -> ()
}

/// What one request of a session has been charged, and what it has stored.
#[derive(Default)]
pub struct QuotaCharge {
    /// `None` if nothing was charged.
    payer: Option<(UserPartition, Digest)>,
    estimated_bytes: usize,
    data_bytes: Cell<usize>,
    nonrefundable_bytes: Cell<usize>,
    pub level: QuotaLevel,
}

impl QuotaCharge {
    pub(crate) fn new(
        payer: Option<(UserPartition, Digest)>,
        estimated_bytes: usize,
        level: QuotaLevel,
    ) -> Self {
        let data_bytes = estimated_bytes.into();
        Self { payer, estimated_bytes, data_bytes, level, ..Self::default() }
    }

    pub fn is_exceeded(&self) -> bool {
        self.level != QuotaLevel::WithinQuota
    }

    /// Replaces the route's estimate.
    pub fn set_data_bytes(&self, bytes: usize) {
        self.data_bytes.set(bytes);
    }

    /// Adds bytes that are charged even if the request fails.
    pub fn add_nonrefundable_bytes(&self, bytes: usize) {
        self.nonrefundable_bytes.update(|total| total + bytes);
    }

    /// Corrects the charge, given whether the request may have stored its data. The correction is sent
    /// once, and can be lost.
    pub fn settle_charge(&self, store: &Store, may_have_stored: bool) {
        let data_bytes = if may_have_stored { self.data_bytes.get() } else { 0 };
        let correction_bytes =
            (data_bytes + self.nonrefundable_bytes.get()) as i64 - self.estimated_bytes as i64;
        if let Some((partition, payer)) = self.payer.filter(|_| correction_bytes != 0) {
            let script =
                CorrectCharge { quota_key: build_key(store, partition), payer, correction_bytes };
            store.send_detached(script.into_command());
        }
    }
}

/// Whether a request with `outcome` may have stored its data, as one that timed out may have.
pub fn may_have_stored<T>(outcome: &Result<T>) -> bool {
    !outcome.as_ref().is_err_and(|error| error.is_client_error() || error.is_store_full())
}
