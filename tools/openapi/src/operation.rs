//! One route's parameters, body, responses and security.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use http::StatusCode;
use serde_json::json;
use shared::authorization::AccessPolicy;
use shared::http::{ResponseSchema, RouteDescription};
use testbed::route_examples::{self, ExampleRun, ExampleStep, RenderedRequest};

use crate::errors;
use crate::model::{
    Location, MediaType, Operation, Parameter, RefOr, RequestBody, Response, SecurityRequirement,
    SecurityScheme, Tag,
};
use crate::schemas::{Direction, SchemaRegistry, remove_null};

const SERVICE_KEY: &str = "serviceKey";
const SESSION_TOKEN: &str = "sessionToken";
const SESSION_COOKIE: &str = "sessionCookie";

pub struct Route {
    pub description: RouteDescription,
    pub function_name: String,
    pub tag: Tag,
}

pub fn build_operation(route: &Route, registry: &SchemaRegistry) -> Result<Operation> {
    let description = &route.description;
    let example = find_example(&description.route)?;
    let mut parameters = list_path_parameters(description, &example.target, registry);
    parameters.extend(list_query_parameters(description, registry));
    let mut parameters = Vec::from_iter(parameters.into_iter().map(RefOr::Inline));
    if description.accepts_idempotency_key {
        let build_reference =
            |(name, _)| RefOr::Ref { pointer: format!("#/components/parameters/{name}") };
        parameters.extend(list_idempotency_parameters().map(build_reference));
    }
    let mut responses = errors::list_route_responses(&description.errors);
    for (status, response) in list_success_responses(&description.schemas.responses, registry)? {
        responses.insert(status.to_string(), RefOr::Inline(response));
    }
    Ok(Operation {
        operation_id: to_operation_id(&description.summary),
        summary: description.summary.clone(),
        description: format!("Callers: {}.", description.access.label),
        tags: [route.tag.name.clone()],
        callers: description.access.label.clone(),
        function: route.function_name.clone(),
        security: list_security_requirements(&description.access),
        parameters,
        request_body: build_request_body(description, &example.body, registry)?,
        responses,
    })
}

/// Returns the first example request for `route`, with `the-<name>` for values of earlier responses.
fn find_example(route: &str) -> Result<RenderedRequest> {
    static STEPS: LazyLock<Vec<ExampleStep>> = LazyLock::new(route_examples::parse_steps);
    let step = STEPS.iter().find(|step| step.route.as_deref() == Some(route));
    let mut example =
        ExampleRun::new(0).render_request(step.with_context(|| format!("{route} has no example"))?);
    for text in [&mut example.target, &mut example.body] {
        *text = text.replace('$', "the-");
    }
    Ok(example)
}

/// "List a user's top views" becomes `list_user_top_views`.
fn to_operation_id(summary: &str) -> String {
    let summary = summary.to_lowercase().replace("'s", "");
    let words = summary.split([' ', '-']).filter(|word| !["a", "an", "the"].contains(word));
    Vec::from_iter(words).join("_")
}

pub fn list_security_schemes() -> BTreeMap<&'static str, SecurityScheme> {
    let build_bearer = |description| SecurityScheme::Http { scheme: "bearer", description };
    let cookie =
        SecurityScheme::ApiKey { r#in: Location::Cookie, name: shared::session::SESSION_COOKIE };
    BTreeMap::from([
        (SERVICE_KEY, build_bearer("The backend's service key.")),
        (SESSION_TOKEN, build_bearer("A user's or a guest's session token.")),
        (SESSION_COOKIE, cookie),
    ])
}

fn list_security_requirements(access: &AccessPolicy) -> Vec<SecurityRequirement> {
    let requirements = [
        (access.accepts_service_key, [(SERVICE_KEY, [])].into()),
        (access.accepts_session, [(SESSION_TOKEN, [])].into()),
        (access.accepts_session, [(SESSION_COOKIE, [])].into()),
        (access.accepts_anonymous, SecurityRequirement::new()),
    ];
    requirements
        .into_iter()
        .filter_map(|(applies, requirement)| applies.then_some(requirement))
        .collect()
}

pub fn list_idempotency_parameters() -> [(&'static str, Parameter); 2] {
    let build_header = |name, description, schema| Parameter {
        description: Some(description),
        ..Parameter::new(name, Location::Header, schema)
    };
    let key = build_header(
        "Idempotency-Key",
        "While it is retained, a retry with this key gets the first response and changes nothing.",
        json!({ "type": "string", "minLength": 1, "maxLength": 255 }),
    );
    let ttl = build_header(
        "Idempotency-TTL",
        "For how many seconds the `Idempotency-Key` is retained.",
        json!({ "type": "integer", "minimum": 60, "maximum": 86_400, "default": 86_400 }),
    );
    [("IdempotencyKey", key), ("IdempotencyTtl", ttl)]
}

fn list_path_parameters(
    route: &RouteDescription,
    example_target: &str,
    registry: &SchemaRegistry,
) -> Vec<Parameter> {
    let path_schema =
        route.schemas.path.as_ref().map_or_default(|root| registry.inline_input(root));
    let name_schema = registry.inline_input(&schemars::schema_for!(shared::types::Name));
    let segments = route.route.split('/').zip(example_target.split(['/', '?']));
    let parameters = segments.filter_map(|(segment, example)| {
        let name = segment.strip_prefix('{')?.strip_suffix('}')?;
        let schema = path_schema["properties"].get(name).unwrap_or(&name_schema).clone();
        let example = Some(example.into());
        Some(Parameter { required: true, example, ..Parameter::new(name, Location::Path, schema) })
    });
    parameters.collect()
}

fn list_query_parameters(route: &RouteDescription, registry: &SchemaRegistry) -> Vec<Parameter> {
    let query = route.schemas.query.as_ref().map_or_default(|root| registry.inline_input(root));
    let mut parameters = Vec::new();
    for (name, schema) in query["properties"].as_object().into_iter().flatten() {
        let required =
            query["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        // A query cannot express null.
        parameters.push(Parameter {
            required,
            ..Parameter::new(name, Location::Query, remove_null(schema))
        });
    }
    if let Some(value_schema) =
        query.get("additionalProperties").filter(|schema| schema.is_object())
    {
        let schema = json!({ "type": "object", "additionalProperties": value_schema });
        parameters.push(Parameter {
            description: Some(
                "The parts of a key that has several, each as a parameter of its own.",
            ),
            ..Parameter::new("parts", Location::Query, schema)
        });
    }
    parameters
}

fn build_request_body(
    route: &RouteDescription,
    example: &str,
    registry: &SchemaRegistry,
) -> Result<Option<RequestBody>> {
    let Some(root) = &route.schemas.body else { return Ok(None) };
    let example = if example.is_empty() { json!({}) } else { serde_json::from_str(example)? };
    let media_type =
        MediaType { schema: registry.resolve_root(root, Direction::Input), example: Some(example) };
    Ok(Some(RequestBody {
        required: registry.inline_input(root)["required"].is_array(),
        content: [("application/json".into(), media_type)].into(),
    }))
}

fn list_success_responses(
    schemas: &[ResponseSchema],
    registry: &SchemaRegistry,
) -> Result<BTreeMap<u16, Response>> {
    let mut responses = BTreeMap::<u16, Response>::new();
    for ResponseSchema { status, content } in schemas {
        let response = responses.entry(*status).or_default();
        response.description =
            StatusCode::from_u16(*status)?.canonical_reason().unwrap_or_default().into();
        if let Some((content_type, root)) = content {
            response.content.insert(
                content_type.clone(),
                registry.resolve_root(root, Direction::Output).into(),
            );
        }
    }
    Ok(responses)
}
