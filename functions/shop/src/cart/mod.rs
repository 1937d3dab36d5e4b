//! Shopping carts.

mod change;
mod contents;
mod id;
pub mod merge;

pub use change::{LineChange, QuantityChange, change_line, replace_lines};
pub use contents::{Cart, CartLine, CartState, MAX_LINES, Quantity};
pub use id::CartId;
