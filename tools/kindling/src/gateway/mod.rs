//! Emulates API Gateway and SNS, and serves the console, on one port.

mod cors;
pub mod event;
mod http_api;
mod local_routes;
mod proxy_response;
pub mod sns;
pub mod sockets;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::handler::Handler;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::console;
use crate::lambda::Lambda;
use crate::template::Cors;

pub struct Gateway {
    router: Router,
}

impl Gateway {
    pub fn new(
        lambdas: Vec<Arc<Lambda>>,
        cors: &Cors,
        socket_options: sockets::Options,
    ) -> Result<Self> {
        let route_table = Arc::new(http_api::build_route_table(&lambdas)?);
        let router = Router::new()
            .nest(sockets::STAGE_PATH, sockets::build_router(&lambdas, socket_options))
            .nest("/_local", local_routes::build_router(lambdas))
            .merge(console::pages::build_router(None))
            .fallback(http_api::forward_request.layer(cors::build_layer(cors)?))
            .with_state(route_table);
        Ok(Self { router })
    }

    pub async fn serve_connections(self, listener: TcpListener) -> Result<()> {
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let service = self.router.into_make_service_with_connect_info::<SocketAddr>();
        Ok(axum::serve(listener, service).await?)
    }
}
