//! Compares a Lua file's `@param` lines with its Rust declaration, at compile time.

const PREFIX: &[u8] = b"\n-- @param ";

/// Whether the `-- @param` lines of `source` name exactly `names`, in that order.
pub const fn has_params(source: &str, mut names: &[&str]) -> bool {
    let mut rest = source.as_bytes();
    while let [_, tail @ ..] = rest {
        if let Some(line) = strip_prefix(rest, PREFIX) {
            let [name, other_names @ ..] = names else { return false };
            let Some([b' ' | b'\n', ..]) = strip_prefix(line, name.as_bytes()) else {
                return false;
            };
            names = other_names;
        }
        rest = tail;
    }
    names.is_empty()
}

const fn strip_prefix<'a>(mut bytes: &'a [u8], mut prefix: &[u8]) -> Option<&'a [u8]> {
    while let [expected, prefix_tail @ ..] = prefix {
        match bytes {
            [first, tail @ ..] if *first == *expected => (bytes, prefix) = (tail, prefix_tail),
            _ => return None,
        }
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::has_params;

    #[test]
    fn params_must_match_in_order() {
        let source = "-- Summary.\n-- @param key  the lock\n-- @param ttl_ms\nreturn 1\n";
        assert!(has_params(source, &["key", "ttl_ms"]));
        for names in [&["key"][..], &["ttl_ms", "key"], &["key", "ttl"], &["key", "ttl_ms", "x"]] {
            assert!(!has_params(source, names), "{names:?}");
        }
    }
}
