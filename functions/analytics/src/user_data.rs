//! Exporting and erasing a user's data.

use serde::{Deserialize, Serialize};
use shared::keys::{self, AnalyticsKey, Key, MAX_RECENT_ITEMS, UserId};
use shared::store::Command;
use shared::types::User;
use shared::user_data::{Step, StepResult, UserData};
use shared::{Result, Store};

use crate::lists::{self, ItemCount, TopList};

const EXPORT_PAGE_SIZE: u32 = 250;

pub struct AnalyticsUserData;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Section {
    TopViews,
    RecentViews,
}

impl UserData for AnalyticsUserData {
    type KeyKind = AnalyticsKey;
    type Section = Section;
    const SECTIONS: &[Section] = &[Section::TopViews, Section::RecentViews];

    async fn export_section(section: Section, step: Step<'_>) -> Result<StepResult> {
        let Step { store, user, .. } = step;
        match section {
            Section::TopViews => StepResult::from_page(
                "top_views",
                export_top_views(store, user, step.cursor).await?,
            ),
            Section::RecentViews => StepResult::from_response(
                "recent_views",
                "items",
                lists::get_user_recent_views(store, user, MAX_RECENT_ITEMS).await?,
            ),
        }
    }

    async fn erase_key(kind: AnalyticsKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        match kind {
            // Only the lists of cache hits and misses name users, and the `cache` crate erases those.
            AnalyticsKey::Top | AnalyticsKey::TopSlices => Ok(StepResult::default()),
            AnalyticsKey::UserTopViews | AnalyticsKey::UserRecentViews => {
                step.delete_key(key).await
            }
            // No user data.
            AnalyticsKey::ListsEvicted
            | AnalyticsKey::BlockedItems
            | AnalyticsKey::Counted
            | AnalyticsKey::RecentViews
            | AnalyticsKey::PendingEvents => Ok(StepResult::default()),
        }
    }
}

/// Returns the page of the user's top list that starts at rank `cursor`, and the next cursor.
async fn export_top_views(
    store: &Store,
    user: &User,
    cursor: &str,
) -> Result<(Vec<ItemCount>, Option<String>)> {
    let first_rank: u32 = cursor.parse().unwrap_or(0);
    let next_rank = first_rank + EXPORT_PAGE_SIZE;
    let range = Command::new("ZRANGE", keys::user_top_views(UserId::from_user(user)));
    let members: Vec<_> =
        store.run_command(range.arg(first_rank).arg(next_rank - 1).arg("WITHSCORES")).await?;
    let next_cursor = (members.len() == EXPORT_PAGE_SIZE as usize).then(|| next_rank.to_string());
    Ok((TopList::from_ranges(vec![members], EXPORT_PAGE_SIZE).items, next_cursor))
}
