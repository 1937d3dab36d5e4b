//! Hash tags, which assign keys to cluster slots.
//!
//! The tag of a bucket or a user partition is a letter, two octal digits and dots. The number of
//! dots is chosen so that CRC-16 maps exactly one tag to each equal range of slots, which balances
//! the load of the shards.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Key;
use crate::Digest;
use crate::types::{Time, User};

pub trait HashTag {
    fn write_tag(&self, key: &mut String);
}

/// One of 16 partitions of a list. Each item is in one bucket, so merged top lists are exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bucket(u8);

impl Bucket {
    pub const COUNT: u8 = 16;

    pub fn from_name(id: &str) -> Self {
        Self::from_digest(Digest::from_parts(&[&id]))
    }

    pub fn from_digest(id: Digest) -> Self {
        Self(id.0[0] % Self::COUNT)
    }

    /// Returns `time` in µs with this bucket in its low four bits, so that versions of different
    /// buckets never collide.
    pub fn to_version(self, time: Time) -> i64 {
        time.as_micros() & !15 | i64::from(self.0)
    }

    pub fn from_version(version: i64) -> Self {
        Self(version as u8 % Self::COUNT)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn iter_all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }
}

/// One of 64 partitions of users. A user's sessions are in the same slot as the partition's set of
/// active users, so one script changes both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UserPartition(u8);

impl UserPartition {
    pub const COUNT: u8 = 64;

    pub fn from_digest(id: Digest) -> Self {
        Self(id.0[0] % Self::COUNT)
    }

    /// The bucket that contains the inboxes of all its users.
    pub fn bucket(self) -> Bucket {
        Bucket(self.0 % Bucket::COUNT)
    }

    pub fn iter_all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }
}

/// A user's id in the store: the digest of their name, which their tokens also contain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UserId(pub(crate) Digest);

impl UserId {
    pub fn from_user(user: &User) -> Self {
        Self(Digest::from_parts(&[&user.as_str()]))
    }

    /// Parses the `Display` form.
    pub fn parse(text: &str) -> Option<Self> {
        Digest::parse(text).map(Self)
    }

    pub fn digest(self) -> Digest {
        self.0
    }

    pub fn bucket(self) -> Bucket {
        self.partition().bucket()
    }

    pub fn partition(self) -> UserPartition {
        UserPartition::from_digest(self.0)
    }
}

impl fmt::Display for UserId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn write_indexed_tag(key: &mut String, letter: char, index: u8, dots: &str) {
    key.extend([letter, char::from(b'0' + index / 8), char::from(b'0' + index % 8)]);
    key.push_str(dots);
}

impl<T: HashTag + ?Sized> HashTag for &T {
    fn write_tag(&self, key: &mut String) {
        T::write_tag(self, key);
    }
}

impl HashTag for Bucket {
    fn write_tag(&self, key: &mut String) {
        write_indexed_tag(key, 'b', self.0, "...");
    }
}

impl HashTag for UserPartition {
    fn write_tag(&self, key: &mut String) {
        write_indexed_tag(key, 'u', self.0, "..");
    }
}

impl HashTag for UserId {
    fn write_tag(&self, key: &mut String) {
        self.partition().write_tag(key);
    }
}

/// A standalone key is tagged with its own id.
impl HashTag for Digest {
    fn write_tag(&self, key: &mut String) {
        key.push_str(&self.to_string());
    }
}

/// Reuses the hash tag of another key, to share its slot.
impl HashTag for Key {
    fn write_tag(&self, key: &mut String) {
        let end = self.0.find('}').expect("a key starts with its tag");
        key.push_str(&self.0[1..end]);
    }
}

#[cfg(test)]
mod tests {
    use redis::cluster_routing::{Route, SlotAddr};

    use super::*;

    /// Divides the slots into `count` equal ranges, and returns the index of each tag's range.
    fn get_sorted_slot_ranges(tags: impl Iterator<Item = impl HashTag>, count: u8) -> Vec<u8> {
        let get_slot_range = |tag: &dyn HashTag| {
            let mut text = String::new();
            tag.write_tag(&mut text);
            let route = Route::with_key(&text, SlotAddr::Master);
            let slot = (0..16384).find(|&slot| Route::new(slot, SlotAddr::Master) == route);
            (slot.unwrap() / (16384 / u16::from(count))) as u8
        };
        let mut ranges: Vec<u8> = tags.map(|tag| get_slot_range(&tag)).collect();
        ranges.sort();
        ranges
    }

    #[test]
    fn tags_spread_evenly_over_the_slots() {
        assert_eq!(
            get_sorted_slot_ranges(Bucket::iter_all(), Bucket::COUNT),
            Vec::from_iter(0..Bucket::COUNT)
        );
        assert_eq!(
            get_sorted_slot_ranges(UserPartition::iter_all(), UserPartition::COUNT),
            Vec::from_iter(0..UserPartition::COUNT)
        );
    }
}
