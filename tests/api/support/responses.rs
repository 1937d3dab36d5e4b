//! Collects values from responses.

use super::{Client, TestResponse, Value};

/// Returns the value of `field` in each of `rows`, as a JSON array.
pub fn pluck_field(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

/// Returns the number of `responses` with each status, sorted by status.
pub fn count_statuses(responses: &[TestResponse]) -> Vec<(u16, usize)> {
    let mut counts = std::collections::BTreeMap::new();
    responses.iter().for_each(|response| *counts.entry(response.status).or_default() += 1);
    Vec::from_iter(counts)
}

/// Follows the cursors of the list at `path` with page size `limit`, and returns all entries.
pub fn read_all_pages(client: &Client, path: &str, field: &str, limit: usize) -> Vec<Value> {
    let (mut entries, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = client.get(&format!("{path}?limit={limit}{cursor}")).expect_ok();
        entries.extend(page[field].as_array().unwrap().iter().cloned());
        let Some(next) = page["next"].as_str() else { return entries };
        cursor = format!("&cursor={next}");
    }
}
