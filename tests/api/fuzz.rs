//! Property tests of Kindling's own parsers, on mutations of valid input.
//!
//! `KINDLING_FUZZ_ROUNDS` sets the number of inputs per test.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use cache::origin::{build_url, check_template};
use leaderboards::Decimal;
use proptest::collection::vec;
use proptest::sample::Index;
use proptest::strategy::Strategy;
use serde_json::{from_str, from_value};
use shared::Digest;
use shared::feed::FeedCursor;
use shared::keys::{self, Bucket, UserId};
use shared::types::{BoundedJson, Cursor, LexCursor, Name, User};
use ureq::http::Uri;

use crate::support::*;

/// The strings that a mutation inserts.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "0", "1", "9", "00", "-", "+", ".", "..", "e", "E-", "2147483647", "99999999999999",
    "{", "}", "{a}", "{b}", "/", "\\", "%", "%2e", "%2F", "@", ":", "://", "?", "#", ";", "&", "=",
    " ", "\"", "[", "]", "\0", "\n", "é", "ß", "\u{200b}", "😀", "A", "_",
];

fn get_case_count() -> u32 {
    std::env::var("KINDLING_FUZZ_ROUNDS").map_or(20_000, |count| count.parse().unwrap())
}

/// Generates one of `corpus` with one to four edits. Each edit replaces up to two bytes.
fn generate_mutation(corpus: &[&str]) -> impl Strategy<Value = String> {
    // A quarter of the fragment indexes are out of range, which makes the edit a deletion.
    let edit = (proptest::arbitrary::any::<Index>(), 0..3usize, 0..FRAGMENTS.len() * 4 / 3);
    (0..corpus.len(), vec(edit, 1..5)).prop_map(|(corpus_index, edits)| {
        let mut text = corpus[corpus_index].to_owned();
        for (offset, length, fragment_index) in edits {
            let start = text.floor_char_boundary(offset.index(text.len() + 1));
            let end = text.floor_char_boundary(start + length);
            text.replace_range(start..end, FRAGMENTS.get(fragment_index).unwrap_or(&""));
        }
        text
    })
}

fn increment_counter(counter: &Cell<u32>) {
    counter.update(|count| count + 1);
}

#[test]
fn accepted_cursors_are_canonical() {
    let feed_cursor = format!("carts.{}", "A".repeat(171));
    let corpus = ["1772357400000005", "YXQgZGVwb3Q", &feed_cursor];
    let accepted_counts = [const { Cell::new(0) }; 3];
    check_property(get_case_count(), generate_mutation(&corpus), |text| {
        if from_value::<Cursor>(json!(text)).is_ok() {
            let is_zero = text.trim_start_matches(['-', '0']).is_empty();
            assert!(is_zero || text.parse::<u64>().is_ok_and(|score| score < 1 << 53));
            increment_counter(&accepted_counts[0]);
        }
        if let Ok(cursor) = from_value::<LexCursor>(json!(text)) {
            assert_eq!(json!(cursor), text);
            increment_counter(&accepted_counts[1]);
        }
        if let Ok(cursor) = from_value::<FeedCursor>(json!(text)) {
            assert_eq!(json!(cursor), text);
            increment_counter(&accepted_counts[2]);
        }
    });
    assert!(accepted_counts.iter().all(|count| count.get() > 0), "{accepted_counts:?}");
}

fn get_significant_digits(number: &str) -> String {
    let mantissa = number.trim().split(['e', 'E']).next().unwrap();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}

#[test]
fn score_parses_exactly_or_is_rejected() {
    let corpus = ["82.37", "-0.0001", "99999999999999.9999", "1e3", "1500E-4", "0e0"];
    let accepted_count = Cell::new(0);
    check_property(get_case_count(), generate_mutation(&corpus), |text| {
        let Ok(score) = from_str::<Decimal>(&text) else {
            // A short, nonzero integer that an f64 represents exactly must be accepted.
            let is_small_integer =
                |number: f64| number.fract() == 0.0 && number != 0.0 && number.abs() < 1e14;
            assert!(text.len() >= 12 || !from_str(&text).is_ok_and(is_small_integer));
            return;
        };
        let serialized = serde_json::to_string(&score).unwrap();
        assert_eq!(get_significant_digits(&serialized), get_significant_digits(&text));
        assert_eq!(serialized.parse::<f64>(), text.trim().parse());
        increment_counter(&accepted_count);
    });
    assert!(accepted_count.get() > 100);
}

#[test]
fn key_part_cannot_alter_origin_url_structure() {
    let part_names = ["a", "b"].map(|name| Name::new(name).unwrap());
    let templates = [
        "https://supplier.example/prices/{a}?date={b}",
        "http://h:81/x/{a}{b}/y",
        "http://[::1]?{a}",
    ];
    let inputs = (generate_mutation(&templates), generate_mutation(&["..", "x", "a/b"]));
    let get_structure = |uri: &Uri| {
        let separator_counts =
            (uri.path().matches('/').count(), uri.query().map(|query| query.matches('&').count()));
        (uri.scheme().cloned(), uri.authority().cloned(), separator_counts)
    };
    let checked_count = Cell::new(0);
    check_property(get_case_count(), inputs, |(template, key_part)| {
        if check_template(&template, &part_names).is_err() {
            return;
        }
        let render_url = |value: &str| {
            build_url(&template, &vec![("a".into(), value.into()), ("b".into(), "x".into())])
        };
        let (baseline, Ok(actual)) = (render_url("x").unwrap(), render_url(&key_part)) else {
            return;
        };
        assert_eq!(get_structure(&actual), get_structure(&baseline));
        assert!(!actual.path().split('/').any(|segment| segment == ".."));
        increment_counter(&checked_count);
    });
    assert!(checked_count.get() > 100);
}

#[test]
fn id_cannot_forge_a_key_or_hash_tag() {
    let corpus = ["a:b", "{b00...}:top/view/all", "session:abc"];
    let ids_by_key = RefCell::new(HashMap::new());
    check_property(get_case_count(), generate_mutation(&corpus), |id| {
        let (head, tail) = id.split_at(id.floor_char_boundary(id.len() / 2));
        let user_key = User::new(&*id).ok().map(|user| keys::searches(UserId::from_user(&user)));
        let lock_key = keys::lock(Digest::from_parts(&[&head, &tail]));
        let counter_key =
            keys::counter(Bucket::from_name(head), Digest::from_parts(&[&tail, &head]));
        for key in [lock_key, counter_key].into_iter().chain(user_key) {
            let key = key.as_str().to_owned();
            assert_eq!((key.rfind('{'), key.matches('}').count()), (Some(0), 1), "{key}");
            assert_eq!(*ids_by_key.borrow_mut().entry(key).or_insert(id.clone()), id);
        }
    });
}

fn get_nesting_depth(value: &Value) -> usize {
    let max_child_depth = match value {
        Value::Array(elements) => elements.iter().map(get_nesting_depth).max(),
        Value::Object(fields) => fields.values().map(get_nesting_depth).max(),
        _ => return 0,
    };
    1 + max_child_depth.unwrap_or(0)
}

#[test]
fn json_depth_limit_matches_parsed_depth() {
    let at_limit = format!(r#"{}["\"[",{{"a\\":"]"}},[]]{}"#, "[".repeat(62), "]".repeat(62));
    let over_limit = at_limit.replace("[]", "[[]]");
    let valid_count = Cell::new(0);
    check_property(get_case_count(), generate_mutation(&[&at_limit, &over_limit]), |text| {
        if let Ok(value) = from_str::<Value>(&text) {
            assert_eq!(from_str::<BoundedJson>(&text).is_ok(), get_nesting_depth(&value) <= 64);
            increment_counter(&valid_count);
        }
    });
    assert!(valid_count.get() > 0);
}

#[test]
fn share_code_matches_only_as_a_whole_word() {
    let app = App::start();
    let created =
        app.backend_client.post("/v1/share-codes", json!({ "data": 1 })).expect_status(201);
    let (code, runner) = (created["code"].as_str().unwrap(), app.create_library_runner());
    let (sentence, lowercase_code) = (format!("Try «{code}»!"), code.to_lowercase());
    // Each case queries the store, so this test runs a tenth of the cases.
    let case_count = get_case_count().div_ceil(10);
    check_property(case_count, generate_mutation(&[&sentence, &lowercase_code]), |text| {
        let is_resolved = runner.run_at(minutes_ago(0), async |store| {
            Ok(shop::share_codes::resolve_code(store, &text, None).await.is_ok())
        });
        let normalized = text.replace('\u{200b}', "").to_uppercase();
        let mut words = normalized.split(|character: char| !character.is_ascii_alphanumeric());
        assert_eq!(is_resolved, words.any(|word| word == code));
    });
}
