//! The size limit of a response.

use std::io;

use serde::Serialize;

/// The limit of a JSON body. Lambda's payload escapes the body again, which at most doubles it, so
/// it stays within Lambda's 6 MB.
pub const MAX_RESPONSE_BYTES: usize = 2 << 20;
/// The limit of a list in a response. The rest is reserved for the other fields.
pub const MAX_PAGE_BYTES: usize = MAX_RESPONSE_BYTES - 2048;

struct ByteCounter(usize);

impl io::Write for ByteCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Returns the length of `value` as JSON, after escaping.
pub fn get_json_size(value: &impl Serialize) -> usize {
    let mut counter = ByteCounter(0);
    serde_json::to_writer(&mut counter, value).expect("responses have string keys");
    counter.0
}

/// Keeps the first entries that fit in one response. Returns whether it removed any.
pub fn truncate_to_page<T: Serialize>(entries: &mut Vec<T>) -> bool {
    truncate_to_size(entries, MAX_PAGE_BYTES)
}

/// Keeps the first entries whose JSON list fits in `max_bytes`. Returns whether it removed any.
pub fn truncate_to_size<T: Serialize>(entries: &mut Vec<T>, max_bytes: usize) -> bool {
    let mut byte_count = 0;
    let first_excess = entries.iter().position(|entry| {
        byte_count += get_json_size(entry) + ",".len();
        byte_count > max_bytes
    });
    first_excess.map(|index| entries.truncate(index)).is_some()
}
