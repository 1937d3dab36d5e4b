//! Helpers that create authenticated clients.

use super::{App, Client, TestResponse, Value, json};

pub const PASSWORD: &str = "correct horse battery";
pub const PHONE: &str = "+46701234567";

impl App {
    /// Returns a client with a new session for `user`.
    pub fn sign_in(&self, user: &str) -> Client {
        self.create_session(json!({ "user": user }))
    }

    pub fn create_session(&self, body: Value) -> Client {
        self.create_client_from_grant(
            &self.backend_client.post("/v1/sessions", body).expect_status(201),
        )
    }

    pub fn create_guest(&self) -> Client {
        self.create_client_from_grant(
            &self.backend_client.post("/v1/guests", json!({})).expect_status(201),
        )
    }

    pub fn create_client_from_grant(&self, grant: &Value) -> Client {
        self.anonymous_client.with_bearer_token(grant["token"].as_str().unwrap())
    }

    /// Creates an account with `name` as its login and user id, and [`PASSWORD`] as its password.
    pub fn register_account(&self, name: &str) -> Client {
        let account = json!({ "login": name, "user": name, "password": PASSWORD });
        self.create_client_from_grant(
            &self.backend_client.post("/v1/accounts", account).expect_status(201),
        )
    }

    /// Returns the SMS messages sent to `phone`, oldest first.
    pub fn list_sms_messages(&self, phone: &str) -> Vec<String> {
        let sent = self.anonymous_client.get(&format!("/_local/sms?phone={phone}")).expect_ok();
        let messages = sent["messages"].as_array().unwrap();
        messages.iter().map(|sms| sms["text"].as_str().unwrap().into()).collect()
    }

    /// Requests a one-time code and returns it from the SMS.
    #[track_caller]
    pub fn request_otp_code(&self, request: Value) -> String {
        let sent = self.backend_client.post("/v1/otp", request).expect_status(202);
        self.list_sms_messages(sent["phone"].as_str().unwrap()).pop().unwrap()[..6].into()
    }
}

impl Client {
    pub fn log_in(&self, login: &str, password: &str) -> TestResponse {
        self.post("/v1/login", json!({ "login": login, "password": password }))
    }

    /// Returns a client that sends the cookie that `response` set, after an unrelated cookie.
    pub fn with_cookie_from(&self, response: &TestResponse) -> Self {
        let cookie = response.get_header("set-cookie").unwrap().split(';').next().unwrap();
        self.with_header("cookie", &format!("theme=dark; {cookie}"))
    }

    pub fn is_signed_in(&self) -> bool {
        let status = self.get("/v1/session").status;
        assert!(matches!(status, 200 | 401), "{status}");
        status == 200
    }
}
