//! Reads a cache entry, and fills it from the cache's origin on a miss.

use std::process::ExitCode;

use cache::KeyQuery;
use cache::read::{GetCacheEntryResponse, read_entry};
use shared::authorization::OptionalAuth;
use shared::error::Code;
use shared::http::{PathName, Query};
use shared::{Result, Store, route, serve_routes};

async fn get_cache_entry(
    caller: OptionalAuth,
    path: Result<PathName>,
    query: Result<Query<KeyQuery>>,
    store: Store,
) -> Result<GetCacheEntryResponse> {
    let cache_name = path.map(|PathName(cache_name)| cache_name);
    read_entry(&store, &caller, cache_name, query.map(|Query(KeyQuery(parts))| parts)).await
}

fn main() -> ExitCode {
    serve_routes([route("GET /v1/caches/{cache}/entry", "Get a cache entry", get_cache_entry)
        .with_user_data_writes()
        .with_error_codes(&[Code::CacheMiss, Code::NotFound, Code::OriginFailed])])
}
