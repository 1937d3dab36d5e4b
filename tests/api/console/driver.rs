//! A page object for the console.

use testbed::{Browser, Page};

use crate::support::*;

/// Records page errors in `pageErrors`, accepts every `confirm`, and defines query helpers.
const SETUP_SCRIPT: &str = "
    window.confirm = () => true;
    window.pageErrors = [];
    addEventListener('error', (event) => pageErrors.push(event.message));
    addEventListener('unhandledrejection', (event) => pageErrors.push(String(event.reason)));
    addEventListener('securitypolicyviolation', (event) => pageErrors.push(event.blockedURI));
    window.queryAll = (selector) => [...document.querySelectorAll(selector)];
    window.findCard = (title) => queryAll('.card').find((card) => card.ariaLabel === title);";

fn load_page(browser: &mut Browser, url: &str) -> Page {
    let mut page = browser.open_page(url);
    page.wait_until("document.querySelector('h1')");
    page.evaluate_script(SETUP_SCRIPT);
    page
}

pub struct Console {
    pub page: Page,
    browser: Browser,
}

impl Console {
    /// Opens `url` in a new browser.
    pub fn from_url(url: &str) -> Self {
        let mut browser = Browser::start();
        Self { page: load_page(&mut browser, url), browser }
    }

    /// Opens the Console link that `kindling up` printed.
    pub fn from_app(app: &App) -> Self {
        Self::from_url(&app.server.get_banner_value("Console"))
    }

    /// Opens `url` in a new tab of the same browser, and makes that tab the current `page`.
    pub fn open_tab(&mut self, url: &str) {
        self.page = load_page(&mut self.browser, url);
    }

    pub fn open_screen(&mut self, path: &str) {
        self.page.evaluate_script(&format!(
            "await new Promise((resolve) => {{
                addEventListener('hashchange', resolve, {{ once: true }});
                location.hash = '{path}';
            }}); null"
        ));
    }

    /// Waits until the expression `locator` returns an element, then evaluates the expression
    /// `action` once, with the element bound to `element`.
    fn run_on_element(&mut self, locator: &str, action: &str) {
        self.page.wait_until(&format!("[{locator}].some((element) => element && [{action}])"));
    }

    /// Clicks the first enabled button whose label starts with `label_prefix`.
    pub fn click_button(&mut self, label_prefix: &str) {
        let predicate =
            format!("(button.ariaLabel ?? button.textContent).startsWith({})", json!(label_prefix));
        let locator =
            format!("queryAll('button:enabled:not([aria-busy])').find((button) => {predicate})");
        self.run_on_element(&locator, "element.click()");
    }

    pub fn submit_form(&mut self, card_title: &str, field_name: &str, value: &str) {
        let locator = format!(
            "findCard('{card_title}')?.querySelector('form:not([aria-busy]) [name={field_name}]')"
        );
        let action = format!("element.value = {}, element.form.requestSubmit()", json!(value));
        self.run_on_element(&locator, &action);
    }

    pub fn wait_for_card_text(&mut self, card_title: &str, expected: &str) {
        let condition =
            format!("findCard('{card_title}')?.textContent.includes({})", json!(expected));
        self.page.wait_until(&condition);
    }

    /// Waits for an element that matches `selector`, and returns the text of the first match.
    pub fn get_text(&mut self, selector: &str) -> String {
        let locator = format!("queryAll({})[0]", json!(selector));
        self.run_on_element(&locator, "window.matchedText = element.textContent");
        self.page.evaluate_script("matchedText").as_str().unwrap().into()
    }

    /// Asserts that the page had no uncaught error, policy violation, injected element or
    /// cross-origin request.
    #[track_caller]
    pub fn assert_no_page_errors(&mut self) {
        let cross_origin_urls = "performance.getEntriesByType('resource').map(({ name }) => name)
            .filter((url) => new URL(url).origin !== location.origin)";
        let script = format!("[pageErrors, queryAll('main img').length, {cross_origin_urls}]");
        assert_eq!(self.page.evaluate_script(&script), json!([[], 0, []]));
    }
}
