//! Chat and notifications. Everything is stored before it is pushed, so a lost push only causes a
//! delay: the client reads what it has missed.
//!
//! A module imports only those below it.
//!
//! | Module | Purpose |
//! |---|---|
//! | [`user_data`] | Export and erasure |
//! | [`fan_out`] | The worker for pushes that are too many or too slow for the sender's request |
//! | [`rooms`] | Rooms, their members and their messages |
//! | [`inbox`] | Notifications, announcements and unread counts |
//! | `push` | Pushing frames within the sender's request |
//! | `push_jobs` | The queues of the fan-out worker |
//! | [`sockets`] | The registry of WebSocket connections |
//! | [`socket_event`] | Extractors for WebSocket routes |
//! | [`frames`] | The frames that the server sends |
//! | [`notification`] | The types that frames and inbox responses share |
//! | `gateway` | The client of API Gateway's management API |

pub mod fan_out;
pub mod frames;
mod gateway;
pub mod inbox;
pub mod notification;
mod push;
mod push_jobs;
pub mod rooms;
pub mod socket_event;
pub mod sockets;
pub mod user_data;
