//! The queues of the pushes that `fan-out` sends.

use std::time::Duration;

use aws::RetryPolicy;
use aws_sdk_lambda::error::DisplayErrorContext;
use aws_sdk_lambda::types::InvocationType;
use queue::{NewJob, Queue};
use serde::{Deserialize, Serialize};
use shared::keys::UserPartition;
use shared::store::{from_json, to_json};
use shared::types::{Name, User};
use shared::{Error, Result, Store};
use tokio::sync::OnceCell;

const FRAME_QUEUE: &str = "frames";
/// A separate queue, so that announcements do not delay messages.
const ANNOUNCEMENT_QUEUE: &str = "announcements";
/// In order of priority.
pub const QUEUE_NAMES: [&str; 2] = [FRAME_QUEUE, ANNOUNCEMENT_QUEUE];
const INVOKE_TIMEOUT: Duration = Duration::from_secs(1);

/// Queued jobs outlive a deployment, so the serialized names are part of the stored format.
#[derive(Serialize, Deserialize)]
pub enum PushJob {
    /// Pushes `frame` to the sockets of `users`.
    Frame {
        frame: String,
        users: Vec<User>,
        /// Restricts the push to these sockets.
        #[serde(rename = "only")]
        connection_ids: Option<Vec<String>>,
        /// Sockets that opened later are skipped: they may belong to a new user of an erased name.
        queued_at_us: Option<i64>,
    },
    /// Pushes an announcement to the connected users of `partition`, from the scan `cursor` on.
    Announcement {
        id: Name,
        #[serde(rename = "home")]
        partition: UserPartition,
        cursor: String,
    },
}

/// Enqueues `jobs`, which must all be of one variant, and invokes `fan-out`.
pub async fn submit_jobs(store: &Store, jobs: impl IntoIterator<Item = PushJob>) -> Result<()> {
    enqueue_jobs(store, &Vec::from_iter(jobs)).await?;
    invoke_worker(store).await;
    Ok(())
}

/// `jobs` must all be of one variant.
pub async fn enqueue_jobs(store: &Store, jobs: &[PushJob]) -> Result<()> {
    let queue_name = match jobs {
        [PushJob::Announcement { .. }, ..] => ANNOUNCEMENT_QUEUE,
        _ => FRAME_QUEUE,
    };
    let jobs = jobs.iter().map(|job| from_json(&to_json(job)).map(NewJob::new));
    Queue::from_internal_name(queue_name)
        .enqueue_jobs(store, &jobs.collect::<Result<Vec<_>>>()?)
        .await
        .map(drop)
}

/// Invokes `fan-out` asynchronously. A failure is only logged, since cleanup invokes it again.
pub async fn invoke_worker(store: &Store) {
    static CLIENT: OnceCell<aws_sdk_lambda::Client> = OnceCell::const_new();
    let client = CLIENT.get_or_init(async || {
        aws_sdk_lambda::Client::new(
            &aws::load_config(INVOKE_TIMEOUT, RetryPolicy::Idempotent).await,
        )
    });
    let request = client.await.invoke().function_name(&store.settings().fan_out_function);
    if let Err(error) = Box::pin(request.invocation_type(InvocationType::Event).send()).await {
        Error::internal(DisplayErrorContext(error))
            .log_warning("fan-out was not invoked; its jobs stay queued until the next cleanup");
    }
}
