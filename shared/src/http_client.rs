//! The outbound HTTP client, for cache origins and AWS APIs. It does not follow redirects.
//!
//! The AWS SDK's default client would enable HTTP/2 in every function's Lambda runtime client,
//! which increases binary size and cold-start time.

use std::time::Duration;

use hyper::body::Body;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Builder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

pub type HttpClient<B> = hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, B>;

/// Builds a client without a connection pool, since a pooled connection can die while Lambda
/// freezes the process, and fail a request.
pub fn build_client<B: Body<Data: Send> + Send>() -> HttpClient<B> {
    Builder::new(TokioExecutor::new()).pool_max_idle_per_host(0).build(build_connector())
}

/// Builds a client that reuses connections, for frequent idempotent requests.
pub fn build_pooled_client<B: Body<Data: Send> + Send>() -> HttpClient<B> {
    Builder::new(TokioExecutor::new())
        .pool_idle_timeout(Duration::from_secs(50))
        .build(build_connector())
}

/// Trusts Mozilla's root certificates and those in `SSL_CERT_FILE`.
fn build_connector() -> HttpsConnector<HttpConnector> {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
    let certificates =
        std::env::var_os("SSL_CERT_FILE").and_then(|path| CertificateDer::pem_file_iter(path).ok());
    roots.add_parsable_certificates(certificates.into_iter().flatten().flatten());
    let tls = ClientConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions();
    let tls = tls
        .expect("aws-lc supports the default TLS versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_or_http()
        .enable_http1()
        .wrap_connector(tcp)
}
