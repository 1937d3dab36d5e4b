//! A route's metadata and schemas, from which `tools/openapi` generates the OpenAPI document.

use schemars::generate::{Contract, SchemaSettings};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use crate::http::AccessPolicy;

/// What a function prints for each of its routes when it is run with `--routes`.
#[derive(Serialize, Deserialize)]
pub struct RouteDescription {
    /// The method and the path, or a WebSocket route key such as `$connect`.
    pub route: String,
    pub summary: String,
    pub access: AccessPolicy,
    pub accepts_idempotency_key: bool,
    /// The HTTP status and the `code` of each error.
    pub errors: Vec<(u16, String)>,
    /// Empty in a release build.
    pub schemas: RouteSchemas,
}

#[derive(Default, Serialize, Deserialize)]
pub struct RouteSchemas {
    pub path: Option<Schema>,
    pub query: Option<Schema>,
    pub body: Option<Schema>,
    pub responses: Vec<ResponseSchema>,
}

#[derive(Serialize, Deserialize)]
pub struct ResponseSchema {
    pub status: u16,
    /// The content type and the schema of the body, if there is one.
    pub content: Option<(String, Schema)>,
}

impl RouteSchemas {
    pub fn add_empty_response(&mut self, status: u16) {
        self.responses.push(ResponseSchema { status, content: None });
    }

    pub fn add_json_response<T: JsonSchema>(&mut self, status: u16) {
        self.add_response::<T>(status, "application/json");
    }

    pub fn add_text_response(&mut self, status: u16, content_type: &str) {
        self.add_response::<String>(status, content_type);
    }

    fn add_response<T: JsonSchema>(&mut self, status: u16, content_type: &str) {
        let content = Some((content_type.into(), build_schema::<T>(Contract::Serialize)));
        self.responses.push(ResponseSchema { status, content });
    }
}

pub(super) fn build_input_schema<T: JsonSchema>() -> Option<Schema> {
    Some(build_schema::<T>(Contract::Deserialize))
}

fn build_schema<T: JsonSchema>(contract: Contract) -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.contract = contract);
    settings.into_generator().into_root_schema_for::<T>()
}

/// Implements `JsonSchema` with a literal schema, for a type with a custom serialized form.
#[macro_export]
macro_rules! schema {
    ($type:ty $(where [$($generics:tt)+])? = $json:tt) => {
        impl $(<$($generics)+>)? schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($json)
            }
        }
    };
}
