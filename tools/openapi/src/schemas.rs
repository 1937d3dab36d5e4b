//! Collects the routes' named types as components, so that a generated client has one class for each.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use schemars::Schema as RootSchema;
use serde_json::{Map, Value, json};
use shared::http::RouteDescription;

use crate::model::Schema;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    Input,
    Output,
}

/// The definition of each type, as `schemars` has generated it.
#[derive(Default)]
pub struct SchemaRegistry(BTreeMap<(String, Direction), Value>);

pub fn build_reference(name: &str) -> Schema {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

impl SchemaRegistry {
    /// Fails if two different types have one name.
    pub fn from_routes<'a>(routes: impl Iterator<Item = &'a RouteDescription>) -> Result<Self> {
        let (mut registry, mut conflicts) = (Self::default(), BTreeSet::new());
        for schemas in routes.map(|route| &route.schemas) {
            // A path or a query becomes parameters, so only the types of its fields are components.
            let parameters = schemas.path.iter().chain(&schemas.query).flat_map(list_definitions);
            let inputs = parameters.chain(schemas.body.iter().flat_map(list_named_types));
            let roots = schemas.responses.iter().flat_map(|response| &response.content);
            let outputs = roots.flat_map(|(_, root)| list_named_types(root));
            let inputs = inputs.map(|named| (named, Direction::Input));
            for ((name, definition), direction) in
                inputs.chain(outputs.map(|named| (named, Direction::Output)))
            {
                let definition = strip_metadata(definition);
                let earlier = registry.0.insert((name.into(), direction), definition.clone());
                conflicts.extend(earlier.filter(|earlier| *earlier != definition).map(|_| name));
            }
        }
        ensure!(
            conflicts.is_empty(),
            "each of these names belongs to several types: {conflicts:?}"
        );
        Ok(registry)
    }

    pub fn into_components(self) -> impl Iterator<Item = (String, Schema)> {
        let components = self.0.iter().map(|((name, direction), definition)| {
            (self.get_component_name(name, *direction), self.convert_schema(definition, *direction))
        });
        Vec::from_iter(components).into_iter()
    }

    /// Returns a reference to the type of `root` if that has a name, or else its schema.
    pub fn resolve_root(&self, root: &RootSchema, direction: Direction) -> Schema {
        match get_type_name(root) {
            Some(name) => build_reference(&self.get_component_name(name, direction)),
            None => self.convert_schema(root.as_value(), direction),
        }
    }

    /// Returns the schema of `root` itself, even if its type has a name.
    pub fn inline_input(&self, root: &RootSchema) -> Schema {
        self.convert_schema(root.as_value(), Direction::Input)
    }

    /// An object that is both sent and returned has two components, since a request may leave fields out.
    fn get_component_name(&self, name: &str, direction: Direction) -> String {
        let output = self.0.get(&(name.into(), Direction::Output));
        let input = self.0.get(&(name.into(), Direction::Input));
        let differs = output
            .is_some_and(|output| output.get("properties").is_some() || Some(output) != input);
        if direction == Direction::Input && differs { format!("{name}Input") } else { name.into() }
    }

    fn convert_schema(&self, schema: &Value, direction: Direction) -> Schema {
        let Value::Object(mut keywords) = schema.clone() else { return schema.clone() };
        keywords.retain(|keyword, value| match keyword.as_str() {
            "$schema" | "$defs" | "title" => false,
            "default" => !value.is_null(),
            "format" => !value.as_str().is_some_and(|format| format.starts_with("uint")),
            _ => true,
        });
        let convert_in_place =
            |schema: &mut Value| *schema = self.convert_schema(schema, direction);
        for (keyword, value) in &mut keywords {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(properties)) => {
                    properties.values_mut().for_each(convert_in_place)
                }
                ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(schemas)) => {
                    schemas.iter_mut().for_each(convert_in_place)
                }
                ("items" | "additionalProperties", schema) => convert_in_place(schema),
                ("description", Value::String(text)) => *text = text.replace('\n', " "),
                ("$ref", Value::String(pointer)) => {
                    let name =
                        self.get_component_name(pointer.trim_start_matches("#/$defs/"), direction);
                    *pointer = format!("#/components/schemas/{name}");
                }
                _ => {}
            }
        }
        if direction == Direction::Input {
            apply_input_rules(&mut keywords);
        }
        Value::Object(keywords)
    }
}

/// States how the functions parse an object: unknown fields are rejected, and nullable ones optional.
fn apply_input_rules(keywords: &mut Map<String, Value>) {
    let Some(Value::Object(mut properties)) = keywords.remove("properties") else { return };
    if let Some(Value::Array(mut required)) = keywords.remove("required") {
        required.retain(|name| {
            let schema = name.as_str().and_then(|name| properties.get(name));
            schema.is_some_and(|schema| *schema == remove_null(schema))
        });
        keywords.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
    }
    // A field that can only be null is one that this route forbids.
    properties.retain(|_, schema| schema["type"] != "null");
    keywords.insert("properties".into(), properties.into());
    keywords.entry("additionalProperties").or_insert(false.into());
}

pub fn remove_null(schema: &Schema) -> Schema {
    let mut schema = schema.clone();
    if schema["type"][1] == "null" {
        schema["type"] = schema["type"][0].clone();
    } else if schema["anyOf"][1]["type"] == "null" {
        let mut inner = schema["anyOf"][0].clone();
        let siblings =
            schema.as_object().into_iter().flatten().filter(|(keyword, _)| *keyword != "anyOf");
        siblings.for_each(|(keyword, value)| inner[keyword] = value.clone());
        return inner;
    }
    schema
}

/// Returns the name of a struct's or an enum's schema. Inline types have a path or a JSON type there.
fn get_type_name(root: &RootSchema) -> Option<&str> {
    let is_compound =
        ["properties", "anyOf", "oneOf"].iter().any(|keyword| root.get(*keyword).is_some());
    root.get("title")?
        .as_str()
        .filter(|title| is_compound && title.chars().all(char::is_alphanumeric))
}

fn list_definitions(root: &RootSchema) -> impl Iterator<Item = (&str, &Value)> {
    let definitions = root.get("$defs").and_then(Value::as_object).into_iter().flatten();
    definitions.map(|(name, definition)| (name.as_str(), definition))
}

fn list_named_types(root: &RootSchema) -> impl Iterator<Item = (&str, &Value)> {
    list_definitions(root).chain(get_type_name(root).map(|name| (name, root.as_value())))
}

/// A type's own doc comment is for readers of the code. Those of its fields are for API users too.
fn strip_metadata(definition: &Value) -> Value {
    let mut definition = definition.clone();
    if let Some(keywords) = definition.as_object_mut() {
        keywords.retain(|keyword, _| {
            !["$schema", "$defs", "title", "description"].contains(&keyword.as_str())
        });
    }
    definition
}
