//! Dispatches each section and each key to the use case that owns it.

use serde::{Deserialize, Serialize};
use shared::keys::{AnalyticsKey, Key, KeyKind};
use shared::types::User;
use shared::user_data::{Step, StepResult, UserData};
use shared::{Result, Store};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Export,
    Erase,
}

macro_rules! define_use_cases {
    ($($variant:ident: $use_case:ty,)+) => {
        #[derive(Clone, Copy, Serialize, Deserialize)]
        #[serde(untagged)]
        pub enum Section {
            $($variant(<$use_case as UserData>::Section)),+
        }

        pub fn list_sections() -> Vec<Section> {
            let mut sections = Vec::new();
            $(sections.extend(<$use_case>::SECTIONS.iter().copied().map(Section::$variant));)+
            sections
        }

        pub async fn visit_section(section: Section, step: Step<'_>, mode: Mode) -> Result<StepResult> {
            match (section, mode) {$(
                (Section::$variant(section), Mode::Export) => <$use_case>::export_section(section, step).await,
                (Section::$variant(section), Mode::Erase) => <$use_case>::erase_section(section, step).await,
            )+}
        }

        pub async fn visit_key(key: &Key, step: Step<'_>, mode: Mode) -> Result<StepResult> {
            let Some(schema) = key.find_schema() else { return Ok(StepResult::default()) };
            match (schema.key_kind, mode) {
                // Caches count their reads in the top lists of analytics.
                (KeyKind::Analytics(kind @ (AnalyticsKey::Top | AnalyticsKey::TopSlices)), Mode::Erase) => {
                    cache::user_data::erase_from_top_list(kind, key, step).await
                }
                $(
                    (KeyKind::$variant(kind), Mode::Export) => <$use_case>::export_key(kind, key, step).await,
                    (KeyKind::$variant(kind), Mode::Erase) => <$use_case>::erase_key(kind, key, step).await,
                )+
            }
        }

        pub async fn select_extra_keys(store: &Store, user: &User, keys: &[Key]) -> Result<Vec<Key>> {
            Ok([$(<$use_case>::select_extra_keys(store, user, keys).await?),+].concat())
        }
    };
}

// `Auth` is first, so that a user who is being erased cannot write new data.
define_use_cases! {
    Auth: auth::user_data::AuthUserData,
    Common: super::common::CommonUserData,
    Analytics: analytics::user_data::AnalyticsUserData,
    Attendance: attendance::user_data::AttendanceUserData,
    Cache: cache::user_data::CacheUserData,
    Chat: chat::user_data::ChatUserData,
    Desk: desk::user_data::DeskUserData,
    Drivers: drivers::user_data::DriversUserData,
    Leaderboards: leaderboards::user_data::LeaderboardsUserData,
    Locks: locks::user_data::LocksUserData,
    Otp: otp::user_data::OtpUserData,
    Queue: queue::user_data::QueueUserData,
    RateLimits: rate_limits::user_data::RateLimitsUserData,
    Shop: shop::user_data::ShopUserData,
}
