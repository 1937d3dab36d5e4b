//! The console's static files, and `kindling console`, which serves them for a remote stack.

pub(crate) mod pages;
mod proxy;

use anyhow::Result;
use axum::middleware::map_request;
use proxy::Proxy;
use shared::Digest;

use crate::api_client::parse_base_url;
use crate::loopback::{bind_port, require_local_origin};

#[derive(clap::Args)]
pub struct Options {
    /// The API's base URL
    #[arg(env = "KINDLING_URL")]
    url: String,
    /// The service key
    #[arg(long, value_name = "KEY", env = "KINDLING_SERVICE_KEY", hide_env_values = true)]
    service_key: String,
    /// The port on 127.0.0.1; 0 selects a free port
    #[arg(long, default_value_t = 3001)]
    port: u16,
}

pub fn run_command(options: Options) -> Result<()> {
    let url = &parse_base_url(&options.url)?;
    let token = format!("kct_{}", hex::encode(Digest::generate_random()));
    let proxy = Proxy::new(url, &options.service_key, &token)?;
    let api_router = proxy.into_router().layer(map_request(require_local_origin));
    let router = pages::build_router(Some(url)).merge(api_router);

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = bind_port(options.port).await?;
        let link = build_link(&format!("http://{}", listener.local_addr()?), &token);
        println!(
            "  Stack    {url}
  Console  {link}

The link grants service-key access from this machine until you stop this command with Ctrl-C."
        );
        Ok(axum::serve(listener, router).await?)
    })
}

/// Builds a console URL with `key` in the fragment, which browsers do not send to the server.
pub(crate) fn build_link(base_url: &str, key: &str) -> String {
    format!(
        "{base_url}/#key={}",
        String::from_iter(form_urlencoded::byte_serialize(key.as_bytes()))
    )
}
