//! Parses functions, routes and schedules from the SAM template.

mod parameters;
mod rules;
mod scope;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::{Span, SpanRelativeTo};
pub use parameters::Parameter;
use rules::Rule;
use scope::Scope;
use serde::Deserialize;
use yaml_serde::Value;

/// The repository's `template.yaml`, embedded at compile time.
pub const BUILT_IN_TEMPLATE: &str = include_str!("../../../../template.yaml");

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Template {
    pub parameters: BTreeMap<String, Parameter>,
    #[serde(default)]
    conditions: BTreeMap<String, Value>,
    #[serde(default)]
    rules: BTreeMap<String, Rule>,
    globals: Globals,
    resources: BTreeMap<String, Resource>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Globals {
    function: FunctionProperties,
    #[serde(default)]
    http_api: Value,
}

/// A resource, or an event of a function.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Resource {
    r#type: String,
    condition: Option<String>,
    #[serde(default)]
    properties: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct FunctionProperties {
    code_uri: String,
    timeout: Option<u64>,
    memory_size: Option<u32>,
    environment: Environment,
    events: BTreeMap<String, Resource>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Environment {
    variables: BTreeMap<String, Value>,
}

/// A function with its template expressions evaluated.
#[derive(Clone)]
pub struct Function {
    /// Locally, `!Ref` also evaluates to the logical id.
    pub logical_id: String,
    /// The last path segment of its `CodeUri`, which is also the name of its binary.
    pub name: String,
    /// The condition that enables the function, which is also the name of its use case.
    pub condition: Option<String>,
    pub timeout: Duration,
    pub memory_mb: u32,
    pub environment: BTreeMap<String, String>,
    /// API Gateway route keys, such as `POST /v1/views`.
    pub routes: Vec<String>,
    /// The interval of each `Schedule` event.
    pub schedules: Vec<Duration>,
    pub socket_routes: Vec<SocketRoute>,
}

#[derive(Clone)]
pub struct SocketRoute {
    /// `$connect`, `$disconnect` or `$default`.
    pub key: String,
    /// Whether the function's response body is sent to the client.
    pub has_route_response: bool,
}

/// The HTTP API's `CorsConfiguration`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Cors {
    pub allow_origins: Vec<String>,
    pub allow_methods: Vec<String>,
    pub allow_headers: Vec<String>,
    pub expose_headers: Vec<String>,
    pub allow_credentials: bool,
    pub max_age: u64,
}

impl Template {
    pub fn parse(yaml: &str) -> Result<Self> {
        yaml_serde::from_str(yaml).context("cannot parse the template")
    }

    /// Returns the enabled functions, with `overrides` replacing the parameters' defaults.
    pub fn resolve_functions(&self, overrides: &[(String, String)]) -> Result<Vec<Function>> {
        let (scope, mut functions) = (self.build_scope(overrides)?, Vec::new());
        for (id, properties) in self.find_resources("AWS::Serverless::Function") {
            if self.resources[id]
                .condition
                .as_ref()
                .map_or(Ok(true), |name| scope.evaluate_condition(name))?
            {
                let function = self.resolve_function(id, properties, &scope);
                functions.push(function.with_context(|| format!("template resource {id}"))?);
            }
        }
        Ok(functions)
    }

    /// Returns the logical id and the properties of each resource of `resource_type`.
    fn find_resources(&self, resource_type: &str) -> impl Iterator<Item = (&str, &Value)> {
        let resources =
            self.resources.iter().filter(move |(_, resource)| resource.r#type == resource_type);
        resources.map(|(id, resource)| (id.as_str(), &resource.properties))
    }

    /// Returns the resources of `resource_type` whose `property` string references `target_id`.
    fn find_referencing_resources(
        &self,
        target_id: &str,
        resource_type: &str,
        property: &str,
        scope: &Scope,
    ) -> Vec<(&str, &Value)> {
        let references_target =
            |text: String| text.split(['/', '.']).any(|segment| segment == target_id);
        self.find_resources(resource_type)
            .filter(|(_, properties)| {
                scope.evaluate_string(&properties[property]).is_ok_and(references_target)
            })
            .collect()
    }

    fn resolve_socket_routes(&self, function_id: &str, scope: &Scope) -> Result<Vec<SocketRoute>> {
        let find_references = |target_id, type_name, property| {
            self.find_referencing_resources(
                target_id,
                &format!("AWS::ApiGatewayV2::{type_name}"),
                property,
                scope,
            )
        };
        let integrations = find_references(function_id, "Integration", "IntegrationUri");
        let routes =
            integrations.into_iter().flat_map(|(id, _)| find_references(id, "Route", "Target"));
        let resolve_route = |(id, route): (_, &Value)| {
            let has_route_response = !find_references(id, "RouteResponse", "RouteId").is_empty();
            Ok(SocketRoute { key: scope.evaluate_string(&route["RouteKey"])?, has_route_response })
        };
        routes.map(resolve_route).collect()
    }

    pub fn resolve_cors(&self, overrides: &[(String, String)]) -> Result<Cors> {
        let cors: Option<Cors> = self
            .build_scope(overrides)?
            .evaluate_as(&self.globals.http_api["CorsConfiguration"])?;
        Ok(cors.unwrap_or_default())
    }

    /// Validates the parameters. Locally the store is always `external`: the template creates none.
    fn build_scope(&self, overrides: &[(String, String)]) -> Result<Scope<'_>> {
        let external =
            ["Store", "StoreSecret"].map(|name| (name.to_owned(), "external".to_owned()));
        let parameters =
            parameters::resolve_values(&self.parameters, &[overrides, &external].concat())?;
        let resources = self.resources.keys().map(String::as_str).collect();
        let scope = Scope { parameters, conditions: &self.conditions, resources };
        self.rules.values().try_for_each(|rule| rule.check_assertions(&scope)).map(|()| scope)
    }

    fn resolve_function(&self, id: &str, properties: &Value, scope: &Scope) -> Result<Function> {
        let (properties, globals) =
            (FunctionProperties::deserialize(properties)?, &self.globals.function);
        let variables =
            globals.environment.variables.iter().chain(&properties.environment.variables);
        let name = properties.code_uri.split('/').rfind(|segment| !segment.is_empty());
        let mut function = Function {
            logical_id: id.into(),
            name: name.context("CodeUri is missing")?.into(),
            condition: self.resources[id].condition.clone(),
            // The fallback values are Lambda's defaults.
            timeout: Duration::from_secs(properties.timeout.or(globals.timeout).unwrap_or(3)),
            memory_mb: properties.memory_size.or(globals.memory_size).unwrap_or(128),
            environment: variables
                .map(|(name, value)| Ok((name.clone(), scope.evaluate_string(value)?)))
                .collect::<Result<_>>()?,
            routes: Vec::new(),
            schedules: Vec::new(),
            socket_routes: self.resolve_socket_routes(id, scope)?,
        };
        for event in properties.events.values() {
            let get_property = |name| {
                event.properties[name]
                    .as_str()
                    .with_context(|| format!("event property {name} is missing"))
            };
            match event.r#type.as_str() {
                "HttpApi" => {
                    function.routes.push(format!(
                        "{} {}",
                        get_property("Method")?.to_uppercase(),
                        get_property("Path")?
                    ));
                }
                "Schedule" => function.schedules.push(parse_rate(get_property("Schedule")?)?),
                other => bail!("event type {other} is not supported locally"),
            }
        }
        Ok(function)
    }
}

fn parse_rate(expression: &str) -> Result<Duration> {
    let parse_interval = || {
        let span: Span = expression.strip_prefix("rate(")?.strip_suffix(')')?.parse().ok()?;
        let interval = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        interval.is_positive().then(|| interval.unsigned_abs())
    };
    parse_interval()
        .with_context(|| format!("{expression} is not a rate expression such as rate(1 minute)"))
}
