//! `kindling up`: runs the complete API locally.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, future};

use anyhow::{Context, Error, Result, bail, ensure};
use serde_json::json;
use shared::Digest;
use shared::config::Settings;
use shared::types::Time;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{MissedTickBehavior, interval};

use crate::arguments::parse_assignment;
use crate::gateway::{Gateway, sockets};
use crate::lambda::{Lambda, generate_request_id};
use crate::local_environment::LocalEnvironment;
use crate::store::LocalStore;
use crate::template::{self, Function, Template};
use crate::{console, loopback, process};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Options {
    /// The port on 127.0.0.1; 0 selects a free port
    #[arg(long, default_value_t = 3000)]
    port: u16,
    /// Use this Redis or Valkey (redis:// or rediss://) instead of starting one
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    /// Connect to --store in cluster mode
    #[arg(long, requires = "store")]
    cluster: bool,
    /// The data directory of the store that is started without --store
    #[arg(long = "data", value_name = "DIR", default_value = ".kindling")]
    data_directory: PathBuf,
    /// The service key [default: random]
    #[arg(long, value_name = "KEY", env = "KINDLING_SERVICE_KEY", hide_env_values = true)]
    service_key: Option<String>,
    /// Override a template parameter, as in PublicRoutes=lists; may be repeated
    #[arg(long = "set", value_name = "PARAMETER=VALUE", value_parser = parse_assignment)]
    parameter_overrides: Vec<(String, String)>,
    /// Read this template instead of the built-in one
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// Send SMS to an SNS mock on this port of 127.0.0.1, instead of printing them
    #[arg(long, value_name = "PORT")]
    sns_port: Option<u16>,
    #[command(flatten)]
    sockets: sockets::Options,
}

pub fn run_command(options: Options) -> Result<()> {
    process::raise_open_file_limit()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        let (mut store, mut lambdas) = (None, Vec::new());
        let result = tokio::select! {
            result = serve_api(options, &mut store, &mut lambdas) => result,
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
            _ = hangup.recv() => Ok(()),
        };
        lambdas.iter().for_each(|lambda| lambda.kill_idle_instances());
        if let Some(store) = store {
            store.stop_server().await;
        }
        result
    });
    // The runtime's tasks own the function instances, so dropping it kills them.
    drop(runtime);
    process::reap_children();
    result
}

/// Serves until an error occurs. Stores what it starts in `local_store` and `lambdas`, so that the
/// caller can stop them after cancelling this future.
async fn serve_api(
    options: Options,
    local_store: &mut Option<LocalStore>,
    lambdas: &mut Vec<Arc<Lambda>>,
) -> Result<()> {
    let service_key = options.service_key.clone().unwrap_or_else(generate_service_key);
    ensure!(
        !service_key.is_empty() && service_key.bytes().all(|byte| byte.is_ascii_graphic()),
        "the service key must be printable ASCII without spaces, because it is sent in a header"
    );
    let listener = loopback::bind_port(options.port).await?;
    let (store_url, store_summary) = match &options.store {
        Some(url) => (url.clone(), parse_store_address(url)?),
        None => {
            let store = local_store.insert(LocalStore::start(&options.data_directory).await?);
            let summary = format!(
                "127.0.0.1:{}, with data in {}",
                store.port,
                options.data_directory.display()
            );
            (store.url.clone(), summary)
        }
    };
    let gateway_url = format!("http://{}", listener.local_addr()?);
    if let Some((name, _)) =
        options.parameter_overrides.iter().find(|(name, _)| name.starts_with("Store"))
    {
        bail!("parameter {name} applies only on AWS; use --store and --cluster locally");
    }
    let environment = LocalEnvironment {
        store_url,
        cluster: options.cluster,
        service_key: service_key.clone(),
        gateway_url: gateway_url.clone(),
        sns_port: options.sns_port,
    };
    let template = read_template(&options)?;
    let functions = template.resolve_functions(&options.parameter_overrides)?.into_iter();
    *lambdas = functions
        .map(|function| build_lambda(environment.configure_function(function)))
        .collect::<Result<Vec<_>>>()?;
    let gateway = Gateway::new(
        lambdas.clone(),
        &template.resolve_cors(&options.parameter_overrides)?,
        options.sockets,
    )?;

    print_banner(&gateway_url, &store_summary, &service_key);
    for lambda in lambdas {
        tokio::spawn(lambda.clone().evict_idle_instances());
        for &period in &lambda.function.schedules {
            tokio::spawn(run_schedule(lambda.clone(), period));
        }
    }
    let supervision = async {
        match local_store {
            Some(store) => store.restart_on_exit().await,
            None => future::pending().await,
        }
    };
    tokio::try_join!(gateway.serve_connections(listener), supervision).map(drop)
}

fn generate_service_key() -> String {
    format!("ksk_{}", hex::encode(Digest::generate_random()))
}

/// Returns the `host:port` of a store URL, without its password.
fn parse_store_address(url: &str) -> Result<String> {
    let info: Option<redis::ConnectionInfo> = url.parse().ok();
    Ok(info.context("--store must be a redis:// or rediss:// URL")?.addr().to_string())
}

fn read_template(options: &Options) -> Result<Template> {
    match &options.template {
        Some(file) => {
            Template::parse(&fs::read_to_string(file).with_context(|| file.display().to_string())?)
        }
        None => Template::parse(template::BUILT_IN_TEMPLATE),
    }
}

/// Locates the function's binary and validates its settings, so that an invalid value fails at
/// startup instead of at every cold start.
fn build_lambda(function: Function) -> Result<Arc<Lambda>> {
    let binary = process::resolve_sibling_path(&function.name)?;
    ensure!(binary.is_file(), "{} is missing; `make build` builds it", binary.display());
    let variables = &function.environment;
    Settings::read(|name, default| variables.get(name).map_or(default, String::as_str).into())
        .map_err(Error::msg)?;
    Ok(Arc::new(Lambda::new(function, binary)))
}

fn print_banner(gateway_url: &str, store_summary: &str, service_key: &str) {
    let quote_for_shell = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let header = quote_for_shell(&format!("Authorization: Bearer {service_key}"));
    let program = quote_for_shell(&std::env::args().next().unwrap_or_default());
    let (console_link, quoted_key) =
        (console::build_link(gateway_url, service_key), quote_for_shell(service_key));
    println!(
        "Kindling is up.

  Console      {console_link}
  API          {gateway_url}
  Service key  {service_key}
  Store        {store_summary}

Open the console, and give it traffic to show from another terminal:

  {program} demo {gateway_url} --service-key={quoted_key}

Or record a view, then read the top list:

  curl {gateway_url}/v1/views -H {header} -d '{{\"item\": \"teapot\"}}'
  curl {gateway_url}/v1/views/top -H {header}

Each request is logged below. Ctrl-C stops everything.
"
    );
}

/// Invokes `lambda` with an EventBridge scheduled event immediately, and then once per `period`.
async fn run_schedule(lambda: Arc<Lambda>, period: Duration) {
    let mut ticks = interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        ticks.tick().await;
        let event = json!({
            "version": "0",
            "id": generate_request_id(),
            "detail-type": "Scheduled Event",
            "source": "aws.events",
            "account": "000000000000",
            "time": Time::now(),
            "region": "us-east-1",
            "resources": [],
            "detail": {},
        });
        // `invoke` logs errors, and the next tick retries.
        let _ = lambda.clone().invoke(event.to_string().into()).await;
    }
}
