//! Routes, and the extractors and response types of their handlers.
//!
//! A handler is an async function. Its first argument authorizes the caller. The others are any of
//! [`Json`], [`Patch`], [`Query`], [`PathName`], [`Path`], [`ClientInfo`], [`Store`](crate::Store) and
//! [`IdempotentStore`]. It returns [`Json`], [`Created`], [`Accepted`] or [`NoContent`].

mod access_policy;
mod client;
mod description;
mod event;
mod idempotency;
mod input;
mod parse;
mod patch;
mod principal;
mod request;
mod response;
mod response_record;
mod routing;

pub use access_policy::AccessPolicy;
pub use client::ClientInfo;
pub use description::{ResponseSchema, RouteDescription, RouteSchemas};
pub(crate) use event::{encode_response, parse_event};
pub use idempotency::{IdempotentStore, reset_idempotency_keys};
pub use input::{EmptyParams, FromRequest, IgnoredInput, Path, PathName, Query};
pub use parse::parse_json;
pub use patch::Patch;
pub(crate) use principal::Principal;
pub use request::{MAX_BODY_BYTES, Request};
pub(crate) use response::build_problem_response;
pub use response::{
    Accepted, Created, CreatedIf, Either, HeadersOnly, IntoResponse, Json, NoContent, RawJson,
    Reproducible, ReproducibleIf, Response, WithCookie, build_response,
};
pub use response_record::erase_logged_responses;
pub use routing::{Authorize, Handler, Route, route};
