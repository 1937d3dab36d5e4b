//! The deployment's configuration. `template.yaml` sets each environment variable from a parameter.

use std::str::FromStr;
use std::time::Duration;

use crate::iam::IamAuth;

/// A group of routes that a deployment can open to unauthenticated clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PublicRouteGroup {
    Guests,
    Register,
    Otp,
    Lists,
    Comments,
}

impl PublicRouteGroup {
    const ALL: [Self; 5] = [Self::Guests, Self::Register, Self::Otp, Self::Lists, Self::Comments];

    pub fn name(self) -> &'static str {
        match self {
            Self::Guests => "guests",
            Self::Register => "register",
            Self::Otp => "otp",
            Self::Lists => "lists",
            Self::Comments => "comments",
        }
    }
}

/// Defines [`Settings`]. The field `session_idle` is read from `KINDLING_SESSION_IDLE`.
macro_rules! settings {
    ($($field:ident: $type:ty = $default:literal, $parse:expr;)+) => {
        /// Not `Debug`, since some fields are secrets.
        pub struct Settings {
            $(pub $field: $type,)+
        }

        impl Settings {
            /// Reads each variable with `lookup`, which takes its name and its default.
            pub fn read(lookup: impl Fn(&str, &str) -> String) -> Result<Self, String> {
                Self { $($field: read_variable(stringify!($field), $default, &lookup, $parse)?,)+ }.validate()
            }
        }
    };
}

settings! {
    store_url: String = "", parse_store_url;
    store_cluster: bool = "false", parse_bool;
    store_iam: Option<IamAuth> = "", parse_iam;
    store_has_limit: bool = "true", parse_bool;
    key_prefix: String = "kindling", parse_key_prefix;
    service_key_sha256: Vec<[u8; 32]> = "", parse_hashes;
    public_routes: Vec<PublicRouteGroup> = "", |text| parse_list(text, parse_route_group);
    allowed_origins: Vec<String> = "", |text| parse_list(text, parse_origin);
    cookie_domain: String = "", parse_domain;
    use_analytics: bool = "true", parse_bool;

    top_list_size: u32 = "1000000", parse_count;
    user_top_list_size: u32 = "1000", parse_count;
    user_list_days: Duration = "90", parse_days;
    views_per_minute: u32 = "600", parse_count;
    view_dedupe_seconds: Option<Duration> = "1800", parse_optional_seconds;

    session_idle: Duration = "3600", parse_seconds;
    guest_session_idle: Duration = "604800", parse_seconds;
    phone_session_idle: Duration = "2592000", parse_seconds;
    session_ttl: Duration = "2592000", parse_seconds;
    sessions_per_user: u32 = "20", parse_count;
    guests_per_address: u32 = "120", parse_count;

    accounts_per_address: u32 = "30", parse_count;
    logins_per_address: u32 = "600", parse_count;
    login_failures: u32 = "5", parse_count;
    login_failures_per_account: u32 = "50", parse_count;
    login_failures_per_address: u32 = "100", parse_count;

    otp_countries: Vec<String> = "", |text| parse_list(text, parse_country);
    otp_secret: String = "", |text| Ok(text.into());
    otp_message: String = "{code} is your verification code. Do not share it.", parse_otp_message;
    otp_ttl: Duration = "600", parse_seconds;
    otp_resend_after: Duration = "60", parse_seconds;
    otp_per_phone: u32 = "10", parse_count;
    otp_per_address: u32 = "20", parse_count;
    otp_per_day: u32 = "1000", parse_count;
    otp_checks_per_address: u32 = "100", parse_count;

    cache_misses_per_caller: u32 = "120", parse_count;
    cache_misses_by_strangers: u32 = "600", parse_count;
    queue_depth: u32 = "1000000", parse_count;

    user_writes_per_minute: u32 = "600", parse_count;
    user_posts_per_minute: u32 = "60", parse_count;
    user_bytes_per_day: u32 = "10000000", parse_count;
    cart_days: Duration = "7", parse_days;
    share_code_guesses: u32 = "30", parse_count;

    socket_url: String = "", |text| Ok(text.into());
    fan_out_function: String = "", |text| Ok(text.into());
    sockets_per_user: u32 = "20", parse_count;
    user_rooms: bool = "false", parse_bool;
    messages_per_minute: u32 = "600", parse_count;
    room_messages: u32 = "10000", parse_count;
    inbox_size: u32 = "500", parse_count;
    chat_days: Duration = "90", parse_days;
}

impl Settings {
    pub fn from_env() -> Result<Self, String> {
        Self::read(|name, default| std::env::var(name).unwrap_or_else(|_| default.into()))
    }

    fn validate(self) -> Result<Self, String> {
        if !self.otp_countries.is_empty() && self.otp_secret.len() < 32 {
            return Err("KINDLING_OTP_SECRET must have 32 characters or more to send codes".into());
        }
        Ok(self)
    }
}

/// The error describes the expected format.
type ParseResult<T> = Result<T, &'static str>;

/// The error omits the value, which can be a secret.
fn read_variable<T>(
    field: &str,
    default: &str,
    lookup: &dyn Fn(&str, &str) -> String,
    parse: fn(&str) -> ParseResult<T>,
) -> Result<T, String> {
    let name = format!("KINDLING_{}", field.to_ascii_uppercase());
    parse(lookup(&name, default).trim()).map_err(|expected| format!("{name} must be {expected}"))
}

fn parse_list<T>(text: &str, parse: fn(&str) -> ParseResult<T>) -> ParseResult<Vec<T>> {
    text.split_terminator(',').map(|part| parse(part.trim())).collect()
}

fn accept_if_valid(is_valid: bool, text: &str, expected: &'static str) -> ParseResult<String> {
    is_valid.then(|| text.into()).ok_or(expected)
}

fn parse_bool(text: &str) -> ParseResult<bool> {
    text.parse().or(Err("true or false"))
}

fn parse_count(text: &str) -> ParseResult<u32> {
    text.parse().ok().filter(|&count| count > 0).ok_or("an integer of at least 1")
}

fn parse_seconds(text: &str) -> ParseResult<Duration> {
    parse_count(text).map(|seconds| Duration::from_secs(seconds.into()))
}

fn parse_optional_seconds(text: &str) -> ParseResult<Option<Duration>> {
    let seconds = text.parse().ok().filter(|&seconds| seconds <= 86_400);
    let seconds = seconds.ok_or("an integer from 0 to 86400")?;
    Ok((seconds > 0).then(|| Duration::from_secs(seconds)))
}

fn parse_days(text: &str) -> ParseResult<Duration> {
    parse_count(text).map(|days| Duration::from_hours(24) * days)
}

fn parse_store_url(text: &str) -> ParseResult<String> {
    accept_if_valid(
        redis::ConnectionInfo::from_str(text).is_ok(),
        text,
        "a redis:// or rediss:// URL",
    )
}

fn parse_iam(text: &str) -> ParseResult<Option<IamAuth>> {
    let parse_value =
        || IamAuth::parse(text).ok_or("memorydb:<cluster> or elasticache:<serverless cache>");
    (!text.is_empty()).then(parse_value).transpose()
}

fn parse_domain(text: &str) -> ParseResult<String> {
    let is_valid = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    accept_if_valid(is_valid, text, "a domain, such as shop.example")
}

fn parse_key_prefix(text: &str) -> ParseResult<String> {
    let has_valid_characters =
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_valid = has_valid_characters && (1..=32).contains(&text.len());
    accept_if_valid(is_valid, text, "1 to 32 letters, digits, hyphens or underscores")
}

fn parse_hashes(text: &str) -> ParseResult<Vec<[u8; 32]>> {
    let hashes = text.split(',').map(|hash| hex::FromHex::from_hex(hash.trim()));
    hashes.collect::<Result<_, _>>().or(Err("comma-separated SHA-256 hashes in hex"))
}

fn parse_route_group(name: &str) -> ParseResult<PublicRouteGroup> {
    let route_group = PublicRouteGroup::ALL.into_iter().find(|routes| routes.name() == name);
    route_group.ok_or("any of guests, register, otp, lists and comments")
}

fn parse_origin(text: &str) -> ParseResult<String> {
    let host = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
    let is_valid = host.is_some_and(|host| !host.is_empty() && !host.contains(['/', '*']));
    accept_if_valid(is_valid, text, "origins without a path, such as https://shop.example")
}

fn parse_country(text: &str) -> ParseResult<String> {
    let is_valid = text.len() == 2 && text.bytes().all(|byte| byte.is_ascii_alphabetic());
    accept_if_valid(is_valid, &text.to_ascii_uppercase(), "two-letter country codes, such as US,SE")
}

fn parse_otp_message(text: &str) -> ParseResult<String> {
    accept_if_valid(text.contains("{code}"), text, "a string that contains {code}")
}
