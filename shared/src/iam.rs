//! IAM authentication to MemoryDB or ElastiCache Serverless, with the function's execution role.

use std::env;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign,
};
use aws_sigv4::sign::v4::SigningParams;

/// The maximum that AWS accepts. A connection stays open after its token expires.
const TOKEN_TTL: Duration = Duration::from_mins(15);

type BoxError = Box<dyn std::error::Error>;

/// A store that accepts a SigV4-signed request as the password.
pub struct IamAuth {
    service: &'static str,
    name: String,
}

/// The AWS credentials and region with which a token is signed.
pub struct SigningCredentials {
    pub key_id: String,
    pub secret: String,
    pub session_token: Option<String>,
    pub region: String,
}

impl SigningCredentials {
    /// Reads the role's credentials from the environment, where they are valid for the life of the
    /// Lambda instance.
    pub(crate) fn from_env() -> Result<Self, BoxError> {
        let read_variable = |name| env::var(name).map_err(|_| format!("{name} is not set"));
        Ok(Self {
            key_id: read_variable("AWS_ACCESS_KEY_ID")?,
            secret: read_variable("AWS_SECRET_ACCESS_KEY")?,
            session_token: read_variable("AWS_SESSION_TOKEN").ok(),
            region: read_variable("AWS_REGION")?,
        })
    }
}

impl IamAuth {
    /// Parses `memorydb:<cluster>` or `elasticache:<serverless cache>`.
    pub fn parse(text: &str) -> Option<Self> {
        let (service, name) = text.split_once(':')?;
        let service = ["memorydb", "elasticache"]
            .into_iter()
            .find(|&known_service| known_service == service)?;
        // AWS stores names in lowercase, and verifies the signature against that form.
        Some(Self { service, name: name.to_ascii_lowercase() })
    }

    pub fn generate_token(
        &self,
        user: &str,
        credentials: &SigningCredentials,
        now: SystemTime,
    ) -> Result<String, BoxError> {
        let mut query = vec![("Action", "connect"), ("User", user)];
        query
            .extend((self.service == "elasticache").then_some(("ResourceType", "ServerlessCache")));
        let url = format!("https://{}/?{}", self.name, serde_urlencoded::to_string(&query)?);

        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(TOKEN_TTL);
        let SigningCredentials { key_id, secret, session_token, region } = credentials;
        let identity = Credentials::new(key_id, secret, session_token.clone(), None, "role").into();
        let params = SigningParams::builder().identity(&identity).region(region).name(self.service);
        let params = params.time(now).settings(settings).build()?.into();
        let request = SignableRequest::new("GET", url, [].into_iter(), SignableBody::Bytes(&[]))?;
        let (signature, _) = sign(request, &params)?.into_parts();

        query.extend(signature.params().iter().map(|(name, value)| (*name, &**value)));
        Ok(format!("{}/?{}", self.name, serde_urlencoded::to_string(query)?))
    }
}
