//! A shift and its stored record, `<in_us> <id> <user> <JSON state>`, which sorts by start time.

use std::time::Duration;

use geo_search::geometry::Accuracy;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::feed::FeedEntity;
use shared::includes::FeedInclude;
use shared::keys::{self, Bucket, Key, SHIFT_TTL, UserId};
use shared::store::{Command, from_json, to_json};
use shared::types::{IanaTimeZone, Name, Time, User};
use shared::{Digest, Error, Result, Store, script};

/// How long a shift stays open without a check-out.
const MAX_OPEN_DURATION: Duration = Duration::from_hours(16);

script! {
    struct WriteShift<'a> {
        feed: FeedInclude,
        shifts_key: Key,
        user_shifts_key: Key,
        site_shifts_key: Key,
        shift_id: &'a str,
        record: String,
        old_record: Option<&'a str>,
        checks_latest: bool,
        latest_record: Option<&'a str>,
        retention_bound: String,
        ttl_ms: Duration,
    }
    deduplicated "write-shift.lua" -> Option<String>
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ShiftId {
    /// `s` and the feed version of the check-in. The letter makes a spreadsheet read it as text.
    pub id: String,
    pub user: User,
}

/// A check-in or a check-out.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ShiftCheck {
    pub(super) site: Name,
    pub(super) at: Time,
    pub(super) distance_m: f64,
    pub(super) accuracy_m: Option<Accuracy>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ShiftState {
    pub(crate) site: Name,
    /// The date of `in`, in the site's time zone.
    #[schemars(with = "String", extend("format" = "date"))]
    pub(super) date: Date,
    pub(super) time_zone: IanaTimeZone,
    #[serde(rename = "in")]
    pub(super) start: Time,
    #[serde(rename = "out")]
    pub(super) end: Option<Time>,
    pub(super) check_in: ShiftCheck,
    pub(super) check_out: Option<ShiftCheck>,
    /// Whether the backend has changed `in` or `out`.
    pub(super) corrected: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Shift {
    #[serde(flatten)]
    pub(super) id: ShiftId,
    #[serde(flatten)]
    pub(crate) state: ShiftState,
}

/// The stored records that a write requires to be unchanged.
#[derive(Clone, Copy)]
pub(super) enum Precondition<'a> {
    /// The shift is new, and this is the user's latest record.
    NewAfter(Option<&'a str>),
    /// This is the shift's record, and the user's latest.
    ReplacesLatest(&'a str),
    /// This is the shift's record.
    Replaces(&'a str),
}

impl Shift {
    pub(crate) fn from_record(record: &str) -> Result<Self> {
        let mut fields = record.splitn(4, ' ').skip(1);
        let mut take_field = || fields.next().unwrap_or_default();
        let id = ShiftId {
            id: take_field().into(),
            user: User::new(take_field()).map_err(Error::internal)?,
        };
        Ok(Self { id, state: from_json(take_field())? })
    }

    /// Whether it started less than `MAX_OPEN_DURATION` before `now`.
    pub(super) fn is_recent(&self, now: Time) -> bool {
        self.state.start + MAX_OPEN_DURATION > now
    }

    pub(super) fn is_open(&self, now: Time) -> bool {
        self.state.end.is_none() && self.is_recent(now)
    }

    /// Returns the stored shift, or `None` if `precondition` fails. A retry returns the shift that
    /// the first attempt stored.
    pub(super) async fn save_if(
        &self,
        store: &Store,
        precondition: Precondition<'_>,
    ) -> Result<Option<Self>> {
        let Self { id, state } = self;
        let (old_record, checks_latest, latest_record) = match precondition {
            Precondition::NewAfter(latest_record) => (None, true, latest_record),
            Precondition::ReplacesLatest(record) => (Some(record), true, Some(record)),
            Precondition::Replaces(record) => (Some(record), false, None),
        };
        let script = WriteShift {
            feed: id.to_feed_include(store),
            shifts_key: id.get_location().0,
            user_shifts_key: ShiftFilter::User(&id.user).to_key(id.get_bucket()),
            site_shifts_key: ShiftFilter::Site(&state.site).to_key(id.get_bucket()),
            shift_id: &id.id,
            record: format!(
                "{:016} {} {} {}",
                state.start.as_micros(),
                id.id,
                id.user.as_str(),
                to_json(state)
            ),
            old_record,
            checks_latest,
            latest_record,
            retention_bound: get_retention_bound(store),
            ttl_ms: SHIFT_TTL,
        };
        store.run_script(script).await?.as_deref().map(Self::from_record).transpose()
    }
}

/// Selects the shifts of one user or of one site.
#[derive(Clone, Copy)]
pub enum ShiftFilter<'a> {
    User(&'a User),
    Site(&'a Name),
}

impl ShiftFilter<'_> {
    pub(crate) fn to_key(self, bucket: Bucket) -> Key {
        match self {
            Self::User(user) => keys::user_shifts(bucket, UserId::from_user(user)),
            Self::Site(site) => keys::site_shifts(bucket, Digest::from_parts(&[&site.as_str()])),
        }
    }
}

/// Returns the string before which records have expired.
pub(super) fn get_retention_bound(store: &Store) -> String {
    format!("{:016}", (store.now() - SHIFT_TTL).as_micros())
}

/// Returns the last `count` records of `user`, earliest first.
pub(super) async fn load_latest_records(
    store: &Store,
    user: &User,
    count: i64,
) -> Result<Vec<String>> {
    let key = ShiftFilter::User(user).to_key(Bucket::from_name(user.as_str()));
    store.run_command(Command::new("ZRANGE", key).arg(-count).arg("-1")).await
}

impl FeedEntity for ShiftId {
    const KIND: &'static str = "attendance";
    const READ_COMMAND: &'static str = "HGET";
    type StoredState = Option<String>;
    type State = ShiftState;

    fn get_bucket(&self) -> Bucket {
        Bucket::from_name(self.user.as_str())
    }

    fn get_location(&self) -> (Key, Option<String>) {
        (keys::shifts(self.get_bucket(), UserId::from_user(&self.user)), Some(self.id.clone()))
    }

    fn parse_state(stored: Option<String>, _: Time) -> Result<Option<ShiftState>> {
        stored.map(|record| Ok(Shift::from_record(&record)?.state)).transpose()
    }
}
