//! Model-based test of the analytics routes: random events against an in-memory event log.

use std::collections::{BTreeMap, HashSet};

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use shared::types::Time;

use crate::support::*;

const ITEM_EVENT_TYPES: [&str; 3] = ["view", "purchase", "cache_hit"];
const USERS: &[&str] = &["a", "a:b", "b", "7"];
/// None is near a window boundary, where an event may or may not be counted.
const AGES_MINUTES: &[u64] = &[5, 45, 80, 23 * 60, 26 * 60, 400 * 24 * 60];
const ALL_TIME_MINUTES: u64 = 1000 * 24 * 60;

#[derive(Clone, Debug)]
struct Event {
    event_type: &'static str,
    item: String,
    user: Option<&'static str>,
    /// `None` omits `at`, so that the event gets the time of its request.
    age_ms: Option<u64>,
    id: Option<u32>,
}

#[derive(Clone, Debug)]
enum Operation {
    RecordView { item: String, user: Option<&'static str> },
    RecordBatch { events: Vec<Event>, send_count: u8 },
    RecordBackdatedBatch { events: Vec<Event>, age_ms: u64 },
    RunCleanup,
    CompareLists { limit: usize },
}

fn generate_age_ms() -> impl Strategy<Value = u64> {
    (select(AGES_MINUTES), 0..60_000u64).prop_map(|(minutes, millis)| minutes * 60_000 + millis)
}

/// Low item numbers are more frequent than high ones.
fn generate_item() -> impl Strategy<Value = String> {
    (select(&["", "é:", "{x} "]), 1..60usize, any::<Index>())
        .prop_map(|(prefix, bound, number)| format!("{prefix}{}", number.index(bound)))
}

fn generate_event() -> impl Strategy<Value = Event> {
    let event_type =
        select(&["view", "view", "view", "view", "purchase", "cache_hit", "login", "logout"]);
    let user = (select(USERS), any::<bool>());
    (event_type, generate_item(), user, option::of(generate_age_ms()), option::of(0..500u32))
        .prop_map(|(event_type, item, (user, is_anonymous), age_ms, id)| {
            let user = (!is_anonymous || is_session_event(event_type)).then_some(user);
            Event { event_type, item, user, age_ms, id }
        })
}

fn generate_operation() -> impl Strategy<Value = Operation> {
    let generate_batch = || vec(generate_event(), 1..30);
    prop_oneof![
        3 => (generate_item(), option::weighted(0.6, select(USERS)))
            .prop_map(|(item, user)| Operation::RecordView { item, user }),
        3 => (generate_batch(), 1..=2u8)
            .prop_map(|(events, send_count)| Operation::RecordBatch { events, send_count }),
        2 => (generate_batch(), generate_age_ms())
            .prop_map(|(events, age_ms)| Operation::RecordBackdatedBatch { events, age_ms }),
        1 => Just(Operation::RunCleanup),
        1 => (1..=100usize).prop_map(|limit| Operation::CompareLists { limit }),
    ]
}

fn is_session_event(event_type: &str) -> bool {
    matches!(event_type, "login" | "logout")
}

/// An event with the value of its `at` field.
type TimedEvent = (Option<Time>, Event);

fn serialize_batch(batch: &[TimedEvent]) -> Value {
    let serialize_event = |(at, event): &TimedEvent| {
        let mut body =
            json!({ "type": event.event_type, "user": event.user, "at": at, "id": event.id });
        match event.event_type {
            "login" | "logout" => {}
            "cache_hit" => body["url"] = json!(event.item),
            _ => body["item"] = json!(event.item),
        }
        body
    };
    batch.iter().map(serialize_event).collect()
}

#[derive(Default)]
struct Model {
    /// In order of arrival.
    events: Vec<(Time, Event)>,
    event_ids: HashSet<u32>,
    allocated_timestamps_ms: HashSet<i64>,
}

impl Model {
    /// Returns a time `age_ms` ago in a millisecond that has not been used, because the order of
    /// equal timestamps from different requests is undefined.
    fn allocate_timestamp(&mut self, age_ms: u64) -> Time {
        let mut timestamp_ms = Time::now().as_micros() / 1000 - age_ms as i64;
        while !self.allocated_timestamps_ms.insert(timestamp_ms) {
            timestamp_ms -= 1;
        }
        Time::from_micros(timestamp_ms * 1000)
    }

    /// Returns the expected response of `POST /v1/events`.
    fn record_batch(&mut self, batch: &[TimedEvent], now: Time) -> Value {
        let previous_count = self.events.len();
        let new_events =
            batch.iter().filter(|(_, event)| event.id.is_none_or(|id| self.event_ids.insert(id)));
        self.events.extend(new_events.map(|(at, event)| (at.unwrap_or(now), event.clone())));
        let recorded_count = self.events.len() - previous_count;
        json!({ "recorded": recorded_count, "duplicates": batch.len() - recorded_count })
    }

    /// Returns the events of the last `minutes` that satisfy `predicate`, newest first.
    fn find_events(&self, predicate: impl Fn(&Event) -> bool, minutes: u64) -> Vec<&Event> {
        let since = minutes_ago(minutes);
        let mut events = Vec::from_iter(
            self.events.iter().filter(|(at, event)| *at > since && predicate(event)),
        );
        events.sort_by_key(|(at, _)| at);
        events.into_iter().rev().map(|(_, event)| event).collect()
    }

    fn get_top(&self, predicate: impl Fn(&Event) -> bool, minutes: u64, limit: usize) -> Value {
        let mut counts = BTreeMap::<&str, i64>::new();
        for event in self.find_events(predicate, minutes) {
            *counts.entry(&event.item).or_default() += 1;
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(_, count)| -count);
        json!(counts[..limit.min(counts.len())])
    }

    fn get_recent(&self, predicate: impl Fn(&Event) -> bool, limit: usize) -> Value {
        let mut seen = HashSet::new();
        let events = self.find_events(predicate, ALL_TIME_MINUTES);
        let items = events.into_iter().map(|event| &*event.item);
        items.filter(|item| seen.insert(*item)).take(limit).collect()
    }

    fn count_active_users(&self, minutes: u64) -> u64 {
        let is_active = |user| {
            let predicate =
                |event: &Event| is_session_event(event.event_type) && event.user == Some(user);
            let events = self.find_events(predicate, minutes);
            events.first().is_some_and(|event| event.event_type == "login")
        };
        USERS.iter().filter(|user| is_active(**user)).count() as u64
    }
}

fn assert_lists_match(app: &App, model: &Model, limit: usize) {
    let client = &app.backend_client;
    for event_type in ITEM_EVENT_TYPES {
        for (window, minutes) in [("all", ALL_TIME_MINUTES), ("day", 24 * 60), ("hour", 60)] {
            let path = format!("/v1/events/{event_type}/top?window={window}&limit={limit}");
            let expected = model.get_top(|event| event.event_type == event_type, minutes, limit);
            assert_eq!(client.get_top_counts(&path), expected, "{path}");
        }
    }
    let expected = model.get_recent(|event| event.event_type == "view", limit);
    assert_eq!(client.get_recent_items(&format!("/v1/views/recent?limit={limit}")), expected);
    for &user in USERS {
        let is_user_view = |event: &Event| event.event_type == "view" && event.user == Some(user);
        let build_path = |list| format!("/v1/users/{user}/views/{list}?limit={limit}");
        let expected = model.get_top(is_user_view, ALL_TIME_MINUTES, limit);
        assert_eq!(client.get_top_counts(&build_path("top")), expected, "{user}");
        let expected = model.get_recent(is_user_view, limit);
        assert_eq!(client.get_recent_items(&build_path("recent")), expected, "{user}");
    }
    for minutes in [60, 24 * 60] {
        let query = format!("within={}", minutes * 60);
        assert_eq!(client.count_active_users(&query), model.count_active_users(minutes), "{query}");
    }
}

fn apply_operation(app: &App, model: &mut Model, step_index: usize, operation: Operation) {
    match operation {
        Operation::RecordView { item, user } => {
            app.backend_client
                .post("/v1/views", json!({ "item": item, "user": user }))
                .expect_status(204);
            let view = Event { event_type: "view", item, user, age_ms: None, id: None };
            model.record_batch(&[(None, view)], Time::now());
        }
        Operation::RecordBatch { events, send_count } => {
            let batch =
                Vec::from_iter(events.into_iter().map(|event| {
                    (event.age_ms.map(|age_ms| model.allocate_timestamp(age_ms)), event)
                }));
            let client = app.backend_client.with_header("idempotency-key", &step_index.to_string());
            let expected = model.record_batch(&batch, Time::now());
            for _ in 0..send_count {
                assert_eq!(client.record_events(serialize_batch(&batch)), expected);
            }
        }
        Operation::RecordBackdatedBatch { events, age_ms } => {
            let recorded_at = model.allocate_timestamp(age_ms);
            // The model does not expire ids.
            let batch =
                Vec::from_iter(events.into_iter().map(|event| (None, Event { id: None, ..event })));
            app.record_events_at(recorded_at, serialize_batch(&batch));
            model.record_batch(&batch, recorded_at);
        }
        Operation::RunCleanup => drop(app.run_cleanup()),
        Operation::CompareLists { limit } => assert_lists_match(app, model, limit),
    }
}

#[test]
fn analytics_lists_match_in_memory_model() {
    check_property(3, generate_sequence(generate_operation(), 150), |operations| {
        let (app, mut model) = (App::start(), Model::default());
        for (step_index, operation) in operations.into_iter().enumerate() {
            apply_operation(&app, &mut model, step_index, operation);
        }
        assert_lists_match(&app, &model, 100);
    });
}
