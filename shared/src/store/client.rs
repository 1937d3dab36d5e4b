//! A connected client for one node or a cluster, with or without TLS.

use std::time::SystemTime;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr};
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ConnectionInfo, ErrorKind, RedisResult,
    TlsCertificates, Value,
};

use crate::config::Settings;
use crate::iam::SigningCredentials;

/// Enough for the cluster client to follow redirects. `Connection` retries longer outages.
const CLUSTER_RETRIES: u32 = 4;

#[derive(Clone)]
pub enum StoreClient {
    Node(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl StoreClient {
    pub async fn connect(settings: &Settings) -> RedisResult<Self> {
        // With no linger time, a write that timed out cannot arrive after its retry record has
        // expired.
        let tcp_settings =
            TcpSettings::default().set_nodelay(true).set_linger_time(Default::default());
        let info: ConnectionInfo = settings.store_url.parse()?;
        // `CLIENT SETINFO` would add a round trip to every cold start.
        let mut redis_settings = info.redis_settings().clone().set_skip_set_lib_name();
        if let Some(iam) = &settings.store_iam {
            let user = redis_settings.username().unwrap_or_default();
            let token = SigningCredentials::from_env()
                .and_then(|credentials| iam.generate_token(user, &credentials, SystemTime::now()));
            redis_settings = redis_settings.set_password(token.map_err(|error| {
                (ErrorKind::InvalidClientConfig, "cannot sign an IAM token", error.to_string())
            })?);
        }
        let info = info.set_redis_settings(redis_settings).set_tcp_settings(tcp_settings.clone());
        let root_certificates = match info.addr() {
            ConnectionAddr::TcpTls { .. } => initialize_tls()?,
            _ => None,
        };

        if settings.store_cluster {
            let mut builder = ClusterClient::builder([info])
                .tcp_settings(tcp_settings)
                .retries(CLUSTER_RETRIES)
                .min_retry_wait(5)
                .max_retry_wait(100);
            if let Some(root_certificates) = root_certificates {
                builder = builder.certs(root_certificates);
            }
            return Ok(Self::Cluster(builder.build()?.get_async_connection().await?));
        }

        let client = match root_certificates {
            Some(root_certificates) => Client::build_with_tls(info, root_certificates)?,
            None => Client::open(info)?,
        };
        // `Connection` applies one timeout to the whole attempt.
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        Ok(Self::Node(client.get_multiplexed_async_connection_with_config(&config).await?))
    }

    pub async fn send_command(&self, command: Cmd, slot: Option<u16>) -> RedisResult<Value> {
        match (self, slot) {
            (Self::Node(node), _) => command.query_async(&mut node.clone()).await,
            (Self::Cluster(cluster), None) => command.query_async(&mut cluster.clone()).await,
            (Self::Cluster(cluster), Some(slot)) => {
                let node = SingleNodeRoutingInfo::SpecificNode(Route::new(slot, SlotAddr::Master));
                cluster
                    .clone()
                    .route_command(command, RoutingInfo::SingleNode(node))
                    .await?
                    .extract_error()
            }
        }
    }
}

/// Installs the crypto provider, and returns the root certificates in `SSL_CERT_FILE`. Without that
/// variable Mozilla's apply, which are compiled in and add nothing to a cold start.
fn initialize_tls() -> RedisResult<Option<TlsCertificates>> {
    // Fails only if a provider is already installed.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let Some(path) = std::env::var_os("SSL_CERT_FILE") else { return Ok(None) };
    let pem = std::fs::read(path).map_err(|error| {
        (ErrorKind::InvalidClientConfig, "SSL_CERT_FILE cannot be read", error.to_string())
    })?;
    Ok(Some(TlsCertificates { client_tls: None, root_cert: Some(pem) }))
}
