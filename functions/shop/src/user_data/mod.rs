//! Exporting and erasing a user's data.

mod comments;
mod share_codes;

use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shared::keys::{self, Bucket, Key, ShopKey};
use shared::store::Command;
use shared::types::{Item, Name, PageLimit, PageQuery, User};
use shared::user_data::{Step, StepResult, UserData, parse_entity_id};
use shared::{Error, Result, Store};

use crate::cart::{CartId, merge};
use crate::reactions::{self, ReactionId, ReactionKind};
use crate::{coupons, searches};

pub struct ShopUserData;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Section {
    Cart,
    Searches,
    Reactions(ReactionKind),
    Comments,
    Coupons,
    ShareCodes,
}

impl UserData for ShopUserData {
    type KeyKind = ShopKey;
    type Section = Section;
    const SECTIONS: &[Section] = &[
        Section::Cart,
        Section::Searches,
        Section::Reactions(ReactionKind::Like),
        Section::Reactions(ReactionKind::Favorite),
        Section::Reactions(ReactionKind::Wishlist),
        Section::Comments,
        Section::Coupons,
        Section::ShareCodes,
    ];

    async fn export_section(section: Section, step: Step<'_>) -> Result<StepResult> {
        let Step { store, user, .. } = step;
        match section {
            Section::Cart => StepResult::from_response(
                "cart",
                "items",
                CartId { user: user.clone() }.load_cart(store).await?,
            ),
            Section::Searches => StepResult::from_response(
                "searches",
                "searches",
                searches::list_searches(store, user).await?,
            ),
            Section::Reactions(kind) => StepResult::from_response(
                kind.as_str(),
                "items",
                reactions::list_reactions(store, kind, user, step.to_page()?).await?,
            ),
            Section::Comments => StepResult::from_page(
                "comments",
                comments::export_comments(store, user, step.cursor).await?,
            ),
            Section::Coupons => StepResult::from_response(
                "coupons",
                "coupons",
                coupons::list_coupons(store, user, step.to_page()?).await?,
            ),
            Section::ShareCodes => StepResult::from_page(
                "share_codes",
                share_codes::export_codes(store, user, step.cursor).await?,
            ),
        }
    }

    async fn erase_section(section: Section, step: Step<'_>) -> Result<StepResult> {
        let Step { store, user, .. } = step;
        Ok(StepResult::from_batch(match section {
            Section::Cart => merge::finish_user_merges(store, user).await.map(|()| false)?,
            Section::Reactions(kind) => erase_reactions(store, kind, user).await?,
            Section::Comments => comments::erase_comments(store, user).await?,
            Section::ShareCodes => share_codes::erase_codes(store, user).await?,
            // `erase_key` deletes their keys.
            Section::Searches | Section::Coupons => false,
        }))
    }

    async fn export_key(kind: ShopKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        if kind != ShopKey::CampaignClaims {
            return Ok(StepResult::default());
        }
        let campaign_id = parse_entity_id(key)?;
        let claimed: Option<u32> =
            step.store.run_command(Command::new("HGET", key.clone()).arg(step.user_id())).await?;
        let campaign: Option<Name> = step
            .store
            .run_command(
                Command::new("HGET", keys::campaign(Bucket::from_digest(campaign_id), campaign_id))
                    .arg("name"),
            )
            .await?;
        StepResult::from_records("claims", [json!({ "campaign": campaign, "claimed": claimed })])
    }

    async fn erase_key(kind: ShopKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        match kind {
            ShopKey::CampaignClaims => {
                step.store
                    .run_command::<()>(Command::new("HDEL", key.clone()).arg(step.user_id()))
                    .await?;
                Ok(StepResult::default())
            }
            ShopKey::Cart
            | ShopKey::Searches
            | ShopKey::Reactions
            | ShopKey::UserShareCodes
            | ShopKey::Wallet => step.delete_key(key).await,
            // Covered by the `Cart`, `Reactions`, `Comments` and `ShareCodes` sections.
            ShopKey::CartParcel
            | ShopKey::CartParcels
            | ShopKey::ReactionCounts
            | ShopKey::Comments
            | ShopKey::CommentIds
            | ShopKey::CommentAuthors
            | ShopKey::ShareCode => Ok(StepResult::default()),
            // No user data.
            ShopKey::CartReceipt | ShopKey::Counter | ShopKey::Link | ShopKey::Campaign => {
                Ok(StepResult::default())
            }
        }
    }
}

/// Removes a page of the user's reactions. Returns whether there were any.
async fn erase_reactions(store: &Store, kind: ReactionKind, user: &User) -> Result<bool> {
    let first_page = PageQuery { limit: PageLimit::default(), cursor: None };
    let entries = reactions::list_reactions(store, kind, user, first_page).await?.items;
    let removals = entries.into_iter().map(async |entry| {
        let item = Item::new(entry.item).map_err(Error::internal)?;
        ReactionId { kind, item, user: user.clone() }
            .set_present(&store.with_new_operation_id(), false)
            .await
    });
    Ok(!try_join_all(removals).await?.is_empty())
}
