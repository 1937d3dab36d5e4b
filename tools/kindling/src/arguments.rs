//! Command-line value parsers that several subcommands share.

/// Parses a `NAME=VALUE` argument.
pub fn parse_assignment(argument: &str) -> Result<(String, String), &'static str> {
    let (name, value) = argument.split_once('=').ok_or("an equals sign is missing")?;
    Ok((name.into(), value.into()))
}
