//! Time zones.

use jiff::ZonedDateTime;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use serde::{Deserialize, Serialize, Serializer};

use super::Time;

/// An IANA time zone. The database is compiled in, since Lambda's image may lack it.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct IanaTimeZone(TimeZone);

impl IanaTimeZone {
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn to_local_time(&self, time: Time) -> ZonedDateTime {
        time.to_timestamp().to_zoned_datetime(self.0.clone())
    }
}

impl Default for IanaTimeZone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl TryFrom<String> for IanaTimeZone {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let zone = TimeZoneDatabase::bundled().get(&name).ok().filter(|zone| !zone.is_unknown());
        zone.map(Self).ok_or("must be an IANA time zone, such as Europe/Oslo")
    }
}

impl Serialize for IanaTimeZone {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
