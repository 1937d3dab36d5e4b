//! Timestamps.

use std::ops::{Add, Sub};
use std::time::Duration;

use jiff::Timestamp;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Microseconds since the Unix epoch, serialized in RFC 3339 with milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now().as_microsecond())
    }

    pub fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub fn as_micros(self) -> i64 {
        self.0
    }

    /// Returns zero if `earlier` is later.
    pub fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_micros((self.0 - earlier.0).max(0) as u64)
    }

    pub(super) fn to_timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration.as_micros() as i64)
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration.as_micros() as i64)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.3}", self.to_timestamp()))
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let timestamp = String::deserialize(deserializer).ok().and_then(|text| text.parse().ok());
        let expected = "must be an RFC 3339 time with its offset, such as 2026-03-01T09:30:00Z; in a query, + is %2B";
        timestamp
            .map(|timestamp: Timestamp| Self(timestamp.as_microsecond()))
            .ok_or_else(|| Error::custom(expected))
    }
}

/// The time of an event, as reported by the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClientTimestamp(Time);

impl ClientTimestamp {
    /// How far a client's clock may be ahead of the server's.
    const MAX_CLOCK_SKEW: Duration = Duration::from_mins(5);

    pub fn new(timestamp: Timestamp) -> Result<Self, &'static str> {
        match Time(timestamp.as_microsecond()) {
            Time(..0) => Err("must not be before 1970"),
            time if time > Time::now() + Self::MAX_CLOCK_SKEW => {
                Err("must not be more than 5 minutes in the future")
            }
            time => Ok(Self(time)),
        }
    }

    pub fn add_duration(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }

    /// Returns the time as reported, which can be slightly in the future.
    pub fn to_unclamped_time(self) -> Time {
        self.0
    }

    /// Returns the time, or `now` if it is in the future.
    pub fn clamp_to_now(self, now: Time) -> Time {
        self.0.min(now)
    }
}

impl Serialize for ClientTimestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0.to_timestamp())
    }
}

impl<'de> Deserialize<'de> for ClientTimestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Time::deserialize(deserializer)?.to_timestamp()).map_err(Error::custom)
    }
}
