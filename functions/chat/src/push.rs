//! Pushing frames within the sender's request. Large and slow pushes are deferred to `fan-out`.

use std::time::Duration;

use futures_util::future::{join, join_all};
use shared::keys::{Key, UserId};
use shared::store::Command;
use shared::types::{Time, User};
use shared::{Result, Store};
use tokio::time::timeout;

use crate::frames::ServerFrame;
use crate::gateway::{Gateway, MAX_CONCURRENT_REQUESTS, Outcome};
use crate::push_jobs::{PushJob, submit_jobs};
use crate::sockets;

/// The maximum number of users that one request or one job pushes to.
const MAX_USERS_PER_PUSH: usize = 100;
/// How long the sender's request waits for a socket.
const INLINE_PUSH_TIMEOUT: Duration = Duration::from_millis(200);

/// Publishes `frame` on `channel` and pushes it to the sockets of `users`. A failure is only
/// logged, since the frame's content is already stored.
pub async fn deliver_frame(store: &Store, channel: Key, users: &[User], frame: ServerFrame<'_>) {
    let frame = frame.to_json();
    let (publish_result, push_result) =
        join(publish_frame(store, channel, &frame), Box::pin(push_frame(store, users, &frame)))
            .await;
    if let Err(error) = publish_result.and(push_result) {
        error.log_warning("a frame was not pushed");
    }
}

pub async fn publish_frame(store: &Store, channel: Key, frame: &str) -> Result<()> {
    store.run_command(Command::new("PUBLISH", channel).arg(frame)).await
}

async fn push_frame(store: &Store, users: &[User], frame: &str) -> Result<()> {
    let build_job = |users: &[User], connection_ids| PushJob::Frame {
        frame: frame.into(),
        users: users.into(),
        connection_ids,
        queued_at_us: Some(Time::now().as_micros()),
    };
    let defer_all_pushes =
        || submit_jobs(store, users.chunks(MAX_USERS_PER_PUSH).map(|users| build_job(users, None)));
    if users.len() > MAX_USERS_PER_PUSH {
        return defer_all_pushes().await;
    }
    let connections =
        sockets::list_active_connections(store, users.iter().map(UserId::from_user)).await?;
    if connections.is_empty() {
        return Ok(());
    } else if connections.len() > MAX_CONCURRENT_REQUESTS {
        return defer_all_pushes().await;
    }

    let gateway = Gateway::get_or_init(store).await;
    let requests = connections
        .iter()
        .map(|connection| timeout(INLINE_PUSH_TIMEOUT, gateway.post_frame(&connection.id, frame)));
    let outcomes = join_all(requests).await;
    let (mut gone_connections, mut retry_ids) = (Vec::new(), Vec::new());
    for (connection, outcome) in connections.iter().zip(outcomes) {
        match outcome {
            Ok(Outcome::Succeeded) => {}
            Ok(Outcome::Gone) => gone_connections.push(connection),
            _ => retry_ids.push(connection.id.clone()),
        }
    }
    if !retry_ids.is_empty() {
        submit_jobs(store, [build_job(users, Some(retry_ids))]).await?;
    }
    sockets::unregister_gone_connections(store, gone_connections).await
}
