//! Generates the OpenAPI document from the template and from the functions' own route descriptions.
//!
//! | Module | Its job |
//! |---|---|
//! | [`model`] | The document's types |
//! | `operation` | One route's parameters, body, responses and security |
//! | `schemas` | Collecting named types as components |
//! | `errors` | Error responses and their schemas |

mod errors;
pub mod model;
mod operation;
mod schemas;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use kindling::template::{BUILT_IN_TEMPLATE, Function, Template};
use model::{Components, Document, Info, Server, Tag};
use operation::{Route, build_operation, list_idempotency_parameters, list_security_schemes};
use schemas::SchemaRegistry;
use shared::http::RouteDescription;

const DESCRIPTION: &str = "A real-time backend on Redis or Valkey.\n\n\
    An unknown field or query parameter is rejected with 400. Where a name or an item is expected, a \
    JSON integer stands for its digits. The lengths of items and texts are in bytes of UTF-8. A body \
    is at most 1 MiB. A signed-in user may send `me` as the path's `user`.";

/// Generates the document from debug builds of the functions in `binary_directory`.
pub fn generate_document(binary_directory: &Path) -> Result<Document> {
    let template = Template::parse(BUILT_IN_TEMPLATE)?;
    let mut routes = Vec::new();
    for function in template.resolve_functions(&[])? {
        let descriptions = load_route_descriptions(&binary_directory.join(&function.name))?;
        // OpenAPI cannot describe the WebSocket routes.
        for description in descriptions.into_iter().filter(|route| !route.route.starts_with('$')) {
            let tag = find_tag(&template, &function);
            routes.push(Route { description, function_name: function.name.clone(), tag });
        }
    }
    let registry = SchemaRegistry::from_routes(routes.iter().map(|route| &route.description))?;
    let (mut paths, mut operation_ids) = (BTreeMap::<_, BTreeMap<_, _>>::new(), BTreeSet::new());
    for route in &routes {
        let (method, path) =
            route.description.route.split_once(' ').context("a route has no path")?;
        let operation = build_operation(route, &registry)?;
        let id = &operation.operation_id;
        ensure!(operation_ids.insert(id.clone()), "two routes have the operationId `{id}`");
        paths.entry(path.into()).or_default().insert(method.to_lowercase(), operation);
    }
    Ok(Document {
        openapi: "3.1.0",
        info: Info {
            title: "Kindling",
            version: env!("CARGO_PKG_VERSION"),
            description: DESCRIPTION,
        },
        servers: vec![Server { url: "/" }],
        tags: Vec::from_iter(BTreeSet::from_iter(routes.iter().map(|route| route.tag.clone()))),
        paths,
        components: Components {
            schemas: registry.into_components().chain(errors::list_schemas()).collect(),
            responses: errors::list_common_responses(),
            parameters: list_idempotency_parameters().into(),
            security_schemes: list_security_schemes(),
        },
    })
}

/// Asks the function at `binary_path` for its routes.
pub fn load_route_descriptions(binary_path: &Path) -> Result<Vec<RouteDescription>> {
    let output = Command::new(binary_path).arg("--routes").output();
    let output = output.with_context(|| format!("cannot run {}", binary_path.display()))?;
    Ok(serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?)
}

/// Returns the use case whose `Use…` parameter deploys `function`.
fn find_tag(template: &Template, function: &Function) -> Tag {
    let use_case = function.condition.as_deref().and_then(|condition| {
        Some((condition, &*template.parameters.get(&format!("Use{condition}"))?.description))
    });
    let (name, description) =
        use_case.unwrap_or(("Operations", "Health, the change feed and user data"));
    Tag { name: name.into(), description: description.into() }
}
