//! The input and the result of one step of an export or an erasure.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::keys::{Key, UserId};
use crate::store::{Command, from_json, to_json};
use crate::types::{PageLimit, PageQuery, User};
use crate::{Digest, Error, Result, Store};

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub store: &'a Store,
    pub user: &'a User,
    /// Whether `user` is a former guest of the user whom the request names.
    pub is_former_guest: bool,
    /// The `next_cursor` of the previous step on the same source, or empty.
    pub cursor: &'a str,
}

impl Step<'_> {
    pub fn user_id(&self) -> UserId {
        UserId::from_user(self.user)
    }

    pub fn parse_cursor<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        from_json(&to_json(&Some(self.cursor).filter(|cursor| !cursor.is_empty())))
    }

    /// Returns the cursor as the page of a route's list.
    pub fn to_page(self) -> Result<PageQuery> {
        Ok(PageQuery { limit: PageLimit::default(), cursor: self.parse_cursor()? })
    }

    /// Erases a key that holds only the user's data.
    pub async fn delete_key(&self, key: &Key) -> Result<StepResult> {
        self.store.run_command::<()>(Command::new("UNLINK", key.clone())).await?;
        Ok(StepResult::default())
    }
}

/// Returns the id of the entity that `key` belongs to.
pub fn parse_entity_id(key: &Key) -> Result<Digest> {
    key.parse_entity_id().ok_or_else(|| Error::internal("a scanned key has no entity id"))
}

#[derive(Default)]
pub struct StepResult {
    /// The list of the export that `records` belong to.
    pub kind: &'static str,
    pub records: Vec<Box<RawValue>>,
    pub next_cursor: Option<String>,
    /// Whether the step has found something that proves that the user exists.
    pub has_user_data: bool,
    pub former_guests: Vec<User>,
}

impl StepResult {
    pub fn from_page(
        kind: &'static str,
        (records, next_cursor): (impl Serialize, Option<String>),
    ) -> Result<Self> {
        let records: Vec<_> = from_json(&to_json(&records))?;
        Ok(Self {
            kind,
            has_user_data: !records.is_empty(),
            records,
            next_cursor,
            ..Self::default()
        })
    }

    pub fn from_records(kind: &'static str, records: impl Serialize) -> Result<Self> {
        Self::from_page(kind, (records, None))
    }

    /// From a route's own response, which has the records in `field` and perhaps a `next`.
    pub fn from_response(
        kind: &'static str,
        field: &str,
        response: impl Serialize,
    ) -> Result<Self> {
        let fields: BTreeMap<String, Box<RawValue>> = from_json(&to_json(&response))?;
        let next = fields.get("next").map_or(Ok(None), |next| from_json(next.get()))?;
        Self::from_page(kind, (&fields[field], next))
    }

    /// For an erasure that goes through its source page by page.
    pub fn from_cursor(next_cursor: Option<String>) -> Self {
        Self { next_cursor, ..Self::default() }
    }

    /// For an erasure that runs again from the start until it finds nothing.
    pub fn from_batch(has_user_data: bool) -> Self {
        Self { has_user_data, ..Self::from_cursor(has_user_data.then(String::new)) }
    }
}
