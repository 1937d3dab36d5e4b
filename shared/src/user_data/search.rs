//! Finding the keys that hold data of a user.

use std::time::Instant;

use crate::keys::{self, Key, UserId, UserReference};
use crate::store::{Command, KeyScan};
use crate::types::User;
use crate::{Result, Store};

/// The keys of one scan step that have to be visited for a user.
pub struct KeySelection {
    pub keys: Vec<Key>,
    /// Whether one of them is known to hold data of the user.
    pub has_user_data: bool,
}

/// Selects those of `keys` that can have data of `user`, by their schemas' [`UserReference`].
pub async fn select_user_keys(store: &Store, user: &User, keys: &[Key]) -> Result<KeySelection> {
    let (name, id) = (user.as_str(), UserId::from_user(user).to_string());
    let mut selection = KeySelection { keys: Vec::new(), has_user_data: false };
    let (mut candidate_keys, mut probes) = (Vec::new(), Vec::new());
    for key in keys {
        let reference =
            key.find_schema().map_or(UserReference::None, |schema| schema.user_reference);
        let has_field = || Command::new("HEXISTS", key.clone());
        probes.push(match reference {
            UserReference::None => continue,
            UserReference::Owner | UserReference::Requester if !key.has_user_id(&id) => continue,
            UserReference::Owner | UserReference::Requester | UserReference::Unindexed => {
                selection.has_user_data |= reference == UserReference::Owner;
                selection.keys.push(key.clone());
                continue;
            }
            UserReference::IdField => has_field().arg(&*id),
            UserReference::NameField => has_field().arg(name),
            UserReference::SlashNameField => has_field().arg(format!("/{name}")),
            UserReference::NamePrefix => Command::new("ZLEXCOUNT", key.clone())
                .arg(format!("[{name} "))
                .arg(format!("({name}!")),
        });
        candidate_keys.push(key);
    }
    for (key, count) in candidate_keys.into_iter().zip(store.run_commands::<u64>(probes).await?) {
        if count > 0 {
            selection.has_user_data = true;
            selection.keys.push(key.clone());
        }
    }
    Ok(selection)
}

/// Returns whether any data is stored under the name `user`, or `None` if `deadline` passes first. It
/// scans the store unless the name has one of the usual keys.
pub async fn find_user_data(store: &Store, user: &User, deadline: Instant) -> Result<Option<bool>> {
    let id = UserId::from_user(user);
    let usual_keys = [keys::account, keys::sessions, keys::searches, keys::user_top_views];
    let usual_keys = usual_keys.into_iter().chain([keys::user_rooms as _]).map(|key| key(id));
    let bucket_keys = [keys::cart, keys::inbox, keys::shifts].map(|key| key(id.bucket(), id));
    let probes = usual_keys.chain(bucket_keys).map(|key| Command::new("EXISTS", key));
    let mut is_found = store.run_commands::<bool>(probes).await?.contains(&true);
    let mut scan = KeyScan::default();
    while !is_found && !scan.is_done && Instant::now() < deadline {
        is_found = select_user_keys(store, user, &scan.fetch_next_batch(store).await?)
            .await?
            .has_user_data;
    }
    Ok((is_found || scan.is_done).then_some(is_found))
}
