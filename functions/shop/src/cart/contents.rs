//! A cart's lines, and their stored format.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::store::from_json;
use shared::types::{BoundedJson, BoundedU32, Item};
use shared::{Error, Result, script_row};

pub const MAX_LINES: usize = 200;
pub(super) const MAX_QUANTITY: u32 = 999;

/// The quantity of one item, at least `MIN`.
pub type Quantity<const MIN: u32> = BoundedU32<MIN, MAX_QUANTITY>;

/// The fields and values of a cart's hash.
pub(super) type CartFields = Vec<(String, String)>;

#[derive(Serialize, JsonSchema)]
pub struct Cart {
    #[serde(flatten)]
    pub(super) state: CartState,
    /// The version of the cart's last change in the feed, or 0.
    version: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct CartState {
    pub(super) items: Vec<CartLine>,
    /// The number of distinct items.
    lines: usize,
    /// The sum of all quantities.
    units: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CartLine {
    pub item: Item,
    pub(super) quantity: Quantity<1>,
    pub(super) details: Option<BoundedJson>,
}

script_row! {
    /// A line as `cart.add_lines` takes it.
    pub(super) struct LineRow<'a> { item: &'a str, quantity: u32, details: &'a str }
}

impl Cart {
    pub(super) fn from_fields(fields: CartFields) -> Result<Self> {
        let (mut version, mut lines) = (0, Vec::new());
        for (field, value) in fields {
            if let Some(item) = field.strip_prefix('/') {
                lines.push(parse_line(item, &value).ok_or_else(|| {
                    Error::internal("a stored cart line is not `<position> <quantity> <details>`")
                })?);
            } else if field == "version" {
                version = from_json(&value)?;
            }
        }
        lines.sort_unstable_by_key(|&(position, _)| position);
        let items = Vec::from_iter(lines.into_iter().map(|(_, line)| line));
        let units = items.iter().map(|line| line.quantity.0).sum();
        Ok(Self { state: CartState { lines: items.len(), units, items }, version })
    }
}

impl CartLine {
    pub(super) fn to_row(&self) -> LineRow<'_> {
        LineRow {
            item: self.item.as_str(),
            quantity: self.quantity.0,
            details: self.details.as_ref().map_or("null", BoundedJson::as_str),
        }
    }
}

/// Returns the line's position in the cart, and the line.
fn parse_line(item: &str, value: &str) -> Option<(u64, CartLine)> {
    let (position, remainder) = value.split_once(' ')?;
    let (quantity, details) = remainder.split_once(' ')?;
    let line = CartLine {
        item: Item::new(item).ok()?,
        quantity: from_json(quantity).ok()?,
        details: from_json(details).ok()?,
    };
    Some((position.parse().ok()?, line))
}
