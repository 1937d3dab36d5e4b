//! The registry of WebSocket connections. API Gateway holds the connections, and the store maps
//! them to users and sessions.

mod lifecycle;
mod pruning;
mod registry;

pub(crate) use lifecycle::unregister_user;
pub use lifecycle::{authenticate_frame, create_ticket_url, register_socket, unregister_socket};
pub use pruning::prune_stale_sockets;
pub(crate) use registry::{
    Connection, list_active_connections, scan_connected_users, unregister_gone_connections,
};
