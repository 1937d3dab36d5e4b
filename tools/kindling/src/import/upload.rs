//! Sends entries to the API in ordered batches. Idempotency keys make retries safe.

use std::io::{BufWriter, Write, stdout};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde::de::DeserializeOwned;
use shared::Digest;
use shared::http::MAX_BODY_BYTES;
use shared::types::MAX_BATCH_SIZE;
use ureq::Agent;

use super::text::quote_value;
use crate::api_client::{build_agent, parse_base_url};

/// The delay before each retry of a batch.
const RETRY_DELAYS_MS: [u64; 5] = [100, 500, 1000, 2000, 4000];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The API's base URL
    #[arg(long, env = "KINDLING_URL", default_value = "http://127.0.0.1:3000")]
    #[arg(value_parser = parse_base_url)]
    url: String,
    /// The service key
    #[arg(long, value_name = "KEY", env = "KINDLING_SERVICE_KEY", hide_env_values = true)]
    #[arg(required_unless_present = "dry_run")]
    service_key: Option<String>,
    /// Validate the file and print its entries as JSON Lines, without sending them
    #[arg(long)]
    dry_run: bool,
}

impl Options {
    /// Sends `GET path` and returns the JSON body. Returns `Value::Null` in a dry run.
    pub fn fetch_json(&self, path: &str) -> Result<serde_json::Value> {
        if self.dry_run {
            return Ok(serde_json::Value::Null);
        }
        let (url, authorization) = self.build_url_and_authorization(path);
        let response = build_agent().get(&url).header("authorization", authorization).call();
        let (head, mut body) =
            response.with_context(|| format!("cannot connect to {url}"))?.into_parts();
        let text = body.read_to_string()?;
        ensure!(
            head.status == 200,
            "{url} returned {}: {}",
            head.status,
            extract_error_detail(&text)
        );
        serde_json::from_str(&text).context("the response is not from a Kindling API")
    }

    /// Returns the URL of `path` and the `Authorization` header value.
    fn build_url_and_authorization(&self, path: &str) -> (String, String) {
        let key = self.service_key.as_deref().unwrap_or_default();
        (format!("{}{path}", self.url), format!("Bearer {key}"))
    }
}

pub struct BatchResult<T> {
    pub response: T,
    /// An earlier import sent this batch, and the API replayed its stored response.
    pub is_replay: bool,
    pub entry_count: u64,
}

pub struct Upload<'a> {
    pub options: &'a Options,
    /// The path that batches are posted to.
    pub path: &'a str,
    /// The request body's field for the array of entries.
    pub batch_field: &'a str,
    /// Idempotency keys are derived from it, so reimporting with the same seed replays responses.
    pub idempotency_seed: Digest,
    pub entry_count: u64,
}

impl Upload<'_> {
    /// In a dry run, prints `entries` as JSON Lines and returns `None`.
    pub fn send_or_print_entries<T: DeserializeOwned>(
        &self,
        entries: impl Iterator<Item = Result<impl Serialize>>,
    ) -> Result<Option<Vec<BatchResult<T>>>> {
        if !self.options.dry_run {
            return self.send_batches(entries).map(Some);
        }
        let mut output = BufWriter::new(stdout().lock());
        for entry in entries {
            writeln!(output, "{}", serde_json::to_string(&entry?)?)?;
        }
        Ok(output.flush().map(|()| None)?)
    }

    fn send_batches<T: DeserializeOwned>(
        &self,
        entries: impl Iterator<Item = Result<impl Serialize>>,
    ) -> Result<Vec<BatchResult<T>>> {
        let agent = build_agent();
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len}, {eta} left")?;
        let progress = ProgressBar::new(self.entry_count).with_style(style);

        let mut entries =
            entries.map(|entry| anyhow::Ok(serde_json::to_string(&entry?)?)).peekable();
        let mut results = Vec::new();
        while entries.peek().is_some() {
            let (mut batch, mut remaining_bytes) =
                (Vec::new(), MAX_BODY_BYTES - self.build_body(&[]).len());
            while batch.len() < MAX_BATCH_SIZE as usize
                && let Some(entry) = entries.next_if(|entry| {
                    !entry.as_ref().is_ok_and(|json| json.len() >= remaining_bytes)
                })
            {
                let entry = entry?;
                remaining_bytes -= entry.len() + 1;
                batch.push(entry);
            }
            let body = self.build_body(&batch);
            let result = self.post_batch(&agent, results.len(), &body).map_err(|cause| {
                anyhow!(
                    "{cause:#}\nThe import stopped after {} of {} {}. Reimporting the unchanged \
                     file within 24 hours does not apply any of them twice.",
                    progress.position(),
                    self.entry_count,
                    self.batch_field
                )
            })?;
            results.push(BatchResult { entry_count: batch.len() as u64, ..result });
            progress.inc(batch.len() as u64);
        }
        progress.finish_and_clear();
        Ok(results)
    }

    fn build_body(&self, batch: &[String]) -> String {
        format!("{{\"{}\":[{}]}}", self.batch_field, batch.join(","))
    }

    fn post_batch<T: DeserializeOwned>(
        &self,
        agent: &Agent,
        batch_index: usize,
        body: &str,
    ) -> Result<BatchResult<T>> {
        let (url, authorization) = self.options.build_url_and_authorization(self.path);
        let idempotency_key = Digest::from_parts(&[
            &self.idempotency_seed,
            &(batch_index as u64).to_be_bytes(),
            &self.path,
        ]);
        let send_request = || {
            let mut response = agent
                .post(&url)
                .header("authorization", &authorization)
                .header("idempotency-key", idempotency_key.to_string())
                .content_type("application/json")
                .send(body)?;
            let is_replay = response.headers().contains_key("idempotent-replayed");
            Ok((response.status().as_u16(), response.body_mut().read_to_string()?, is_replay))
        };
        let mut retry_delays = RETRY_DELAYS_MS.into_iter();
        loop {
            let retryable_error = match send_request() {
                Ok((status @ (200 | 204), text, is_replay)) => {
                    let text = if status == 204 { "null" } else { &text };
                    let response = serde_json::from_str(text)
                        .context("the response is not from a Kindling API")?;
                    // After a retry, the replay may be of this import's own earlier attempt.
                    return Ok(BatchResult {
                        response,
                        is_replay: is_replay && retry_delays.len() == RETRY_DELAYS_MS.len(),
                        entry_count: 0,
                    });
                }
                Ok((status @ (429 | 500..), text, _)) => {
                    anyhow!("{url} returned {status}: {}", extract_error_detail(&text))
                }
                Ok((409, text, _)) if text.contains("idempotency_conflict") => bail!(
                    "this file was imported with other options in the last 24 hours; to import it \
                     again anyway, add an empty line to it"
                ),
                Ok((status, text, _)) => {
                    bail!("{url} returned {status}: {}", extract_error_detail(&text))
                }
                Err(ureq::Error::BadUri(_) | ureq::Error::Http(_)) => {
                    bail!("--url must be a valid URL, and --service-key must be ASCII")
                }
                Err(error) => anyhow!("cannot connect to {url}: {error}"),
            };
            sleep(Duration::from_millis(retry_delays.next().ok_or(retryable_error)?));
        }
    }
}

/// Returns the `detail` of an error response, or else its quoted body.
fn extract_error_detail(body: &str) -> String {
    let problem: serde_json::Value = serde_json::from_str(body).unwrap_or_default();
    problem["detail"].as_str().map_or_else(|| quote_value(body), Into::into)
}
