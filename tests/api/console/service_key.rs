//! How the console obtains the service key from `kindling up`.

use super::driver::Console;
use crate::support::*;

/// Contains characters that must be percent-encoded in the Console link.
const SPECIAL_KEY: &str = "a+b&c=%41#'";
const KEY_PROMPT_TITLE: &str = "Service key required";

fn start_app_with_special_key() -> App {
    let mut builder = App::builder();
    builder.command.args(["--service-key", SPECIAL_KEY]);
    builder.start()
}

#[test]
fn key_from_link_is_not_exposed() {
    let app = start_app_with_special_key();
    let mut console = Console::from_app(&app);
    console.wait_for_card_text("Users", "Signed in, last hour0");
    let browser_state =
        console.page.evaluate_script("[location.hash, localStorage.length, document.cookie]");
    assert_eq!(browser_state, json!(["#/", 0, ""]));
    assert!(!console.get_text("body").contains(SPECIAL_KEY));
}

#[test]
fn new_tab_prompts_until_key_is_valid() {
    let app = start_app_with_special_key();
    let mut console = Console::from_app(&app);
    console.wait_for_card_text("Users", "Signed in, last hour0");

    console.open_tab(&app.server.base_url);
    console.submit_form(KEY_PROMPT_TITLE, "key", "wrong");
    console.wait_for_card_text(KEY_PROMPT_TITLE, "The key was rejected");
    console.submit_form(KEY_PROMPT_TITLE, "key", SPECIAL_KEY);
    console.wait_for_card_text("Users", "Signed in, last hour0");
}
