//! A TCP proxy that can add latency, drop a reply or blackhole connections.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// What happens to a connection after the proxy drops a reply on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DropMode {
    Close,
    Blackhole,
}

/// Fault settings and counters, shared by any number of proxies.
#[derive(Default)]
pub struct FaultInjector {
    /// Added to each round trip.
    delay: Duration,
    drop_rule: Mutex<Option<(&'static str, DropMode)>>,
    dropped_replies: AtomicUsize,
    /// Connections opened in an earlier generation are blackholed.
    generation: AtomicUsize,
}

impl FaultInjector {
    pub fn with_delay(delay: Duration) -> Self {
        Self { delay, ..Self::default() }
    }

    /// Forwards the next request that contains `pattern` to the server, and drops its reply.
    pub fn drop_reply_to(&self, pattern: &'static str, drop_mode: DropMode) {
        *self.drop_rule.lock().expect("mutex poisoned") = Some((pattern, drop_mode));
    }

    pub fn dropped_reply_count(&self) -> usize {
        self.dropped_replies.load(SeqCst)
    }

    /// Discards all further requests on open connections, as after a NAT gateway's idle timeout.
    pub fn blackhole_open_connections(&self) {
        self.generation.fetch_add(1, SeqCst);
    }

    fn take_matching_drop_mode(&self, request: &[u8]) -> Option<DropMode> {
        let mut drop_rule = self.drop_rule.lock().expect("mutex poisoned");
        let contains_pattern = |pattern: &str| {
            request.windows(pattern.len()).any(|window| window == pattern.as_bytes())
        };
        drop_rule.take_if(|(pattern, _)| contains_pattern(pattern)).map(|(_, drop_mode)| drop_mode)
    }
}

pub struct FaultProxy {
    pub port: u16,
    is_closed: Arc<AtomicBool>,
}

impl FaultProxy {
    pub fn start(server_port: u16, faults: Arc<FaultInjector>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Self { port: listener.local_addr()?.port(), is_closed: Arc::default() };
        let is_closed = proxy.is_closed.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !is_closed.load(SeqCst)) {
                // If the server is down, the client's connection closes.
                let _ = proxy_connection(client, server_port, faults.clone());
            }
        });
        Ok(proxy)
    }
}

impl Drop for FaultProxy {
    fn drop(&mut self) {
        self.is_closed.store(true, SeqCst);
        let _unblock_accept = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

struct Connection {
    client: TcpStream,
    server: TcpStream,
    faults: Arc<FaultInjector>,
    generation: usize,
    drop_mode: Mutex<Option<DropMode>>,
}

fn proxy_connection(
    client: TcpStream,
    server_port: u16,
    faults: Arc<FaultInjector>,
) -> io::Result<()> {
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port))?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let generation = faults.generation.load(SeqCst);
    let connection = Connection { client, server, faults, generation, drop_mode: Mutex::default() };
    thread::spawn(move || {
        // Replies are queued with deadlines, so that their delays do not accumulate.
        let (sender, receiver) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| connection.forward_requests());
            scope.spawn(|| connection.enqueue_replies(sender));
            connection.deliver_replies(receiver);
        });
    });
    Ok(())
}

impl Connection {
    fn forward_requests(&self) {
        for request in read_chunks(&self.client)
            .filter(|_| self.generation == self.faults.generation.load(SeqCst))
        {
            if let Some(drop_mode) = self.faults.take_matching_drop_mode(&request) {
                *self.drop_mode.lock().expect("mutex poisoned") = Some(drop_mode);
            }
            if (&self.server).write_all(&request).is_err() {
                break;
            }
        }
        let _ = self.server.shutdown(Shutdown::Both);
    }

    fn enqueue_replies(&self, queue: mpsc::Sender<(Instant, Vec<u8>)>) {
        let mut replies = read_chunks(&self.server);
        for reply in replies.by_ref() {
            let drop_mode = *self.drop_mode.lock().expect("mutex poisoned");
            if let Some(drop_mode) = drop_mode {
                self.faults.dropped_replies.fetch_add(1, SeqCst);
                if drop_mode == DropMode::Blackhole {
                    replies.for_each(drop);
                }
                return;
            }
            let _ = queue.send((Instant::now() + self.faults.delay, reply));
        }
    }

    fn deliver_replies(&self, queue: mpsc::Receiver<(Instant, Vec<u8>)>) {
        for (deadline, reply) in queue {
            thread::sleep(deadline.saturating_duration_since(Instant::now()));
            let _ = (&self.client).write_all(&reply);
        }
        let _ = self.client.shutdown(Shutdown::Both);
    }
}

/// Yields the bytes of each read from `socket` until it closes.
fn read_chunks(mut socket: &TcpStream) -> impl Iterator<Item = Vec<u8>> {
    let mut buffer = vec![0; 64 * 1024];
    std::iter::from_fn(move || {
        let length = socket.read(&mut buffer).ok().filter(|&length| length > 0)?;
        Some(buffer[..length].to_vec())
    })
}
