//! Compatibility with the data that each release has stored.
//!
//! `tests/stored/<version>.jsonl` holds one key of every schema that outlives a request, and that
//! release's responses to the route examples that read. A released dump never changes.
//! `KINDLING_WRITE_DUMP=1` writes the dump of the current version.

mod pending;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use redis::cmd;
use shared::keys::SCHEMAS;
use testbed::route_examples::ExampleRun;

use crate::support::*;

/// Maps each byte to the character with the same code point.
fn encode_latin1(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| char::from(byte)).collect()
}

fn decode_latin1(text: &Value) -> Vec<u8> {
    text.as_str().unwrap().chars().map(|character| character as u8).collect()
}

fn generate_dump() -> String {
    let (app, mut example_run) =
        (App::builder().with_example_parameters().start(), ExampleRun::new(1));
    app.run_examples(&mut example_run, "writing");
    let _socket = crate::keys::populate_all_keys(&app);
    let ttls_ms = BTreeMap::from_iter(app.query_keys::<i64>("", "PTTL"));
    let mut keys = app.read_all_keys();
    keys.retain(|(key, ..)| !key.ends_with(crate::keys::VOLATILE_KEY));
    keys.sort();
    // Idempotency records all have one format, so consecutive ones are dropped.
    keys.dedup_by(|left, right| left.0.contains("}:done/") && right.0.contains("}:done/"));
    let keys = keys.iter().map(|(key, kind, values)| {
        let values = Vec::from_iter(values.iter().map(|value| encode_latin1(value)));
        json!({ "key": key.strip_prefix(&app.key_prefix), "type": kind, "ms_left": ttls_ms[key], "holds": values })
    });
    let header = json!({ "at": minutes_ago(0), "kept": example_run.variables });
    let reads = app
        .run_examples(&mut example_run, "reading")
        .into_iter()
        .map(|(line, response)| json!({ "read": line, "answer": response }));
    [header].into_iter().chain(keys).chain(reads).map(|line| format!("{line}\n")).collect()
}

/// Starts an app whose functions' clocks start at `time`.
fn start_app_at(time: &Value) -> App {
    // `faketime` fails if a killed process with the same id has left its semaphore, so this retries.
    let preload_path = testbed::wait_until("faketime to print its library", || {
        let output = Command::new("faketime").args(["now", "printenv", "LD_PRELOAD"]).output();
        String::from_utf8(output.expect("faketime").stdout).ok().filter(|path| !path.is_empty())
    });
    let time = time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let offset_seconds = jiff::Timestamp::now().duration_since(time).as_secs();
    let prefix_variable = "KINDLING_KEY_PREFIX: !Ref KeyPrefix";
    let clock_variables = [
        format!("LD_PRELOAD: '{}'", preload_path.trim()),
        format!("FAKETIME: '{:+}'", -offset_seconds),
        "DONT_FAKE_MONOTONIC: '1'".into(),
        prefix_variable.into(),
    ];
    App::builder()
        .with_example_parameters()
        .with_template_replacement(prefix_variable, &clock_variables.join("\n        "))
        .start()
}

fn restore_key(app: &App, line: &Value) {
    let key = format!("{}{}", app.key_prefix, line["key"].as_str().unwrap());
    let mut values = Vec::from_iter(line["holds"].as_array().unwrap().iter().map(decode_latin1));
    let command = match line["type"].as_str().unwrap() {
        "hash" => "HSET",
        "list" => "RPUSH",
        "string" => "SET",
        _ => {
            values.reverse();
            "ZADD"
        }
    };
    app.run_store_command(cmd(command).arg(&key).arg(values));
    if let Some(ttl_ms) = line["ms_left"].as_u64() {
        app.run_store_command(cmd("PEXPIRE").arg((&key, ttl_ms)));
    }
}

/// Ignores fields that only `actual` has, and fields that depend on the clock.
fn is_compatible_response(actual: &Value, expected: &Value) -> bool {
    let is_time_dependent = |field: &str| {
        ["oldest_age", "last_seen_at", "activity"].contains(&field)
            || (field == "expires_at"
                && !(expected["roles"].is_null() && expected["held"].is_null()))
    };
    match (actual, expected) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, expected)| {
            is_time_dependent(name) || is_compatible_response(&actual[name], expected)
        }),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual
                    .iter()
                    .zip(expected)
                    .all(|(actual, expected)| is_compatible_response(actual, expected))
        }
        _ => actual == expected,
    }
}

/// Restores a dump into a new app whose clock starts at the dump's time. Also returns its lines.
fn load_dump(name: &str) -> (App, Vec<Value>) {
    let text = fs::read_to_string(get_repository_root().join(format!("tests/stored/{name}.jsonl")))
        .unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let app = start_app_at(&lines[0]["at"]);
    lines.iter().filter(|line| line["key"].is_string()).for_each(|line| restore_key(&app, line));
    (app, lines)
}

/// Returns the versions that have a dump, skipping dumps with a suffix such as `-pending`.
fn list_releases() -> Vec<String> {
    let files = fs::read_dir(get_repository_root().join("tests/stored")).unwrap();
    let names = files.map(|file| file.unwrap().path().file_stem().unwrap().display().to_string());
    names.filter(|name| !name.contains('-')).collect()
}

#[test]
fn dump_of_this_version_has_every_key() {
    let path =
        get_repository_root().join(format!("tests/stored/{}.jsonl", env!("CARGO_PKG_VERSION")));
    if std::env::var_os("KINDLING_WRITE_DUMP").is_some() {
        fs::write(&path, generate_dump()).unwrap();
    }
    // A pre-release has no file yet, so this checks the dump that it would write.
    let dump = match env!("CARGO_PKG_VERSION_PRE") {
        "" => fs::read_to_string(path).expect("a dump of this version"),
        _ => generate_dump(),
    };
    for schema in SCHEMAS.iter().filter(|schema| {
        schema.redis_type != "none"
            && schema.name != crate::keys::VOLATILE_KEY
            && !crate::keys::TRANSIENT_KEYS.contains(&schema.name)
    }) {
        let key_prefix = schema
            .name
            .split_once('{')
            .map_or(format!("{}\"", schema.name), |(prefix, _)| prefix.into());
        assert!(dump.contains(&format!("}}:{key_prefix}")), "the dump has no {}", schema.name);
    }
}

#[test]
fn data_of_each_release_stays_usable() {
    let releases = list_releases();
    assert!(releases.contains(&"0.1.0".into()));
    for release in releases {
        let ((app, lines), mut example_run) = (load_dump(&release), ExampleRun::new(1));
        example_run.variables = serde_json::from_value(lines[0]["kept"].clone()).unwrap();

        let responses = BTreeMap::from_iter(app.run_examples(&mut example_run, "reading"));
        let reads = Vec::from_iter(lines.iter().filter(|line| line["read"].is_string()));
        assert!(!reads.is_empty(), "the dump of {release} has no responses");
        for line in reads {
            let (actual, expected) = (&responses[line["read"].as_str().unwrap()], &line["answer"]);
            assert!(
                is_compatible_response(actual, expected),
                "{}\n  actual: {actual}\nexpected: {expected}",
                line["read"]
            );
        }
        app.anonymous_client.log_in("ann-1@shop.example", "a longer walk").expect_ok();
        app.run_examples(&mut example_run, "removing");
    }
}
