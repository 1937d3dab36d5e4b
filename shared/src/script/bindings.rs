//! Generates the Lua that reads a script's parameters from `KEYS` and `ARGV`.

use crate::keys::Key;
use crate::store::{Arg, Command};

/// The position of the next key and argument.
///
/// Lists have no fixed length, so a position is an offset from the Lua variables `_key_base` and
/// `_arg_base`, which each list advances.
#[derive(Default)]
pub struct Bindings {
    key_offset: usize,
    arg_offset: usize,
    source: String,
}

impl Bindings {
    /// Returns the Lua source of a script whose parameters `declare` binds.
    pub fn build_source(declare: impl FnOnce(&mut Self), body: &str) -> String {
        let mut bindings = Self::default();
        bindings.push_line("local _key_base, _arg_base = 0, 0");
        declare(&mut bindings);
        bindings.source + body
    }

    /// Binds the next parameter, of type `T`, to a new local `name`.
    pub fn bind_local<T: ScriptParam>(&mut self, name: &str) {
        self.push_line(&format!("local {name}"));
        T::bind(self, name);
    }

    /// Assigns to `target` what `body` returns, with the parameters that `declare` binds in scope.
    pub fn bind_include(&mut self, target: &str, declare: impl FnOnce(&mut Self), body: &str) {
        self.push_line(&format!("{target} = (function()"));
        declare(self);
        self.push_line(body);
        self.push_line("end)()");
    }

    /// Assigns to `target` a table of the parameters `names`, which `declare` binds.
    pub fn bind_table(&mut self, target: &str, declare: impl FnOnce(&mut Self), names: &[&str]) {
        self.push_line("local _row do");
        declare(self);
        let fields = Vec::from_iter(names.iter().map(|name| format!("{name} = {name}")));
        self.push_line(&format!("_row = {{ {} }} end {target} = _row", fields.join(", ")));
    }

    fn take_key(&mut self) -> String {
        self.key_offset += 1;
        format!("KEYS[_key_base + {}]", self.key_offset)
    }

    fn take_arg(&mut self) -> String {
        self.arg_offset += 1;
        format!("ARGV[_arg_base + {}]", self.arg_offset)
    }

    fn advance_bases(&mut self) {
        let (key_count, arg_count) = (self.key_offset, self.arg_offset);
        self.push_line(&format!(
            "_key_base, _arg_base = _key_base + {key_count}, _arg_base + {arg_count}"
        ));
        (self.key_offset, self.arg_offset) = (0, 0);
    }

    fn push_line(&mut self, line: &str) {
        self.source.extend([line, "\n"]);
    }
}

/// A type that can be a parameter of a script.
pub trait ScriptParam {
    /// Appends Lua that assigns the parameter to `target`.
    fn bind(bindings: &mut Bindings, target: &str);

    /// Appends the keys and arguments that [`bind`](Self::bind) reads.
    fn append_to(self, command: Command) -> Command;
}

impl<T: Arg> ScriptParam for T {
    fn bind(bindings: &mut Bindings, target: &str) {
        let expression = T::to_lua_expression(&bindings.take_arg());
        bindings.push_line(&format!("{target} = {expression}"));
    }

    fn append_to(self, command: Command) -> Command {
        command.arg(self)
    }
}

impl ScriptParam for Key {
    fn bind(bindings: &mut Bindings, target: &str) {
        let key = bindings.take_key();
        bindings.push_line(&format!("{target} = {key}"));
    }

    fn append_to(self, command: Command) -> Command {
        command.key(self)
    }
}

/// Sent as a list of at most one key.
impl ScriptParam for Option<Key> {
    fn bind(bindings: &mut Bindings, target: &str) {
        Vec::<Key>::bind(bindings, target);
        bindings.push_line(&format!("{target} = {target}[1] or false"));
    }

    fn append_to(self, command: Command) -> Command {
        Vec::from_iter(self).append_to(command)
    }
}

/// Sent as its length, followed by its elements.
impl<T: ScriptParam> ScriptParam for Vec<T> {
    fn bind(bindings: &mut Bindings, target: &str) {
        let length = bindings.take_arg();
        bindings.push_line(&format!("do local _length, _list = {length}, {{}}"));
        bindings.advance_bases();
        bindings.push_line("for _index = 1, _length do");
        // `target` can be `_element` of an outer list, which is assigned after this scope has ended.
        bindings.bind_local::<T>("_element");
        bindings.push_line("_list[_index] = _element");
        bindings.advance_bases();
        bindings.push_line(&format!("end {target} = _list end"));
    }

    fn append_to(self, command: Command) -> Command {
        let command = command.arg(self.len());
        self.into_iter().fold(command, |command, element| element.append_to(command))
    }
}
