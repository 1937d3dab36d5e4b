//! Emulates SMS publishing in SNS. Messages are printed and stored in memory, never delivered.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde::Serialize;
use serde_json::json;

use crate::lambda::generate_request_id;
use crate::response::build_json_response;

/// The SNS endpoint that functions call, relative to `/_local`.
pub const ENDPOINT_PATH: &str = "/sns/";
const MAX_STORED_MESSAGES: usize = 10_000;

type Outbox = Arc<Mutex<VecDeque<Sms>>>;

#[derive(Serialize)]
struct Sms {
    phone: String,
    text: String,
}

pub fn build_router<S>() -> Router<S> {
    Router::new()
        .route(ENDPOINT_PATH, post(publish_sms))
        .route("/sms", get(list_messages))
        .with_state(Outbox::default())
}

fn get_form_field(form: &[u8], name: &str) -> Option<String> {
    form_urlencoded::parse(form).find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// Handles the `Publish` action of AWS's query protocol.
async fn publish_sms(State(outbox): State<Outbox>, form: Bytes) -> Response {
    let build_xml_response =
        |status, body: String| (status, [("content-type", "text/xml")], body).into_response();
    let fields = ["Action", "PhoneNumber", "Message"].map(|name| get_form_field(&form, name));
    let [Some("Publish"), Some(phone), Some(text)] = fields.each_ref().map(Option::as_deref) else {
        let error = "<Error><Type>Sender</Type><Code>InvalidParameter</Code></Error>";
        return build_xml_response(
            StatusCode::BAD_REQUEST,
            format!("<ErrorResponse>{error}</ErrorResponse>"),
        );
    };
    println!("SMS to {phone}: {text}");
    let mut outbox = outbox.lock().expect("the outbox mutex is not poisoned");
    if outbox.len() == MAX_STORED_MESSAGES {
        outbox.pop_front();
    }
    outbox.push_back(Sms { phone: phone.into(), text: text.into() });
    let result =
        format!("<PublishResult><MessageId>{}</MessageId></PublishResult>", generate_request_id());
    build_xml_response(StatusCode::OK, format!("<PublishResponse>{result}</PublishResponse>"))
}

/// Filters by the digits of `phone` only, because an unencoded `+` is decoded as a space.
async fn list_messages(State(outbox): State<Outbox>, RawQuery(query): RawQuery) -> Response {
    let extract_digits =
        |phone: &str| phone.replace(|character: char| !character.is_ascii_digit(), "");
    let phone = get_form_field(query.unwrap_or_default().as_bytes(), "phone")
        .filter(|phone| !phone.is_empty());
    let phone = phone.as_deref().map(extract_digits);
    let outbox = outbox.lock().expect("the outbox mutex is not poisoned");
    let messages = outbox
        .iter()
        .filter(|sms| phone.as_ref().is_none_or(|phone| *phone == extract_digits(&sms.phone)));
    build_json_response(StatusCode::OK, json!({ "messages": Vec::from_iter(messages) }).to_string())
}
