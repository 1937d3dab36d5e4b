//! The extractors that read a request's path, query and body.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Json, Request, RouteSchemas, description, parse};
use crate::types::Name;
use crate::{Error, Result, Store};

pub trait FromRequest: Sized {
    /// Whether the extractor claims the `Idempotency-Key`.
    const IDEMPOTENT: bool = false;

    fn from_request(request: &mut Request) -> Result<Self>;

    fn add_schemas(_: &mut RouteSchemas) {}
}

impl<T: DeserializeOwned + JsonSchema> FromRequest for Json<T> {
    fn add_schemas(route: &mut RouteSchemas) {
        route.body = description::build_input_schema::<T>();
    }

    fn from_request(request: &mut Request) -> Result<Self> {
        parse::parse_json(request.read_body()?).map(Self)
    }
}

/// The query. An unknown parameter is rejected.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> FromRequest for Query<T> {
    fn add_schemas(route: &mut RouteSchemas) {
        route.query = description::build_input_schema::<T>();
    }

    fn from_request(request: &mut Request) -> Result<Self> {
        request.is_query_read = true;
        parse::parse_query(request.query()).map(Self)
    }
}

/// The path's parameters, apart from `{user}`, which belongs to [`Owner`](crate::authorization::Owner).
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> FromRequest for Path<T> {
    fn add_schemas(route: &mut RouteSchemas) {
        route.path = description::build_input_schema::<T>();
    }

    fn from_request(request: &mut Request) -> Result<Self> {
        let parameters: Vec<_> =
            request.iter_path_parameters().filter(|&(name, _)| name != "user").collect();
        parse::parse_query(&serde_urlencoded::to_string(parameters).map_err(Error::internal)?)
            .map(Self)
    }
}

/// The path's one parameter apart from `{user}`: the name of a queue, a cache or a lock.
pub struct PathName(pub Name);

impl FromRequest for PathName {
    fn from_request(request: &mut Request) -> Result<Self> {
        let entry = request.iter_path_parameters().find(|&(parameter, _)| parameter != "user");
        request.parse_path_name(entry.map_or("name", |(parameter, _)| parameter)).map(Self)
    }
}

impl Request {
    /// Parses the path parameter `parameter` as a name.
    pub fn parse_path_name(&self, parameter: &str) -> Result<Name> {
        let text = self.get_path_parameter(parameter).unwrap_or_default();
        Name::new(text).map_err(|reason| Error::invalid_field(parameter, reason))
    }
}

/// For a handler that has to authorize the caller before it reports invalid input.
impl<T: FromRequest> FromRequest for Result<T> {
    fn add_schemas(route: &mut RouteSchemas) {
        T::add_schemas(route);
    }

    fn from_request(request: &mut Request) -> Result<Self> {
        Ok(T::from_request(request))
    }
}

impl FromRequest for Store {
    fn from_request(request: &mut Request) -> Result<Self> {
        Ok(request.store.clone())
    }
}

/// A query or a body with no fields.
#[derive(Deserialize, JsonSchema)]
pub struct EmptyParams {}

/// Accepts any query and body without reading them.
pub struct IgnoredInput;

impl FromRequest for IgnoredInput {
    fn from_request(request: &mut Request) -> Result<Self> {
        (request.is_query_read, request.is_body_read) = (true, true);
        Ok(Self)
    }
}

/// Rejects a query or a body that the handler has no extractor for.
pub(super) fn reject_unexpected_input(request: &mut Request) -> Result<()> {
    if !request.is_query_read && !request.query().is_empty() {
        Query::<EmptyParams>::from_request(request)?;
    }
    if !request.is_body_read {
        Json::<EmptyParams>::from_request(request)?;
    }
    Ok(())
}
