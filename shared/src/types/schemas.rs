//! The JSON Schemas of these types, for the OpenAPI document.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::*;
use crate::schema;

const NAME_PATTERN: &str = "^[A-Za-z0-9._:@+|=~-]{1,128}$";

schema!(Name = { "type": "string", "pattern": NAME_PATTERN });
schema!(User = { "type": "string", "pattern": NAME_PATTERN });
schema!(Item = { "type": "string", "minLength": 1, "maxLength": Item::MAX_BYTES });
schema!(Text = { "type": "string", "minLength": 1, "maxLength": Text::MAX_BYTES });
schema!(Role = { "type": "string", "pattern": NAME_PATTERN.replace('^', "^(agent|driver|employee)(:").replace('$', ")?$") });
schema!(ClientIp = { "type": "string", "description": "An IPv4 or IPv6 address. Only the backend may send it." });
schema!(Time = { "type": "string", "format": "date-time" });
schema!(ClientTimestamp = { "type": "string", "format": "date-time", "description": "From 1970 until 5 minutes from now." });
schema!(IanaTimeZone = { "type": "string", "description": "An IANA time zone.", "examples": ["Europe/Oslo"] });
schema!(Cursor = { "type": "string", "description": "The `next` of an earlier page." });
schema!(LexCursor = { "type": "string", "description": "The `next` of an earlier page." });
schema!(ReadOnly = { "description": "Ignored, so that a response can be sent back." });
schema!(ExpectedVersion = { "type": ["integer", "null"], "minimum": 0, "description": "Applies the change only if the resource has this version." });
schema!(PageLimit<MAX> where [const MAX: u32] = { "type": ["integer", "null"], "minimum": 1, "maximum": MAX });
schema!(BoundedU32<MIN, MAX> where [const MIN: u32, const MAX: u32] = { "type": "integer", "minimum": MIN, "maximum": MAX });
schema!(BoundedJson<KIB> where [const KIB: usize] = { "description": format!("Any JSON of up to {KIB} KiB, which is returned unchanged.") });
schema!(Seconds<MAX, OR_ZERO> where [const MAX: u64, const OR_ZERO: bool] = {
    "type": "number",
    (if OR_ZERO { "minimum" } else { "exclusiveMinimum" }): 0,
    "maximum": MAX,
    "description": "In seconds."
});

impl<T: JsonSchema, const MAX: usize> JsonSchema for Batch<T, MAX> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "array", "items": generator.subschema_for::<T>(), "maxItems": MAX })
    }
}
