//! A mock HTTP server with responses defined by the test.

use std::net::{Ipv4Addr, TcpListener};
use std::panic::resume_unwind;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{self, StatusCode};
use tokio::runtime::{Builder, Runtime};

/// Shuts down on drop.
pub struct HttpServer {
    pub port: u16,
    runtime: Option<Runtime>,
}

impl HttpServer {
    /// `respond` returns a status and a body, and may block. The body of a 3xx response is also its
    /// `Location` header. Status 0 closes the connection without a response.
    pub fn start(
        respond: impl Fn(http::Request<String>) -> (u16, String) + Send + Sync + 'static,
    ) -> Self {
        let respond = Arc::new(respond);
        let handler = async move |head: Parts, body: String| {
            let build_response = move || respond(Request::from_parts(head, body));
            let (status, body) =
                tokio::task::spawn_blocking(build_response).await.expect("`respond` panicked");
            // Unwinding ends the connection's task, and unlike a panic prints nothing.
            let status =
                StatusCode::from_u16(status).unwrap_or_else(|_| resume_unwind(Box::new(())));
            (status, status.is_redirection().then(|| [("location", body.clone())]), body)
        };
        Self::serve_router(Router::new().fallback(handler))
    }

    /// Responds to every request with `body`, labelled with this `Content-Encoding`.
    pub fn with_encoded_body(encoding: &'static str, body: Vec<u8>) -> Self {
        Self::serve_router(Router::new().fallback(([("content-encoding", encoding)], body)))
    }

    fn serve_router(router: Router) -> Self {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("failed to bind a loopback port");
        listener.set_nonblocking(true).expect("failed to set non-blocking mode");
        let port = listener.local_addr().expect("the listener is bound").port();
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .expect("failed to build the runtime");
        runtime.spawn(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await
        });
        Self { port, runtime: Some(runtime) }
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
