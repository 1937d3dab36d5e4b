//! CORS, which API Gateway handles without invoking a function.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::http::{HeaderName, HeaderValue, Method};
use tower_http::cors::CorsLayer;

use crate::template::Cors;

pub fn build_layer(cors: &Cors) -> Result<CorsLayer> {
    Ok(CorsLayer::new()
        .allow_origin(parse_values::<HeaderValue>(&cors.allow_origins)?)
        .allow_methods(parse_values::<Method>(&cors.allow_methods)?)
        .allow_headers(parse_values::<HeaderName>(&cors.allow_headers)?)
        .expose_headers(parse_values::<HeaderName>(&cors.expose_headers)?)
        .allow_credentials(cors.allow_credentials)
        .max_age(Duration::from_secs(cors.max_age)))
}

fn parse_values<T: FromStr>(values: &[String]) -> Result<Vec<T>> {
    values
        .iter()
        .map(|value| value.parse().ok().with_context(|| format!("invalid CORS value {value}")))
        .collect()
}
