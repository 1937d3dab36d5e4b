//! Exact 64-bit counters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::feed::FeedEntity;
use shared::includes::FeedInclude;
use shared::keys::{self, Bucket, Key};
use shared::store::Command;
use shared::types::{Item, Name, Time};
use shared::{Digest, Error, Result, Store, script};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CounterId {
    pub name: Name,
    pub key: Item,
}

#[derive(Serialize, JsonSchema)]
pub struct CounterState {
    value: i64,
}

script! {
    struct IncrementCounter { feed: FeedInclude, counter_key: Key, amount: i64 }
    deduplicated "increment-counter.lua" -> Option<i64>
}

script! {
    struct DeleteCounter { feed: FeedInclude, counter_key: Key }
    deduplicated "delete-counter.lua" -> ()
}

impl CounterId {
    /// Returns 0 if the counter does not exist.
    pub async fn get_value(&self, store: &Store) -> Result<i64> {
        let value: Option<i64> = store.run_command(Command::new("GET", self.build_key())).await?;
        Ok(value.unwrap_or(0))
    }

    /// Adds `amount`, and returns the new value.
    pub async fn increment_value(&self, store: &Store, amount: i64) -> Result<i64> {
        if amount == 0 {
            return self.get_value(store).await;
        }
        let script = IncrementCounter {
            feed: self.to_feed_include(store),
            counter_key: self.build_key(),
            amount,
        };
        store.run_script(script).await?.ok_or_else(|| {
            Error::invalid_field(
                "by",
                format!("is {amount}, which would overflow the counter's 64 bits"),
            )
        })
    }

    pub async fn delete_value(&self, store: &Store) -> Result<()> {
        let script =
            DeleteCounter { feed: self.to_feed_include(store), counter_key: self.build_key() };
        store.run_script(script).await
    }

    fn to_digest(&self) -> Digest {
        Digest::from_parts(&[&self.name.as_str(), &self.key.as_str()])
    }

    fn build_key(&self) -> Key {
        keys::counter(self.get_bucket(), self.to_digest())
    }
}

impl FeedEntity for CounterId {
    const KIND: &'static str = "counters";
    const READ_COMMAND: &'static str = "GET";
    type StoredState = Option<i64>;
    type State = CounterState;

    fn get_bucket(&self) -> Bucket {
        Bucket::from_digest(self.to_digest())
    }

    fn get_location(&self) -> (Key, Option<String>) {
        (self.build_key(), None)
    }

    fn parse_state(stored: Option<i64>, _: Time) -> Result<Option<CounterState>> {
        Ok(stored.map(|value| CounterState { value }))
    }
}
