//! Configures boards, and submits and deletes scores.

use std::process::ExitCode;

use leaderboards::{Board, BoardConfig, BoardEntry, ScoreSubmission};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::{Backend, BackendForUser};
use shared::error::Code;
use shared::http::{Either, IdempotentStore, Json, NoContent, Patch, PathName, Reproducible};
use shared::types::Batch;
use shared::{Result, Store, route, serve_routes};

async fn configure_board(
    _: Backend,
    PathName(board_name): PathName,
    Json(config): Json<BoardConfig>,
    store: Store,
) -> Result<Json<BoardConfig>> {
    Board::update_config(&store, &board_name, |_| Ok(config.clone())).await.map(Json)
}

async fn update_board(
    _: Backend,
    PathName(board_name): PathName,
    patch: Patch<BoardConfig>,
    store: Store,
) -> Result<Json<BoardConfig>> {
    Board::update_config(&store, &board_name, |current| patch.apply_to(current)).await.map(Json)
}

async fn get_board(
    _: Backend,
    PathName(board_name): PathName,
    store: Store,
) -> Result<Json<BoardConfig>> {
    Ok(Json(Board::load(&store, &board_name).await?.config))
}

async fn delete_board(
    _: Backend,
    PathName(board_name): PathName,
    store: IdempotentStore,
) -> Result<NoContent> {
    Board::delete_scores(&store.claim_key().await?, &board_name, None).await.map(|()| NoContent)
}

async fn delete_user_scores(
    BackendForUser(user): BackendForUser,
    PathName(board_name): PathName,
    store: IdempotentStore,
) -> Result<NoContent> {
    Board::delete_scores(&store.claim_key().await?, &board_name, Some(&user))
        .await
        .map(|()| NoContent)
}

#[derive(Deserialize, JsonSchema)]
struct SubmitScoresRequest {
    scores: Batch<ScoreSubmission>,
}

#[derive(Serialize, JsonSchema)]
struct SubmitScoresResponse {
    entries: Vec<BoardEntry>,
}

async fn submit_scores(
    _: Backend,
    PathName(board_name): PathName,
    Json(request): Json<SubmitScoresRequest>,
    store: IdempotentStore,
) -> Result<Either<Json<SubmitScoresResponse>, Reproducible<Json<SubmitScoresResponse>>>> {
    let entries =
        Board::submit_scores(&store.claim_key().await?, &board_name, &request.scores.0).await?;
    // The script's retry record omits large `data`, so such a response cannot be reproduced.
    let (has_data, response) =
        (entries.iter().any(BoardEntry::has_data), Json(SubmitScoresResponse { entries }));
    Ok(if has_data { Either::Left(response) } else { Either::Right(Reproducible(response)) })
}

fn main() -> ExitCode {
    serve_routes([
        route("PUT /v1/leaderboards/{board}", "Configure a board", configure_board)
            .with_error_codes(&[Code::BoardInUse]),
        route("PATCH /v1/leaderboards/{board}", "Update a board", update_board)
            .with_error_codes(&[Code::BoardInUse]),
        route("GET /v1/leaderboards/{board}", "Get a board", get_board),
        route("DELETE /v1/leaderboards/{board}", "Delete a board", delete_board),
        route("POST /v1/leaderboards/{board}/scores", "Submit scores", submit_scores),
        route(
            "DELETE /v1/leaderboards/{board}/users/{user}",
            "Delete user scores",
            delete_user_scores,
        ),
    ])
}
