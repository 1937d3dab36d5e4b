//! Counts, limits and durations.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{MAX_BATCH_SIZE, validate_deserialized};

/// An integer from `MIN` to `MAX`, inclusive.
#[derive(Clone, Copy, Serialize)]
pub struct BoundedU32<const MIN: u32, const MAX: u32>(pub u32);

impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for BoundedU32<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let validate = |number| (MIN..=MAX).contains(&number).then_some(Self(number));
        validate_deserialized(
            u32::deserialize(deserializer),
            validate,
            format_args!("must be an integer from {MIN} to {MAX}"),
        )
    }
}

/// The requested number of entries in a list, from 1 to `MAX`.
#[derive(Clone, Copy, Default)]
pub struct PageLimit<const MAX: u32 = MAX_BATCH_SIZE>(Option<u32>);

impl<const MAX: u32> PageLimit<MAX> {
    pub fn unwrap_or(self, default: u32) -> u32 {
        self.0.unwrap_or(default)
    }
}

/// Like an `Option`, the field can be absent.
impl<'de, const MAX: u32> Deserialize<'de> for PageLimit<MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::<BoundedU32<1, MAX>>::deserialize(deserializer)?.map(|limit| limit.0)))
    }
}

/// The precondition of an optimistic update: the version that the resource must have, if any.
#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub struct ExpectedVersion(pub Option<u64>);

/// A duration of at most `MAX` seconds, and more than 0 unless `OR_ZERO`. Fractions are allowed.
#[derive(Clone, Copy)]
pub struct Seconds<const MAX: u64 = { u32::MAX as u64 }, const OR_ZERO: bool = false>(pub Duration);

pub type Delay<const MAX: u64> = Seconds<MAX, true>;
/// The timeout of a long poll, within API Gateway's 30 s limit.
pub type WaitTimeout = Delay<20>;

impl<'de, const MAX: u64, const OR_ZERO: bool> Deserialize<'de> for Seconds<MAX, OR_ZERO> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let validate = |seconds| match seconds {
            0.0 if OR_ZERO => Some(Self(Duration::ZERO)),
            // The store's TTLs are in milliseconds, and a TTL of 0 deletes the key.
            _ => (seconds > 0.0 && seconds <= MAX as f64)
                .then(|| Self(Duration::from_secs_f64(seconds).max(Duration::from_millis(1)))),
        };
        let lower_bound = if OR_ZERO { "0 or more" } else { "above 0" };
        validate_deserialized(
            f64::deserialize(deserializer),
            validate,
            format_args!("must be a number of seconds, {lower_bound} and at most {MAX}"),
        )
    }
}

/// An integral number of seconds is serialized without a decimal point.
impl<const MAX: u64, const OR_ZERO: bool> Serialize for Seconds<MAX, OR_ZERO> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.subsec_nanos() {
            0 => serializer.serialize_u64(self.0.as_secs()),
            _ => serializer.serialize_f64(self.0.as_nanos() as f64 / 1e9),
        }
    }
}
