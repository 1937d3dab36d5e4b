//! Removes an item from the site-wide lists.

use shared::keys::{self, Bucket, Key};
use shared::types::{Item, Time};
use shared::{Result, Store, script};

use crate::event::EventType;
use crate::windows::{MAX_SLICES_PER_SCRIPT, RollingWindowKeys, TopListWindow, WindowsInclude};

script! {
    struct RemoveItem<'a> {
        item: &'a str,
        list_keys: Vec<Key>,
        rolling_windows: Vec<RollingWindowKeys>,
        blocked_key: Key,
        block: Option<bool>,
        now_us: Time,
        max_slices: u32,
        windows: WindowsInclude,
    }
    idempotent "remove-item.lua" -> Option<()>
}

/// `block` says whether later views by users and guests are ignored. `None` leaves that as it is.
pub async fn remove_item(store: &Store, item: &Item, block: Option<bool>) -> Result<()> {
    let bucket = Bucket::from_name(item.as_str());
    let build_script = || RemoveItem {
        item: item.as_str(),
        list_keys: EventType::iter_ranked()
            .map(|kind| TopListWindow::All.build_top_key(bucket, kind))
            .chain([keys::recent_views(bucket)])
            .collect(),
        rolling_windows: EventType::iter_ranked()
            .flat_map(|kind| {
                TopListWindow::ROLLING.map(|window| window.build_rolling_keys(bucket, kind))
            })
            .collect(),
        blocked_key: keys::blocked_items(bucket),
        block,
        now_us: store.now(),
        max_slices: MAX_SLICES_PER_SCRIPT,
        windows: WindowsInclude {},
    };
    store.run_script_until_done(build_script).await
}
