//! Scenarios for sessions, analytics events, carts and the cache.

use anyhow::Result;
use serde_json::{Value, json};

use super::round::{Round, pick_random, pick_shopper};

const USER_AGENTS: [&str; 3] = ["Safari on iPhone", "Firefox on Linux", "Chrome on Android"];

pub fn create_sessions(round: &Round) -> Result<()> {
    let create_session = |user: &str, user_agent| {
        round.api.send_with_user_agent(
            user_agent,
            "POST",
            "sessions",
            json!({ "user": user, "ttl": 600 }),
        )
    };
    if round.is_first() {
        USER_AGENTS.into_iter().try_for_each(|user_agent| {
            create_session(&round.sample.shopper, user_agent).map(drop)
        })?;
    } else if round.should_run_every(120) {
        create_session(&round.sample.shopper, pick_random(&USER_AGENTS))?;
    }
    (0..round.pick_count(8, 1))
        .try_for_each(|_| create_session(&pick_shopper(), pick_random(&USER_AGENTS)).map(drop))
}

pub fn record_events(round: &Round) -> Result<()> {
    let build_event =
        |kind| json!({ "type": kind, "item": round.pick_item(), "user": pick_shopper() });
    let views = (0..round.pick_count(120, 20)).map(|_| build_event("view"));
    let purchases = (1..round.pick_count(12, 2)).map(|_| build_event("purchase"));
    round.api.post("events", json!({ "events": Value::from_iter(views.chain(purchases)) }))?;
    Ok(())
}

/// Sends no analytics events, because the cart routes record them.
pub fn fill_carts(round: &Round) -> Result<()> {
    for index in 0..round.pick_count(16, 3) {
        let (items_path, item) =
            (format!("users/{}/cart/items", pick_shopper()), round.pick_item());
        round.api.post(&items_path, json!({ "item": item }))?;
        if index % 3 == 0 && round.should_run_every(2) {
            round.api.send_request("DELETE", &format!("{items_path}?item={item}"), Value::Null)?;
        }
    }
    Ok(())
}

/// Reads product pages with the cache-aside pattern, filling each miss.
pub fn read_cached_pages(round: &Round) -> Result<()> {
    for _ in 0..round.pick_count(20, 4) {
        let item = round.pick_item();
        let entry_path = format!("caches/{}/entry?key={item}", round.sample.cache);
        if let Some(lease) = round.api.get(&entry_path)?["lease"].as_str() {
            let page = json!({ "value": { "item": item }, "ttl": 15, "lease": lease });
            round.api.send_request("PUT", &entry_path, page)?;
        }
    }
    Ok(())
}
