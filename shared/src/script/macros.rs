//! The macros that declare scripts, their includes, their rows and their replies.

/// Declares a script whose source is `lua/<file>` in the calling crate.
///
/// ```ignore
/// script! {
///     struct ReleaseLock { lock_key: Key, token_digest: Digest }
///     deduplicated "release-lock.lua" -> bool
/// }
/// let is_released = store.run_script(ReleaseLock { lock_key, token_digest }).await?;
/// ```
///
/// An `idempotent` script may run twice. A `deduplicated` one runs once for each operation and
/// first key, and a retry gets its recorded reply. Such records outlive a deployment, so its first
/// key and the shape of its reply are part of the stored format.
#[macro_export]
macro_rules! script {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident $(<$lifetime:lifetime>)? {
            $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
        }
        $mode:ident $file:literal -> $reply:ty
    ) => {
        $crate::script_params!($file, $(#[$meta])* $visibility $name [$($lifetime)?] { $($(#[$field_meta])* $field: $type),* });

        impl $(<$lifetime>)? $crate::store::LuaScript for $name $(<$lifetime>)? {
            type Reply = $reply;

            fn into_command(self) -> $crate::store::Command {
                static SCRIPT: $crate::store::Script = $crate::store::Script::$mode(|| {
                    $crate::script::Bindings::build_source(<$name>::bind_fields, <$name>::SOURCE)
                });
                self.append_fields(SCRIPT.build_command([]))
            }
        }
    };
}

/// Declares Lua that several scripts share, in `lua/includes/<file>` of the calling crate.
///
/// The file returns a table. Its parameters are private to it, so adding one changes no script.
#[macro_export]
macro_rules! script_include {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident $(<$lifetime:lifetime>)? {
            $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
        }
        $file:literal
    ) => {
        $crate::script_params!(concat!("includes/", $file), $(#[$meta])* $visibility $name [$($lifetime)?] { $($(#[$field_meta])* $field: $type),* });

        impl $(<$lifetime>)? $crate::script::ScriptParam for $name $(<$lifetime>)? {
            fn bind(bindings: &mut $crate::script::Bindings, target: &str) {
                bindings.bind_include(target, Self::bind_fields, Self::SOURCE);
            }

            fn append_to(self, command: $crate::store::Command) -> $crate::store::Command {
                self.append_fields(command)
            }
        }
    };
}

/// Declares a struct that a script receives as a table, usually in a `Vec`.
#[macro_export]
macro_rules! script_row {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident $(<$lifetime:lifetime>)? {
            $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
        }
    ) => {
        $crate::script_params!(@struct $(#[$meta])* $visibility $name [$($lifetime)?] { $($(#[$field_meta])* $field: $type),* });

        impl $(<$lifetime>)? $crate::script::ScriptParam for $name $(<$lifetime>)? {
            fn bind(bindings: &mut $crate::script::Bindings, target: &str) {
                bindings.bind_table(target, Self::bind_fields, &[$(stringify!($field)),*]);
            }

            fn append_to(self, command: $crate::store::Command) -> $crate::store::Command {
                self.append_fields(command)
            }
        }
    };
}

/// What the three macros above have in common.
#[doc(hidden)]
#[macro_export]
macro_rules! script_params {
    (
        @struct $(#[$meta:meta])* $visibility:vis $name:ident [$($lifetime:lifetime)?] {
            $($(#[$field_meta:meta])* $field:ident: $type:ty),*
        }
    ) => {
        $(#[$meta])*
        $visibility struct $name $(<$lifetime>)? {
            $($(#[$field_meta])* $visibility $field: $type),*
        }

        impl $(<$lifetime>)? $name $(<$lifetime>)? {
            fn bind_fields(_bindings: &mut $crate::script::Bindings) {
                $(_bindings.bind_local::<$type>(stringify!($field));)*
            }

            fn append_fields(self, command: $crate::store::Command) -> $crate::store::Command {
                $(let command = $crate::script::ScriptParam::append_to(self.$field, command);)*
                command
            }
        }
    };
    (
        $file:expr, $(#[$meta:meta])* $visibility:vis $name:ident [$($lifetime:lifetime)?] {
            $($(#[$field_meta:meta])* $field:ident: $type:ty),*
        }
    ) => {
        $crate::script_params!(@struct $(#[$meta])* $visibility $name [$($lifetime)?] { $($(#[$field_meta])* $field: $type),* });

        impl $(<$lifetime>)? $name $(<$lifetime>)? {
            const SOURCE: &'static str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/lua/", $file));
        }

        const _: () = assert!(
            $crate::script::has_params(<$name>::SOURCE, &[$(stringify!($field)),*]),
            concat!("the @param lines of lua/", $file, " must be, in order:", $(" ", stringify!($field)),*),
        );
    };
}

/// Declares a struct that a script returns as an array of its fields, in order.
#[macro_export]
macro_rules! script_reply {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident $(<$parameter:ident>)? {
            $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty),+ $(,)?
        }
    ) => {
        $(#[$meta])*
        $visibility struct $name $(<$parameter>)? {
            $($(#[$field_meta])* $field_visibility $field: $type),+
        }

        impl $(<$parameter: $crate::store::FromRedisValue>)? $crate::store::FromRedisValue for $name $(<$parameter>)? {
            fn from_redis_value(
                reply: $crate::script::Value,
            ) -> ::std::result::Result<Self, $crate::script::ParsingError> {
                let mut take_field = $crate::script::split_reply(reply)?;
                Ok(Self { $($field: $crate::store::FromRedisValue::from_redis_value(take_field())?),+ })
            }
        }
    };
}

/// Declares an enum that a script returns or receives as one of a set of strings.
#[macro_export]
macro_rules! script_enum {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident = $literal:literal),+ $(,)?
        }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $(#[$meta])*
        $visibility enum $name {
            $($(#[$variant_meta])* $variant),+
        }

        impl $crate::store::FromRedisValue for $name {
            fn from_redis_value(
                reply: $crate::script::Value,
            ) -> ::std::result::Result<Self, $crate::script::ParsingError> {
                match &*<String as $crate::store::FromRedisValue>::from_redis_value(reply)? {
                    $($literal => Ok(Self::$variant),)+
                    _ => Err(concat!("expected a ", stringify!($name)).into()),
                }
            }
        }

        impl $crate::store::Arg for $name {
            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(match self { $(Self::$variant => $literal),+ }.as_bytes());
            }
        }
    };
}
