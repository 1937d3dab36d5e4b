//! The Try screens.

use std::process::Command;

use super::MARKUP;
use super::driver::Console;
use crate::support::*;

fn open_console_at(app: &App, screen: &str) -> Console {
    let mut console = Console::from_app(app);
    console.open_screen(screen);
    console
}

fn open_signed_in_shop(app: &App) -> Console {
    let mut console = open_console_at(app, "/try/shop");
    console.click_button("Sign in as demo-shopper-1");
    console
}

#[test]
fn shop_signs_in_by_sms() {
    let app = App::builder().with_parameter("OtpCountries", "US").start();
    let mut console = open_console_at(&app, "/try/shop");
    console.click_button("Send a code");
    let sms = console.get_text(".sms");
    let mut digit_runs = sms.split(|character: char| !character.is_ascii_digit());
    console.submit_form("Sign in", "code", digit_runs.find(|digits| digits.len() == 6).unwrap());
    console.wait_for_card_text("Cart", "The cart is empty");
    console.click_button("Sign out");
    console.wait_for_card_text("Sign in", "Send a code");
    console.assert_no_page_errors();
}

#[test]
fn shop_records_browsing_history() {
    let app = App::start();
    let mut console = open_signed_in_shop(&app);
    console.click_button("View Kettle");
    console.wait_for_card_text("Catalog", "Recently viewed: Kettle");
    console.submit_form("Catalog", "query", "pot");
    console.wait_for_card_text("Catalog", "Recent searchespot");
    let product_names =
        console.page.evaluate_script("queryAll('.product-grid b').map((name) => name.textContent)");
    assert_eq!(product_names, json!(["Teapot"]));
    console.assert_no_page_errors();
}

#[test]
fn shop_resolves_share_code() {
    let app = App::start();
    let mut console = open_signed_in_shop(&app);
    console.click_button("Share Teapot");
    let message = console.get_text("[aria-label='Share codes'] pre");
    console.submit_form("Share codes", "text", &message);
    console.click_button("Add to cart");
    console.wait_for_card_text("Cart", "Total $34.00");
    console.assert_no_page_errors();
}

#[test]
fn shop_checks_out_with_coupon() {
    let app = App::start();
    let mut console = open_signed_in_shop(&app);
    console.click_button("Add Teapot");
    console.click_button("Increase quantity of Teapot");
    console.wait_for_card_text("Cart", "Total $68.00");
    console.click_button("Claim a coupon");
    console.wait_for_card_text("Cart", "Total $61.20");
    console.click_button("Check out");
    console.wait_for_card_text("Cart", "Ordered for $61.20");
    console.wait_for_card_text("Requests", "POST/v1/events200");
    assert_eq!(
        app.backend_client.get_top_counts("/v1/events/purchase/top"),
        json!([["demo-teapot", 1]])
    );
    console.assert_no_page_errors();
}

#[test]
fn chat_delivers_between_browsers() {
    let app = App::start();
    let [mut buyer, mut seller] = [(); 2].map(|()| open_console_at(&app, "/try/chat"));
    for console in [&mut buyer, &mut seller] {
        console.wait_for_card_text("demo-buyer", "Connected");
        console.wait_for_card_text("demo-seller", "Connected");
    }
    buyer.submit_form("demo-buyer", "text", MARKUP);
    seller.wait_for_card_text("demo-seller", MARKUP);
    seller.submit_form("demo-seller", "text", "It is yours");
    buyer.wait_for_card_text("demo-buyer", "It is yours");
    buyer.assert_no_page_errors();
    seller.assert_no_page_errors();
}

/// Opens the help desk screen, and submits a ticket whose subject is `MARKUP`.
fn submit_ticket(app: &App) -> Console {
    let mut console = open_console_at(app, "/try/help");
    console.submit_form("Customer", "subject", MARKUP);
    console.wait_for_card_text("Customer", "Queue position1");
    console
}

#[test]
fn help_desk_completes_ticket() {
    let app = App::start();
    let mut console = submit_ticket(&app);
    console.click_button("Claim the next ticket");
    console.submit_form("Agent", "text", "Let me look");
    console.wait_for_card_text("Customer", "Let me look");
    console.click_button("Close the ticket");
    console.wait_for_card_text("Customer", "Ticket closed");
    console.assert_no_page_errors();
}

#[test]
fn logged_curl_commands_are_executable() {
    let app = App::start();
    let mut console = submit_ticket(&app);
    let commands = console
        .page
        .evaluate_script("queryAll('.request-log .copyable pre').map((pre) => pre.textContent)");
    assert!(console.get_text(".request-log [open] pre").contains("subject"));
    // Allows the replayed request to open a new ticket.
    console.click_button("Cancel the ticket");
    console.wait_for_card_text("Customer", "Open a ticket");

    let run_command_containing = |substring: &str| -> Value {
        let mut commands = commands.as_array().unwrap().iter().filter_map(Value::as_str);
        let command = commands.find(|command| command.contains(substring)).unwrap();
        assert!(!command.contains(SERVICE_KEY));
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).env("KINDLING_SERVICE_KEY", SERVICE_KEY).env("no_proxy", "*");
        serde_json::from_slice(&shell.output().unwrap().stdout).unwrap()
    };
    assert_eq!(run_command_containing("subject")["subject"], MARKUP);
    assert_eq!(run_command_containing("agent:demo-counter")["user"], "demo-agent");
}

#[test]
fn ride_reserves_nearest_available_driver() {
    let app = App::start();
    let mut console = open_console_at(&app, "/try/ride");
    console.click_button("Request a ride");
    console.wait_for_card_text("Your ride", "no_driver");
    console.click_button("Add five drivers");
    console.wait_for_card_text("Fleet", "Available drivers5");
    let pickup_position = json!({ "lat": 59.9139, "lng": 10.7522 });
    app.backend_client
        .put("/v1/fleets/demo-oslo/drivers/driver-12", pickup_position)
        .expect_status(204);
    console.click_button("Request a ride");
    console.wait_for_card_text("Your ride", "driver-12 is on the way");
    console.click_button("Decline as the driver");
    console.wait_for_card_text("Your ride", "demo-taxi-");
    console.click_button("End the ride");
    console.wait_for_card_text("Fleet", "Available drivers6");
    console.assert_no_page_errors();
}

#[test]
fn check_in_fails_outside_site() {
    let app = App::start();
    let mut console = open_console_at(&app, "/try/check-in");
    console.click_button("Check in");
    console.wait_for_card_text("Time clock", "out_of_range");
    console.assert_no_page_errors();
}

#[test]
fn check_in_records_shift_at_pin() {
    let app = App::start();
    let mut console = open_console_at(&app, "/try/check-in");
    console.click_button("Go to the depot");
    // One key press moves the pin by 75 m.
    console.page.evaluate_script("queryAll('.plot')[0].focus()");
    console
        .page
        .send_command("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": "ArrowUp" }));
    console.click_button("Check in");
    console.wait_for_card_text("Time clock", "Checked in 75 m from demo-depot");
    console.wait_for_card_text("Latest shifts", "Open");
    console.click_button("Check out");
    console.wait_for_card_text("Time clock", "Checked out");
    let attendance = app.backend_client.get("/v1/sites/demo-depot/attendance").expect_ok();
    assert!(attendance["shifts"][0]["out"].is_string());
    console.assert_no_page_errors();
}
