//! The keys of the `cache` crate.

use super::Retention::{Until, UntilDeleted, UntilDeletedOr};
use super::{Bucket, Key, UserReference, define_keys};
use crate::Digest;

define_keys! {
    pub enum CacheKey;

    /// One bucket's replica of a cache's `config` (JSON) and `version`, and the `generation`, which
    /// increases when the whole cache is invalidated. `indexed-by` is the digest of the key part by
    /// which all multi-part entries are indexed in `cache-owners`, or `*` if there is no such
    /// entry. `has-erased-owners` is set if `cache-erased` exists.
    Cache: cache(bucket: Bucket, cache: Digest) = "cache/{cache}", hash, UntilDeleted,
        UserReference::Unindexed;

    /// An entry with a TTL: `<generation> <fresh until> <JSON>`. A cached 404 has no JSON.
    CacheEntry: cache_entry(bucket: Bucket, entry: Digest) = "cache-entry/{entry}", string,
        Until("its `ttl` and `stale` have passed"),
        UserReference::None;

    /// A cache's entries that never expire, by id.
    CacheKept: cache_kept(bucket: Bucket, cache: Digest) = "cache-kept/{cache}", hash, UntilDeleted,
        UserReference::None;

    /// The entries of an `owner` cache whose keys have several parts, as `<user> <entry>`, scored
    /// by expiry.
    CacheOwners: cache_owners(bucket: Bucket, cache: Digest) = "cache-owners/{cache}", zset,
        Until("its last entry expires"),
        UserReference::Unindexed;

    /// Second digests of erased users who may own entries that are not in `cache-owners`.
    CacheErased: cache_erased(bucket: Bucket, cache: Digest) = "cache-erased/{cache}", hash,
        UntilDeletedOr("the whole cache is invalidated"),
        UserReference::None;

    /// An entry's fill `lease`, its `generation`, and the last lease that `failed`.
    CacheFill: cache_fill(bucket: Bucket, entry: Digest) = "cache-fill/{entry}", hash,
        Until("a minute after the lease has ended"),
        UserReference::None;
}
