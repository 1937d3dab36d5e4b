//! A `kindling up` process, for end-to-end measurements and for loading data.

use std::fs::File;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::NamedTempFile;
use testbed::{StoreServer, route_examples, wait_until};
use ureq::Agent;

use crate::program::{Program, get_binary_path};
use crate::traffic::{Request, SERVICE_KEY, allocate_phone_number};

pub struct LocalServer {
    process: Child,
    pub address: String,
    store_url: String,
    agent: Agent,
    output: NamedTempFile,
}

fn get_template_parameters() -> Vec<(String, String)> {
    let parameters =
        route_examples::TEMPLATE_PARAMETERS.into_iter().chain([("OtpPerDay", "1000000")]);
    parameters.map(|(name, value)| (name.into(), value.into())).collect()
}

impl LocalServer {
    pub fn start(store: &StoreServer) -> Result<Self> {
        Self::start_with_options(store, &[])
    }

    pub fn start_with_options(store: &StoreServer, options: &[&str]) -> Result<Self> {
        let (port, output) = (kindling::store::find_free_port()?, NamedTempFile::new()?);
        let process = Command::new(get_binary_path("kindling")?)
            .args(["up", "--port", &port.to_string(), "--store", &store.url()])
            .args(["--service-key", SERVICE_KEY])
            .args(
                get_template_parameters()
                    .iter()
                    .flat_map(|(name, value)| ["--set".into(), format!("{name}={value}")]),
            )
            .args(options)
            .stdout(File::options().append(true).open(&output)?)
            .spawn()?;
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let server = Self {
            process,
            address: format!("http://127.0.0.1:{port}"),
            store_url: store.url(),
            agent,
            output,
        };
        wait_until("kindling up", || server.send_request(&Request::new("GET /v1/health")).ok());
        Ok(server)
    }

    /// Returns the latency and the response body. Fails unless the status is 2xx.
    pub fn send_request(&self, request: &Request) -> Result<(Duration, String)> {
        let (status, elapsed, body) = self.send_unchecked(request)?;
        ensure!(status < 300, "{} returned {status}: {body}", request.route);
        Ok((elapsed, body))
    }

    pub fn fetch_json(&self, request: &Request) -> Result<serde_json::Value> {
        Ok(serde_json::from_str(&self.send_request(request)?.1)?)
    }

    pub fn send_unchecked(&self, request: &Request) -> Result<(u16, Duration, String)> {
        let request = request.to_http(&self.address);
        let started = Instant::now();
        let mut response = self.agent.run(request)?;
        let body = response.body_mut().read_to_string()?;
        Ok((response.status().as_u16(), started.elapsed(), body))
    }

    /// Returns the functions' JSON log lines.
    pub fn read_log(&self) -> Result<Vec<serde_json::Value>> {
        let output = std::fs::read_to_string(&self.output)?;
        Ok(output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    /// Sends a one-time code to a new phone number, and returns the request that verifies it.
    pub fn prepare_otp_verification(&self) -> Result<Request> {
        let phone = allocate_phone_number();
        self.send_request(&Request::with_body("POST /v1/otp", json!({ "phone": phone })))?;
        let inbox =
            self.fetch_json(&Request::new("GET /_local/sms").with_query(format!("phone={phone}")))?;
        let code = inbox["messages"][0]["text"].as_str().context("no SMS")?;
        Ok(Request::with_body("POST /v1/otp/verify", json!({ "phone": phone, "code": code })))
    }

    /// Returns the function that serves `route`, with this server's store and parameters.
    pub fn create_program(&self, route: &str) -> Result<Program> {
        Program::from_route_with_emulator(
            route,
            &self.store_url,
            &self.address,
            &get_template_parameters(),
        )
    }

    /// Adds the session token of a new user to `request`.
    pub fn authenticate_as_new_user(&self, request: Request) -> Result<Request> {
        let create_session =
            Request::with_body("POST /v1/sessions", json!({ "user": fastrand::u64(..) }));
        let grant = self.fetch_json(&create_session)?;
        Ok(request.with_bearer_token(grant["token"].as_str().context("no token")?))
    }
}

impl Drop for LocalServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
