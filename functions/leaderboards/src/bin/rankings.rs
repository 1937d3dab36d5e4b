//! Reads a board's top scores, a user's rank, and the ranking of a list of users.

use std::process::ExitCode;

use leaderboards::{Board, BoardEntry, GetUserRankResponse, ListTopScoresResponse};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::{OptionalAuth, PathUser};
use shared::error::Code;
use shared::http::{EmptyParams, Json, PathName, Query};
use shared::types::{Batch, BoundedU32, ClientTimestamp, LexCursor, Name, PageLimit};
use shared::{Result, Store, route, serve_routes};

const DEFAULT_LIMIT: u32 = 10;
const DEFAULT_NEIGHBOR_COUNT: u32 = 0;

#[derive(Deserialize, JsonSchema)]
struct ListTopScoresQuery {
    #[schemars(extend("default" = DEFAULT_LIMIT))]
    limit: PageLimit,
    cursor: Option<LexCursor>,
    at: Option<ClientTimestamp>,
}

async fn list_top_scores(
    caller: OptionalAuth,
    path: Result<PathName>,
    query: Result<Query<ListTopScoresQuery>>,
    store: Store,
) -> Result<Json<ListTopScoresResponse>> {
    let board_name = caller.mask_validation_error(path)?.0;
    let Query(query) = Board::mask_validation_error(&store, &caller, &board_name, query).await?;
    Board::list_top_scores(
        &store,
        &caller,
        (&board_name, query.at),
        query.limit.unwrap_or(DEFAULT_LIMIT),
        query.cursor.as_ref(),
    )
    .await
    .map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct GetUserRankQuery {
    #[schemars(extend("default" = DEFAULT_NEIGHBOR_COUNT))]
    around: Option<BoundedU32<0, 100>>,
    at: Option<ClientTimestamp>,
}

async fn get_user_rank(
    caller: OptionalAuth,
    path: Result<PathName>,
    user: Result<PathUser>,
    query: Result<Query<GetUserRankQuery>>,
    store: Store,
) -> Result<Json<GetUserRankResponse>> {
    let board_name = caller.mask_validation_error(path)?.0;
    let input = user.and_then(|user| Ok((caller.resolve_user(&user.0, "user")?, query?.0)));
    let (user, query) = Board::mask_validation_error(&store, &caller, &board_name, input).await?;
    let neighbor_count = query.around.map_or(DEFAULT_NEIGHBOR_COUNT, |count| count.0);
    Board::get_user_rank(&store, &caller, (&board_name, query.at), &user, neighbor_count)
        .await
        .map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct RankUsersRequest {
    users: Batch<Name>,
    at: Option<ClientTimestamp>,
}

#[derive(Serialize, JsonSchema)]
struct RankUsersResponse {
    entries: Vec<BoardEntry>,
}

async fn rank_users(
    caller: OptionalAuth,
    path: Result<PathName>,
    query: Result<Query<EmptyParams>>,
    request: Result<Json<RankUsersRequest>>,
    store: Store,
) -> Result<Json<RankUsersResponse>> {
    let board_name = caller.mask_validation_error(path)?.0;
    let input = query.and(request).and_then(|Json(request)| {
        let users = request.users.0.iter().map(|name| caller.resolve_user(name, "users"));
        Ok((users.collect::<Result<Vec<_>>>()?, request.at))
    });
    let (users, at) = Board::mask_validation_error(&store, &caller, &board_name, input).await?;
    Ok(Json(RankUsersResponse {
        entries: Board::rank_users(&store, &caller, (&board_name, at), &users).await?,
    }))
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/leaderboards/{board}/top", "List top scores", list_top_scores),
        route("GET /v1/leaderboards/{board}/users/{user}", "Get a user rank", get_user_rank)
            .with_error_codes(&[Code::NotFound]),
        route("POST /v1/leaderboards/{board}/among", "Rank users", rank_users).without_writes(),
    ])
}
