//! Which credentials a route accepts. The OpenAPI document's `security` comes from this.

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct AccessPolicy {
    pub accepts_service_key: bool,
    pub accepts_session: bool,
    /// Whether a request without a credential can succeed, at least under some settings.
    pub accepts_anonymous: bool,
    /// The callers as the route tables in the docs name them. Nothing is derived from it.
    pub label: String,
}

impl AccessPolicy {
    pub fn for_backend() -> Self {
        Self {
            accepts_service_key: true,
            accepts_session: false,
            accepts_anonymous: false,
            label: "backend".into(),
        }
    }

    pub fn for_anyone() -> Self {
        Self { accepts_service_key: false, accepts_anonymous: true, ..Self::for_backend() }
            .with_label("anyone")
    }

    pub fn for_backend_or_session(label: impl Into<String>) -> Self {
        Self { accepts_session: true, ..Self::for_backend() }.with_label(label)
    }

    pub fn with_label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }
}
