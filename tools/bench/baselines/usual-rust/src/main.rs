//! Records a view as a conventional Rust function would: default features, multi-threaded tokio,
//! AWS configuration loaded at startup, and eight sequential sorted-set commands.

use std::time::{SystemTime, UNIX_EPOCH};

use lambda_http::{Body, Error, Request, Response, service_fn, tracing};
use redis::AsyncTypedCommands;
use redis::aio::ConnectionManager;
use serde::Deserialize;

#[derive(Deserialize)]
struct View {
    item: String,
    user: String,
}

async fn record_view(
    mut redis: ConnectionManager,
    request: Request,
) -> Result<Response<Body>, Error> {
    let View { item, user } = serde_json::from_slice(request.body())?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64();
    for (owner, max_length) in [(user.as_str(), 10), ("all", 20)] {
        let (recent, top) = (format!("usual:recent:{owner}"), format!("usual:top:{owner}"));
        redis.zadd(&recent, &item, now).await?;
        redis.zremrangebyrank(&recent, 0, -max_length - 1).await?;
        redis.zincr(&top, &item, 1).await?;
        redis.zremrangebyrank(&top, 0, -max_length - 1).await?;
    }
    Ok(Response::builder().status(204).body(Body::Empty)?)
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    tracing::init_default_subscriber();
    let _aws = aws_config::load_from_env().await;
    let client = redis::Client::open(std::env::var("KINDLING_STORE_URL")?)?;
    let redis = ConnectionManager::new(client).await?;
    lambda_http::run(service_fn(|request| record_view(redis.clone(), request))).await
}
