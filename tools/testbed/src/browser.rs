//! A headless Chromium, controlled through the DevTools protocol. It resolves only loopback hosts.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{WebSocketClient, wait_until};

/// Kills its process group and deletes its profile directory on drop.
pub struct Browser {
    process: Child,
    websocket_url: String,
    browser_target: Page,
    _profile: TempDir,
}

pub struct Page(WebSocketClient);

impl Browser {
    pub fn start() -> Self {
        let profile = TempDir::new().expect("failed to create the profile directory");
        let process = Command::new("chromium")
            .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"])
            .args([
                "--disable-background-networking",
                "--disable-component-update",
                "--no-first-run",
            ])
            .args(["--no-proxy-server", "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"])
            .arg("--remote-debugging-port=0")
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("failed to start chromium; `make test` installs it");
        let (port, path) = wait_until("Chromium to listen", || {
            let file = fs::read_to_string(profile.path().join("DevToolsActivePort")).ok()?;
            file.split_once('\n').map(|(port, path)| (port.to_owned(), path.to_owned()))
        });
        let websocket_url = format!("ws://127.0.0.1:{port}");
        let browser_target = Page(
            WebSocketClient::connect(&format!("{websocket_url}{path}"))
                .expect("DevTools handshake failed"),
        );
        Self { process, websocket_url, browser_target, _profile: profile }
    }

    /// Loads `url` in a new browser context, which shares no cookies or storage with other pages.
    pub fn open_page(&mut self, url: &str) -> Page {
        let mut target = self.browser_target.send_command("Target.createBrowserContext", json!({}));
        target["url"] = "about:blank".into();
        let target = self.browser_target.send_command("Target.createTarget", target);
        let id = target["targetId"].as_str().expect("response has no targetId");
        let socket =
            WebSocketClient::connect(&format!("{}/devtools/page/{id}", self.websocket_url));
        let mut page = Page(socket.expect("DevTools handshake failed"));
        page.send_command("Page.navigate", json!({ "url": url }));
        page.wait_until("location.protocol === 'http:' && document.readyState === 'complete'");
        page
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.process.id() as i32), Signal::SIGKILL);
        let _ = self.process.wait();
    }
}

impl Page {
    /// Sends a DevTools command and returns its `result`.
    pub fn send_command(&mut self, method: &str, params: Value) -> Value {
        self.0.send_frame(json!({ "id": 1, "method": method, "params": params }));
        let mut frames =
            std::iter::repeat_with(|| self.0.receive_frame().expect("DevTools socket closed"));
        let mut response = frames.find(|frame| frame["id"] == 1).expect("the iterator is infinite");
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].take()
    }

    /// Returns the value of the last expression of `script`, which may use `await`.
    #[track_caller]
    pub fn evaluate_script(&mut self, script: &str) -> Value {
        let params = json!({ "expression": script, "replMode": true, "returnByValue": true });
        let mut evaluation = self.send_command("Runtime.evaluate", params);
        assert!(evaluation["exceptionDetails"].is_null(), "{evaluation}");
        evaluation["result"]["value"].take()
    }

    pub fn wait_until(&mut self, condition: &str) {
        wait_until(condition, || {
            (self.evaluate_script(&format!("Boolean({condition})")) == true).then_some(())
        });
    }
}
