//! The time windows of top lists, and the expiry of counts from the rolling ones.

use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;
use shared::keys::{self, Bucket, Key};
use shared::types::Time;
use shared::{Result, Store, script, script_include, script_reply, script_row};

use crate::event::EventType;

/// Limits how long one script blocks the store.
pub(crate) const MAX_SLICES_PER_SCRIPT: u32 = 500;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TopListWindow {
    #[default]
    All,
    Day,
    Hour,
}

impl TopListWindow {
    pub(crate) const ROLLING: [Self; 2] = [Self::Day, Self::Hour];

    fn as_str(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Day => "day",
            Self::Hour => "hour",
        }
    }

    pub(crate) fn build_top_key(self, bucket: Bucket, kind: EventType) -> Key {
        keys::top(bucket, kind.as_str(), self.as_str())
    }

    pub(crate) fn build_rolling_keys(self, bucket: Bucket, kind: EventType) -> RollingWindowKeys {
        RollingWindowKeys {
            top_key: self.build_top_key(bucket, kind),
            slices_key: keys::top_slices(bucket, kind.as_str(), self.as_str()),
            is_day: self == Self::Day,
        }
    }
}

script_row! {
    /// One bucket of a rolling window.
    #[derive(Clone)]
    pub(crate) struct RollingWindowKeys { top_key: Key, slices_key: Key, is_day: bool }
}

script_include! {
    /// Expires the slices of rolling windows.
    pub(crate) struct WindowsInclude {}
    "windows.lua"
}

script! {
    struct ExpireSlices { window: RollingWindowKeys, now_us: Time, max_slices: u32, windows: WindowsInclude }
    idempotent "expire-slices.lua" -> ExpireSlicesReply
}

script_reply! {
    struct ExpireSlicesReply { slice_count: u64, has_more: bool }
}

/// Subtracts expired slices from all rolling windows, until `deadline`. Returns their number.
pub async fn expire_slices(store: &Store, deadline: Instant) -> Result<u64> {
    let mut windows = Vec::new();
    for kind in EventType::iter_ranked() {
        for bucket in Bucket::iter_all() {
            windows.extend(
                TopListWindow::ROLLING.map(|window| window.build_rolling_keys(bucket, kind)),
            );
        }
    }
    let build_script = |window: &RollingWindowKeys, max_slices| ExpireSlices {
        window: window.clone(),
        now_us: store.now(),
        max_slices,
        windows: WindowsInclude {},
    };

    // The windows are checked in one round trip but updated sequentially, so that the store serves
    // requests between the scripts.
    let checks = store.run_scripts(windows.iter().map(|window| build_script(window, 0))).await?;
    let mut slice_count = 0;
    for (window, mut reply) in windows.iter().zip(checks) {
        while reply.has_more && Instant::now() < deadline {
            reply = store.run_script(build_script(window, MAX_SLICES_PER_SCRIPT)).await?;
            slice_count += reply.slice_count;
        }
    }
    Ok(slice_count)
}
