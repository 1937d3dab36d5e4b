//! Fixed-point numbers with four decimal places, which are never converted to floating point.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

const SCALE: i32 = 4;
const UNITS_PER_ONE: i64 = 10_i64.pow(SCALE as u32);
/// The exclusive bound of a magnitude: 10¹⁴, in ten-thousandths.
pub(crate) const UNIT_BOUND: i64 = 10_i64.pow(18);

/// In ten-thousandths.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decimal(pub(crate) i64);

shared::schema!(Decimal = { "type": "number", "exclusiveMinimum": -UNIT_BOUND / UNITS_PER_ONE, "exclusiveMaximum": UNIT_BOUND / UNITS_PER_ONE, "description": "Exact, with up to 4 decimal places." });

impl Decimal {
    /// Parses a JSON number.
    fn parse(literal: &str) -> Option<Self> {
        let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
        let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [integer, fraction].concat();
        let significant = digits.trim_end_matches('0');
        if matches!(significant, "" | "-") {
            return Some(Self(0));
        }
        let trailing_exponent = (digits.len() - significant.len()) as i32 - fraction.len() as i32;
        let shift =
            u32::try_from(exponent.parse::<i32>().ok()?.checked_add(trailing_exponent + SCALE)?)
                .ok()?;
        let units = significant.parse::<i64>().ok()?.checked_mul(10_i64.checked_pow(shift)?)?;
        (units.unsigned_abs() < UNIT_BOUND as u64).then_some(Self(units))
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(Box::<RawValue>::deserialize(deserializer)?.get()).ok_or_else(|| {
            Error::custom(
                "must be a number with up to 4 decimal places and up to 14 integer digits",
            )
        })
    }
}

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (sign, magnitude) = (if self.0 < 0 { "-" } else { "" }, self.0.abs());
        let literal =
            format!("{sign}{}.{:04}", magnitude / UNITS_PER_ONE, magnitude % UNITS_PER_ONE);
        let literal = literal.trim_end_matches('0').trim_end_matches('.');
        RawValue::from_string(literal.into())
            .expect("the literal is a JSON number")
            .serialize(serializer)
    }
}
