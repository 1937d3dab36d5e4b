//! The typed boundary between Rust and Lua.
//!
//! [`script!`](crate::script!) declares a script as a struct with one field for each parameter. The
//! fields become Lua locals of the same names, so no script indexes `KEYS` or `ARGV`:
//!
//! | Field | Lua value |
//! |---|---|
//! | [`Key`](crate::keys::Key) | The key's name. It is declared to the store. |
//! | `bool` | A boolean |
//! | Any other [`Arg`](crate::store::Arg) | A string. A `Time` is in µs, a `Duration` in ms. |
//! | `Option<_>` | The value, or `false` for `None` and for an empty string |
//! | `Vec<_>` | A sequence |
//! | A [`script_row!`](crate::script_row!) | A table with the struct's fields |
//! | A [`script_include!`](crate::script_include!) | The table that the include's file returns |
//!
//! The Lua file documents each parameter in a `-- @param <name>` line. The build fails unless these
//! lines match the fields, and `luacheck` rejects any other global.

mod bindings;
mod header;
mod macros;

pub use bindings::{Bindings, ScriptParam};
pub use header::has_params;
#[doc(hidden)]
pub use redis::{ParsingError, Value};

/// Splits an array reply into its fields. Lua ends an array at its first `nil`, so missing fields
/// are nil.
#[doc(hidden)]
pub fn split_reply(reply: Value) -> Result<impl FnMut() -> Value, ParsingError> {
    let mut fields = reply.into_sequence().map_err(|_| "expected an array")?.into_iter();
    Ok(move || fields.next().unwrap_or(Value::Nil))
}
