//! The body of a `PATCH` that changes some fields of a settings resource.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{FromRequest, Request, RouteSchemas, description, parse};
use crate::Result;
use crate::store::{from_json, to_json};

type Fields = BTreeMap<String, Box<RawValue>>;

/// Any top-level fields of `T`. Each replaces the stored one, and null is a value like any other.
pub struct Patch<T>(Fields, PhantomData<T>);

impl<T: DeserializeOwned> Patch<T> {
    /// Returns `current` with these fields, validated like the body of a `PUT`.
    pub fn apply_to(&self, current: &impl Serialize) -> Result<T> {
        let mut fields: Fields = from_json(&to_json(current))?;
        fields.extend(self.0.clone());
        parse::parse_json(&to_json(&fields))
    }
}

impl<T: JsonSchema> FromRequest for Patch<T> {
    fn add_schemas(route: &mut RouteSchemas) {
        route.body = description::build_input_schema::<T>().map(|mut schema| {
            schema.remove("required");
            schema.insert("title".into(), format!("{}Patch", T::schema_name()).into());
            // A generated client would send a default, and so reset the field.
            let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
            for property in
                properties.into_iter().flatten().filter_map(|(_, value)| value.as_object_mut())
            {
                property.remove("default");
            }
            schema
        });
    }

    fn from_request(request: &mut Request) -> Result<Self> {
        parse::parse_json(request.read_body()?).map(|fields| Self(fields, PhantomData))
    }
}
