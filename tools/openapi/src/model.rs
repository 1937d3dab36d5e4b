//! The parts of OpenAPI 3.1 that the document uses.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

/// A JSON Schema.
pub type Schema = Value;
/// The names of security schemes that must all be used, each with its scopes.
pub type SecurityRequirement = BTreeMap<&'static str, [(); 0]>;
/// By content type.
pub type Content = BTreeMap<String, MediaType>;

#[derive(Serialize)]
pub struct Document {
    pub openapi: &'static str,
    pub info: Info,
    pub servers: Vec<Server>,
    pub tags: Vec<Tag>,
    /// By path, and then by method in lower case.
    pub paths: BTreeMap<String, BTreeMap<String, Operation>>,
    pub components: Components,
}

#[derive(Serialize)]
pub struct Info {
    pub title: &'static str,
    pub version: &'static str,
    pub description: &'static str,
}

#[derive(Serialize)]
pub struct Server {
    pub url: &'static str,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Tag {
    pub name: String,
    pub description: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Components {
    pub schemas: BTreeMap<String, Schema>,
    pub responses: BTreeMap<&'static str, Response>,
    pub parameters: BTreeMap<&'static str, Parameter>,
    pub security_schemes: BTreeMap<&'static str, SecurityScheme>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum SecurityScheme {
    Http { scheme: &'static str, description: &'static str },
    ApiKey { r#in: Location, name: &'static str },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    pub operation_id: String,
    pub summary: String,
    pub description: String,
    pub tags: [String; 1],
    #[serde(rename = "x-callers")]
    pub callers: String,
    #[serde(rename = "x-function")]
    pub function: String,
    /// Any one of them is enough.
    pub security: Vec<SecurityRequirement>,
    pub parameters: Vec<RefOr<Parameter>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_body: Option<RequestBody>,
    /// By status.
    pub responses: BTreeMap<String, RefOr<Response>>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum RefOr<T> {
    Ref {
        #[serde(rename = "$ref")]
        pointer: String,
    },
    Inline(T),
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    Cookie,
    Header,
    Path,
    Query,
}

#[derive(Serialize)]
pub struct Parameter {
    pub name: String,
    pub r#in: Location,
    pub required: bool,
    pub schema: Schema,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<String>,
}

impl Parameter {
    pub fn new(name: &str, location: Location, schema: Schema) -> Self {
        Self {
            name: name.into(),
            r#in: location,
            required: false,
            schema,
            description: None,
            example: None,
        }
    }
}

#[derive(Serialize)]
pub struct RequestBody {
    pub required: bool,
    pub content: Content,
}

#[derive(Serialize)]
pub struct MediaType {
    pub schema: Schema,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
}

impl From<Schema> for MediaType {
    fn from(schema: Schema) -> Self {
        Self { schema, example: None }
    }
}

#[derive(Default, Serialize)]
pub struct Response {
    pub description: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub content: Content,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<&'static str, Header>,
}

#[derive(Serialize)]
pub struct Header {
    pub description: &'static str,
    pub schema: Schema,
}
