//! The description of a kind of key, and the macros that declare keys.

use std::fmt::{self, Display};
use std::time::Duration;

use super::{KeyKind, UserId};
use crate::Digest;

/// A value that can be part of a key name: it displays without slashes or braces.
pub trait KeyPart: Display {}

impl KeyPart for Digest {}
impl KeyPart for UserId {}
impl KeyPart for u64 {}
/// A literal from the source code, never from a request.
impl KeyPart for &'static str {}

/// The description of one kind of key, from which `docs/keys.md` is generated.
#[derive(Clone, Copy)]
pub struct KeySchema {
    pub key_kind: KeyKind,
    /// The name of the parameter that determines the hash tag.
    pub tag: &'static str,
    /// The name after the tag, with `{part}` for each part.
    pub name: &'static str,
    /// The type as Redis's `TYPE` reports it.
    pub redis_type: &'static str,
    pub retention: Retention,
    pub user_reference: UserReference,
    pub description: &'static str,
}

#[derive(Clone, Copy)]
pub enum Retention {
    /// Expires this long after its last write.
    Ttl(Duration),
    /// Expires at a time that depends on a setting or on the data.
    Until(&'static str),
    /// Never expires, and its size has the described bound.
    Capped(&'static str),
    /// A record, which never expires.
    UntilDeleted,
    /// A record, which expires only in the case described.
    UntilDeletedOr(&'static str),
}

impl Display for Retention {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ttl(time) => {
                write!(f, "{:#}", jiff::SignedDuration::from_secs(time.as_secs() as _))
            }
            Self::Until(end) => write!(f, "Until {end}"),
            Self::Capped(cap) => write!(f, "Capped at {cap}"),
            Self::UntilDeleted => f.write_str("Until deleted"),
            Self::UntilDeletedOr(end) => write!(f, "Until deleted, or {end}"),
        }
    }
}

/// How a scan finds out whether a key has data of a given user.
#[derive(Clone, Copy, PartialEq)]
pub enum UserReference {
    /// The key has no user data, or is derived from the user's name without a scan.
    None,
    /// The key belongs to the user whose id is in its name.
    Owner,
    /// Like `Owner`, but it only records requests, so it does not prove that the user exists.
    Requester,
    /// A hash with the user's id as a field.
    IdField,
    /// A hash with the user's name as a field.
    NameField,
    /// A hash with `/<name>` as a field.
    SlashNameField,
    /// A lexically sorted set with members that start with `<name> `.
    NamePrefix,
    /// No single command can tell, so every such key is visited.
    Unindexed,
}

/// Defines one use case's keys: a function that builds each, and an enum of their kinds. The first
/// parameter of a function is the key's hash tag.
macro_rules! define_keys {
    (pub enum $enum:ident; $(
        $(#[doc = $about:literal])+
        $variant:ident: $function:ident($tag:ident: $tag_type:ty $(, $part:ident: $part_type:ty)*)
            = $name:literal, $redis_type:ident, $retention:expr, $user_reference:expr;
    )+) => {
        $(
            $(#[doc = $about])+
            pub fn $function($tag: $tag_type $(, $part: $part_type)*) -> Key {
                use std::fmt::Write;

                $(let _: &dyn super::KeyPart = &$part;)*
                let mut key = String::with_capacity(64);
                key.push('{');
                super::HashTag::write_tag(&$tag, &mut key);
                write!(key, "}}:{}", format_args!($name)).expect("writing to a String cannot fail");
                Key(key)
            }
        )+

        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum $enum {
            $($variant),+
        }

        impl $enum {
            pub(super) const SCHEMAS: &[super::KeySchema] = &[$(super::KeySchema {
                key_kind: Self::$variant.to_key_kind(),
                tag: stringify!($tag),
                name: $name,
                redis_type: stringify!($redis_type),
                retention: $retention,
                user_reference: $user_reference,
                description: concat!($($about),+),
            }),+];
        }
    };
}

/// Joins the use cases' keys into `KeyKind` and `SCHEMAS`.
macro_rules! define_key_kinds {
    ($($variant:ident($enum:ident),)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum KeyKind {
            $($variant($enum)),+
        }

        $(impl $enum {
            const fn to_key_kind(self) -> KeyKind {
                KeyKind::$variant(self)
            }
        })+

        pub const SCHEMAS: &[KeySchema] = &{
            let mut schemas = [CommonKey::SCHEMAS[0]; 0 $(+ $enum::SCHEMAS.len())+];
            let mut _rest = schemas.as_mut_slice();
            $(
                let (group, after) = _rest.split_at_mut($enum::SCHEMAS.len());
                group.copy_from_slice($enum::SCHEMAS);
                _rest = after;
            )+
            schemas
        };
    };
}
pub(super) use {define_key_kinds, define_keys};
