//! A mock origin server for cache tests, which records its requests.

use std::sync::{Arc, Mutex};

use testbed::{HttpServer, wait_until};
use ureq::http::Request;

pub struct MockOrigin {
    server: HttpServer,
    requests: Arc<Mutex<Vec<Request<String>>>>,
}

impl MockOrigin {
    /// `respond` receives the zero-based request index and the path with its query.
    pub fn start(respond: impl Fn(usize, &str) -> (u16, String) + Send + Sync + 'static) -> Self {
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let recorded = requests.clone();
        let server = HttpServer::start(move |request| {
            let (target, mut recorded) = (request.uri().to_string(), recorded.lock().unwrap());
            let index = recorded.len();
            recorded.push(request);
            drop(recorded);
            respond(index, &target)
        });
        Self { server, requests }
    }

    pub fn build_url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.server.port)
    }

    pub fn list_requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(|request| request.uri().to_string()).collect()
    }

    pub fn get_first_request_header(&self, name: &str) -> String {
        self.requests.lock().unwrap()[0].headers()[name].to_str().unwrap().into()
    }

    pub fn wait_for_requests(&self, request_count: usize) {
        wait_until("requests to the origin", || {
            (self.list_requests().len() >= request_count).then_some(())
        });
    }
}

/// A one-shot latch that blocks an origin's response until the test releases it.
#[derive(Clone, Default)]
pub struct Latch(Arc<std::sync::OnceLock<()>>);

impl Latch {
    pub fn wait(&self) {
        self.0.wait();
    }

    pub fn release(&self) {
        self.0.get_or_init(|| ());
    }
}
