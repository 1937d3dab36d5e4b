//! Local replacements for the template's store, secrets and endpoint URLs.

use sha2::{Digest as _, Sha256};
use shared::Digest;

use crate::gateway::{sns, sockets};
use crate::template::Function;

pub struct LocalEnvironment {
    pub store_url: String,
    pub cluster: bool,
    pub service_key: String,
    /// The gateway's base URL, including `http://`.
    pub gateway_url: String,
    /// The port of an external SNS mock that replaces the gateway's emulator.
    pub sns_port: Option<u16>,
}

impl LocalEnvironment {
    /// Overrides the environment variables of `function` that refer to AWS resources.
    pub fn configure_function(&self, mut function: Function) -> Function {
        let (gateway_url, service_key) = (&self.gateway_url, &self.service_key);
        for (name, value) in &mut function.environment {
            *value = match name.as_str() {
                "KINDLING_STORE_URL" => self.store_url.clone(),
                "KINDLING_STORE_CLUSTER" => self.cluster.to_string(),
                // Replace the generated key's hash, which is first. The rest come from a parameter.
                "KINDLING_SERVICE_KEY_SHA256" => {
                    let extra_hashes =
                        value.find(',').map_or("", |comma_index| &value[comma_index..]);
                    hex::encode(Sha256::digest(service_key)) + extra_hashes
                }
                // Derived from the service key, so codes stay valid across a restart with that key.
                "KINDLING_OTP_SECRET" => hex::encode(Digest::from_parts(&[&"otp", service_key])),
                "KINDLING_SOCKET_URL" if !value.is_empty() => {
                    gateway_url.replacen("http", "ws", 1) + sockets::STAGE_PATH
                }
                _ => continue,
            };
        }
        let sns_url = match self.sns_port {
            Some(port) => format!("http://127.0.0.1:{port}"),
            None => format!("{gateway_url}/_local{}", sns::ENDPOINT_PATH),
        };
        function.environment.extend([
            ("AWS_ENDPOINT_URL_SNS".into(), sns_url),
            ("AWS_ENDPOINT_URL_LAMBDA".into(), format!("{gateway_url}/_local/lambda")),
        ]);
        function
    }
}
