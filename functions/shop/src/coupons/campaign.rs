//! Campaigns and their terms.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::error::Code;
use shared::http::Patch;
use shared::keys::{self, Bucket, Key};
use shared::store::{Command, from_json, to_json};
use shared::types::{BoundedJson, BoundedU32, Name, ReadOnly, Seconds, Time};
use shared::{Digest, Error, Result, Store, script};

type ValidityPeriod = Seconds<{ 3650 * 86_400 }>;

/// The callers that may claim a campaign's coupons.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CampaignClaimers {
    #[default]
    Service,
    Users,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CampaignTerms {
    /// The total number of coupons, including claimed ones.
    stock: BoundedU32<0, 1_000_000_000>,
    #[serde(default = "get_default_per_user")]
    per_user: BoundedU32<1, 1000>,
    #[serde(default = "get_default_validity")]
    valid_for: ValidityPeriod,
    #[serde(default)]
    claimers: CampaignClaimers,
    starts_at: Option<Time>,
    ends_at: Option<Time>,
    data: Option<BoundedJson>,
    #[serde(default, rename = "claimed", skip_serializing)]
    _claimed: ReadOnly,
}

fn get_default_per_user() -> BoundedU32<1, 1000> {
    BoundedU32(1)
}

fn get_default_validity() -> ValidityPeriod {
    Seconds(Duration::from_hours(30 * 24))
}

#[derive(Serialize, JsonSchema)]
pub struct Campaign {
    #[serde(flatten)]
    terms: CampaignTerms,
    /// The number of claimed coupons.
    claimed: u32,
}

script! {
    struct SaveCampaign<'a> {
        campaign_key: Key,
        expected_terms: Option<&'a str>,
        name: &'a str,
        terms: String,
        stock: u32,
        per_user: u32,
        valid_for_ms: Duration,
        data: String,
        starts_at_us: Option<Time>,
        ends_at_us: Option<Time>,
        is_open: bool,
    }
    deduplicated "save-campaign.lua" -> Option<u32>
}

script! {
    struct DeleteCampaign { campaign_key: Key, claims_key: Key }
    deduplicated "delete-campaign.lua" -> ()
}

/// Returns the keys of the campaign and of its claim count for each user.
pub(super) fn build_campaign_keys(name: &Name) -> [Key; 2] {
    let id = Digest::from_parts(&[&name.as_str()]);
    [keys::campaign, keys::campaign_claims].map(|build_key| build_key(Bucket::from_digest(id), id))
}

pub(super) fn build_not_found_error(name: &Name) -> Error {
    Code::NotFound.with_detail(format!("Campaign `{}` does not exist.", name.as_str()))
}

/// Creates the campaign or replaces its terms. Claimed coupons keep their original terms.
pub async fn put_campaign(store: &Store, name: &Name, terms: CampaignTerms) -> Result<Campaign> {
    let claimed = save_terms(store, name, &terms, None).await?.ok_or_else(|| {
        Error::internal("save-campaign.lua returned nil without `expected_terms`")
    })?;
    Ok(Campaign { terms, claimed })
}

/// Applies `patch` to the stored terms, and retries if they change concurrently.
pub async fn patch_campaign(
    store: &Store,
    name: &Name,
    patch: &Patch<CampaignTerms>,
) -> Result<Campaign> {
    loop {
        let (stored_terms, _) = load_campaign(store, name).await?;
        let terms = patch.apply_to(&from_json::<CampaignTerms>(&stored_terms)?)?;
        if let Some(claimed) = save_terms(store, name, &terms, Some(&stored_terms)).await? {
            return Ok(Campaign { terms, claimed });
        }
    }
}

pub async fn get_campaign(store: &Store, name: &Name) -> Result<Campaign> {
    let (stored_terms, claimed) = load_campaign(store, name).await?;
    Ok(Campaign { terms: from_json(&stored_terms)?, claimed })
}

/// Claimed coupons stay valid, since each stores its own terms.
pub async fn delete_campaign(store: &Store, name: &Name) -> Result<()> {
    let [campaign_key, claims_key] = build_campaign_keys(name);
    store.run_script(DeleteCampaign { campaign_key, claims_key }).await
}

/// Returns the terms as stored JSON, and the number of claimed coupons.
async fn load_campaign(store: &Store, name: &Name) -> Result<(String, u32)> {
    let [campaign_key, _] = build_campaign_keys(name);
    let (terms, claimed_count): (Option<String>, Option<u32>) =
        store.run_command(Command::new("HMGET", campaign_key).arg("terms").arg("claimed")).await?;
    Ok((terms.ok_or_else(|| build_not_found_error(name))?, claimed_count.unwrap_or(0)))
}

/// Validates and stores `terms`. Returns the number of claimed coupons, or `None` if
/// `expected_terms` is set and differs from the stored JSON.
async fn save_terms(
    store: &Store,
    name: &Name,
    terms: &CampaignTerms,
    expected_terms: Option<&str>,
) -> Result<Option<u32>> {
    if terms.starts_at.zip(terms.ends_at).is_some_and(|(start, end)| end <= start) {
        return Err(Error::invalid_field("ends_at", "must be after `starts_at`"));
    }
    let [campaign_key, _] = build_campaign_keys(name);
    let script = SaveCampaign {
        campaign_key,
        expected_terms,
        name: name.as_str(),
        terms: to_json(terms),
        stock: terms.stock.0,
        per_user: terms.per_user.0,
        valid_for_ms: terms.valid_for.0,
        data: to_json(&terms.data),
        starts_at_us: terms.starts_at,
        ends_at_us: terms.ends_at,
        is_open: terms.claimers == CampaignClaimers::Users,
    };
    store.run_script(script).await
}
