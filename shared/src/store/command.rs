//! Builds commands and script invocations.

use std::sync::OnceLock;
use std::time::Duration;

use redis::{Cmd, FromRedisValue};

use super::Operation;
use crate::Digest;
use crate::keys::{self, Key, UserId};
use crate::types::Time;

/// A script with its arguments. Implemented by [`script!`](crate::script!).
pub trait LuaScript {
    type Reply: FromRedisValue;

    /// Builds the command, for a batch that mixes scripts and plain commands.
    fn into_command(self) -> Command;
}

/// A Lua script, whose source is built at first use.
///
/// It must declare every key that it accesses, and have at least one. All must be in one slot.
pub struct Script {
    build_source: fn() -> String,
    is_deduplicated: bool,
    source: OnceLock<ScriptSource>,
}

struct ScriptSource {
    text: String,
    hash: String,
}

impl Script {
    /// A script that can run twice with the same effect.
    pub const fn idempotent(build_source: fn() -> String) -> Self {
        Self { build_source, is_deduplicated: false, source: OnceLock::new() }
    }

    /// A script that runs once for each operation and first key. A retry gets the first reply, so
    /// two such calls in one request must start with different keys.
    pub const fn deduplicated(build_source: fn() -> String) -> Self {
        Self { build_source, is_deduplicated: true, source: OnceLock::new() }
    }

    pub fn build_command(&'static self, keys: impl Into<Vec<Key>>) -> Command {
        Command { target: Target::Script(self), keys: keys.into(), args: Args::default() }
    }

    fn get_source(&self) -> &ScriptSource {
        self.source.get_or_init(|| {
            let mut source = (self.build_source)();
            if self.is_deduplicated {
                source = [
                    "local DO_NOT_RECORD = {}\nlocal function run_script()\n",
                    &source,
                    "end\nlocal function load_retry_log(log_keys, now_us)\n",
                    include_str!("../../lua/includes/retry-log.lua"),
                    "end\n",
                    DEDUPLICATE_SOURCE,
                ]
                .concat();
            }
            if cfg!(debug_assertions) {
                source.insert_str(0, include_str!("../../lua/runtime/check-restrictions.lua"));
            }
            ScriptSource { hash: redis::Script::new(&source).get_hash().into(), text: source }
        })
    }
}

const DEDUPLICATE_SOURCE: &str = include_str!("../../lua/runtime/deduplicate.lua");
const USE_RESERVE_SOURCE: &str = include_str!("../../lua/runtime/use-reserve.lua");

/// How a script is sent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ScriptForm {
    Hash,
    Source,
    /// Its source, changed so that a full store accepts its writes.
    SourceUsingReserve,
}

/// A plain command or a script invocation, with its keys and arguments.
pub struct Command {
    target: Target,
    keys: Vec<Key>,
    args: Args,
}

enum Target {
    Command(&'static str),
    Script(&'static Script),
    /// A keyless command, routed to the shard that owns this slot.
    Shard(&'static str, u16),
}

/// The arguments, concatenated in one buffer, since a batch has thousands.
#[derive(Default)]
struct Args {
    bytes: Vec<u8>,
    end_offsets: Vec<usize>,
}

impl Command {
    /// Creates a plain command on one key. It must be idempotent.
    pub fn new(name: &'static str, key: Key) -> Self {
        Self { target: Target::Command(name), keys: vec![key], args: Args::default() }
    }

    pub(super) fn for_shard(name: &'static str, slot: u16) -> Self {
        Self { target: Target::Shard(name, slot), keys: Vec::new(), args: Args::default() }
    }

    /// The slot to route to, or `None` if the keys determine it.
    pub(super) fn slot(&self) -> Option<u16> {
        if let Target::Shard(_, slot) = self.target { Some(slot) } else { None }
    }

    /// Lists up to 1,000 of the oldest members of a sorted set whose score is at most `time`.
    pub fn list_members_until(key: Key, time: Time) -> Self {
        Self::new("ZRANGEBYSCORE", key).arg("0").arg(time).arg("LIMIT").arg("0").arg("1000")
    }

    pub fn first_key(&self) -> &Key {
        &self.keys[0]
    }

    pub fn key(mut self, key: Key) -> Self {
        self.keys.push(key);
        self
    }

    pub fn arg(mut self, arg: impl Arg) -> Self {
        arg.write(&mut self.args.bytes);
        self.args.end_offsets.push(self.args.bytes.len());
        self
    }

    /// Appends the keys and the arguments of `deduplicate.lua`, if this is a deduplicated script.
    pub(super) fn with_operation(mut self, operation: Operation, now: Time) -> Self {
        if !matches!(self.target, Target::Script(Script { is_deduplicated: true, .. })) {
            return self;
        }
        let call_id = operation.build_call_id(self.first_key());
        let record_key = keys::done(self.first_key(), call_id);
        if operation.uses_retry_log {
            self.keys.extend(keys::build_retry_log_keys(self.first_key()));
        }
        let entry_id = operation.uses_retry_log.then(|| call_id.as_entry_id());
        self.key(record_key).arg(entry_id).arg(now).arg(operation.result_ttl)
    }

    pub(super) fn is_script(&self) -> bool {
        matches!(self.target, Target::Script(_))
    }

    pub(super) fn to_redis_command(&self, prefix: &str, form: ScriptForm) -> Cmd {
        let arg_count = 3 + self.keys.len() + self.args.end_offsets.len();
        let mut command =
            Cmd::with_capacity(arg_count, 80 * (self.keys.len() + 1) + self.args.bytes.len());
        let probe_key =
            (form == ScriptForm::SourceUsingReserve).then(|| keys::probe(self.first_key()));
        match self.target {
            Target::Command(name) | Target::Shard(name, _) => command.arg(name),
            Target::Script(script) => {
                let ScriptSource { text, hash } = script.get_source();
                match form {
                    ScriptForm::Hash => command.arg("EVALSHA").arg(hash),
                    ScriptForm::Source => command.arg("EVAL").arg(text),
                    ScriptForm::SourceUsingReserve => {
                        command.arg("EVAL").arg([USE_RESERVE_SOURCE, text].concat())
                    }
                }
                .arg(self.keys.len() + usize::from(probe_key.is_some()))
            }
        };
        let mut name = String::with_capacity(128) + prefix;
        for key in self.keys.iter().chain(&probe_key) {
            name.replace_range(prefix.len().., key.as_str());
            command.arg(&name);
        }
        let mut start = 0;
        for &end in &self.args.end_offsets {
            command.arg(&self.args.bytes[start..end]);
            start = end;
        }
        command
    }
}

/// A value that can be an argument of a command.
pub trait Arg {
    fn write(&self, buffer: &mut Vec<u8>);

    /// Returns the Lua expression that converts the string `raw` to this type's Lua value.
    fn to_lua_expression(raw: &str) -> String {
        raw.into()
    }
}

impl Arg for &[u8] {
    fn write(&self, buffer: &mut Vec<u8>) {
        buffer.extend_from_slice(self);
    }
}

impl Arg for Box<[u8]> {
    fn write(&self, buffer: &mut Vec<u8>) {
        buffer.extend_from_slice(self);
    }
}

impl Arg for &str {
    fn write(&self, buffer: &mut Vec<u8>) {
        self.as_bytes().write(buffer);
    }
}

impl Arg for String {
    fn write(&self, buffer: &mut Vec<u8>) {
        self.as_bytes().write(buffer);
    }
}

/// `None` is the empty string.
impl<T: Arg> Arg for Option<T> {
    fn write(&self, buffer: &mut Vec<u8>) {
        self.iter().for_each(|arg| arg.write(buffer));
    }

    fn to_lua_expression(raw: &str) -> String {
        format!("{raw} ~= '' and {raw}")
    }
}

impl Arg for bool {
    fn write(&self, buffer: &mut Vec<u8>) {
        if *self { "true" } else { "false" }.write(buffer);
    }

    fn to_lua_expression(raw: &str) -> String {
        format!("{raw} == 'true'")
    }
}

/// In microseconds since the Unix epoch, which a Lua number represents exactly.
impl Arg for Time {
    fn write(&self, buffer: &mut Vec<u8>) {
        self.as_micros().write(buffer);
    }
}

/// In milliseconds, the unit of `PEXPIRE`, rounded up.
impl Arg for Duration {
    fn write(&self, buffer: &mut Vec<u8>) {
        self.as_micros().div_ceil(1000).write(buffer);
    }
}

macro_rules! impl_arg_with_display {
    ($($type:ty),+) => {$(
        impl Arg for $type {
            fn write(&self, buffer: &mut Vec<u8>) {
                use std::io::Write;
                write!(buffer, "{self}").expect("writing to a Vec cannot fail");
            }
        }
    )+};
}
impl_arg_with_display!(f64, u32, i64, u64, u128, usize, Digest, UserId);
