//! The Operate screens.

use super::MARKUP;
use super::driver::Console;
use crate::support::*;

#[test]
fn overview_updates_live() {
    let app = App::start();
    let mut console = Console::from_app(&app);
    console.wait_for_card_text("Most viewed", "No events yet");
    app.backend_client.record_view(MARKUP);
    console.wait_for_card_text("Most viewed", &format!("{MARKUP}1"));
    app.backend_client.record_view(MARKUP);
    app.sign_in("shopper-3");
    console.wait_for_card_text("Most viewed", &format!("{MARKUP}2"));
    console.wait_for_card_text("Users", "Signed in, last hour1");
    console.assert_no_page_errors();
}

#[test]
fn queue_redrives_dead_job() {
    let app = App::start();
    // The payload exceeds 2^53, so a JavaScript number would round it.
    let job = json!({ "payload": 1656698374114156635_u64, "max_attempts": 1 });
    app.backend_client.post("/v1/queues/mail/jobs", json!({ "jobs": [job] })).expect_status(201);
    let claimed = app.backend_client.post("/v1/queues/mail/claim", json!({})).expect_ok();
    let receipts = json!({ "receipts": [claimed["jobs"][0]["receipt"]] });
    app.backend_client.post("/v1/queues/mail/nack", receipts).expect_ok();

    let mut console = Console::from_app(&app);
    console.open_screen("/queue?name=mail");
    console.wait_for_card_text("Dead jobs", "1656698374114156635");
    console.click_button("Redrive");
    console.wait_for_card_text("Dead jobs", "No dead jobs");
    console.wait_for_card_text("Depth", "Ready1");
    console.assert_no_page_errors();
}

#[test]
fn sessions_can_be_revoked() {
    let app = App::start();
    let clients = [app.sign_in("shopper-3"), app.sign_in("shopper-3")];
    let mut console = Console::from_app(&app);
    console.open_screen("/sessions?user=shopper-3");
    console.click_button("Revoke");
    console.page.wait_until("queryAll('tbody tr').length === 1");
    let responses = clients.each_ref().map(|client| client.get("/v1/session"));
    assert_eq!(count_statuses(&responses), [(200, 1), (401, 1)]);
    console.click_button("Revoke all");
    console.wait_for_card_text("Active sessions", "No active sessions");
    console.assert_no_page_errors();
}

#[test]
fn desk_lists_waiting_tickets() {
    let app = App::start();
    let ticket = json!({ "user": "shopper-3", "subject": MARKUP });
    app.backend_client.post("/v1/desks/d/tickets", ticket).expect_status(201);

    let mut console = Console::from_app(&app);
    console.open_screen("/desk?name=d");
    console.wait_for_card_text("Waiting tickets", &format!("1shopper-3{MARKUP}"));
    console.assert_no_page_errors();
}

#[test]
fn leaderboard_lists_scores() {
    let app = App::start();
    let scores = json!({ "scores": [{ "user": "player-1", "score": 82.37 }] });
    app.backend_client.post("/v1/leaderboards/b/scores", scores).expect_ok();

    let mut console = Console::from_app(&app);
    console.open_screen("/leaderboard?name=b");
    console.wait_for_card_text("Top ten", "82.37");
    console.assert_no_page_errors();
}

#[test]
fn places_plots_markers() {
    let app = App::start();
    let driver_position = json!({ "lat": 0.009, "lng": 0 });
    app.backend_client.put("/v1/fleets/f/drivers/driver-12", driver_position).expect_status(204);
    app.backend_client
        .put("/v1/sites/s", json!({ "lat": 0, "lng": 0.009, "name": MARKUP }))
        .expect_ok();

    let mut console = Console::from_app(&app);
    console.open_screen("/places?fleet=f&lat=0&lng=0");
    console.wait_for_card_text("Nearest drivers", "driver-121 km");
    console.wait_for_card_text("Search area", MARKUP);
    let marker_positions = console.page.evaluate_script(
        "queryAll('.marker.driver').concat(queryAll('.marker.site')).map(({ style }) =>
            [style.left, style.top].map((percent) => Math.round(parseFloat(percent))))",
    );
    assert_eq!(marker_positions, json!([[50, 25], [75, 50]]));
    console.assert_no_page_errors();
}

#[test]
fn disabled_use_case_is_reported() {
    let app = App::builder().with_parameter("UseQueues", false).start();
    let mut console = Console::from_app(&app);
    console.open_screen("/queue");
    console.wait_for_card_text("Depth", "Disabled");
}

#[test]
fn api_error_shows_its_code() {
    let app = App::start();
    let mut console = Console::from_app(&app);
    console.open_screen("/leaderboard?name=not+a+name");
    assert_eq!(console.get_text(".error code"), "invalid");
}

#[test]
fn reference_renders_every_operation_without_key() {
    let app = App::start();
    let document = app.anonymous_client.get("/openapi.json").expect_ok();
    let path_items = document["paths"].as_object().unwrap().values();
    let operation_count: usize =
        path_items.map(|path_item| path_item.as_object().unwrap().len()).sum();

    let mut console = Console::from_url(&format!("{}/#/reference", app.server.base_url));
    console.page.wait_until("queryAll('.operation').length > 0");
    console
        .page
        .evaluate_script("queryAll('.operation').forEach((details) => details.open = true)");
    console
        .page
        .wait_until(&format!("queryAll('.operation .copyable').length === {operation_count}"));
    let text = console.get_text("main");
    assert!(text.contains("max_attempts") && !text.contains("undefined"));
    console.assert_no_page_errors();
}
