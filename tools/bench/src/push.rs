//! Push latency from a sender to WebSocket clients, through `kindling up`.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use testbed::{StoreOptions, StoreServer, WebSocketClient};

use crate::local_server::LocalServer;
use crate::measure::compute_median;
use crate::report::{Goals, format_duration, print_heading, print_row};
use crate::traffic::Request;

pub fn run_section(goals: &mut Goals) -> Result<()> {
    kindling::raise_open_file_limit()?;
    print_heading(
        "Push delivery",
        &[
            "Recipients",
            "Added latency per push",
            "Sender's latency",
            "First delivery",
            "Last delivery",
        ],
    );
    for delay in ["0", "0.01"] {
        let store = StoreServer::start(StoreOptions::default())?;
        let server = LocalServer::start_with_options(&store, &["--push-delay", delay])?;
        let mut sockets =
            (0..2000).map(|user| connect_user(&server, user)).collect::<Result<Vec<_>>>()?;
        let mut measure_scenario =
            |name: &str, request: Request, receiver_count: usize, round_count: usize| {
                let mut times = [const { Vec::new() }; 3];
                for _ in 0..round_count {
                    let round_times =
                        measure_delivery(&server, &request, &mut sockets[..receiver_count])?;
                    times.iter_mut().zip(round_times).for_each(|(times, time)| times.push(time));
                }
                let times = times.map(compute_median);
                let delay = if delay == "0" { "–" } else { "10 ms" };
                print_row(name, [delay.into()].into_iter().chain(times.map(format_duration)));
                anyhow::Ok(times[2])
            };
        let small = measure_scenario("A room of 2", prepare_room_message(&server, 2)?, 2, 200)?;
        let large =
            measure_scenario("A room of 100", prepare_room_message(&server, 100)?, 100, 100)?;
        measure_scenario("A room of 1,000", prepare_room_message(&server, 1000)?, 1000, 15)?;
        let announcement = Request::with_body("POST /v1/announcements", json!({ "data": "News" }));
        measure_scenario("An announcement to 2,000", announcement, 2000, 9)?;
        if delay != "0" {
            let ratio = large.div_duration_f64(small);
            goals.record_maximum("With 10 ms per push: a room of 100 ÷ a room of 2", ratio, 3.0);
        }
    }
    Ok(())
}

fn connect_user(server: &LocalServer, user: usize) -> Result<WebSocketClient> {
    let grant =
        server.fetch_json(&Request::with_body("POST /v1/sessions", json!({ "user": user })))?;
    let token = grant["token"].as_str().context("no token")?;
    let ticket =
        server.fetch_json(&Request::new("POST /v1/socket-tickets").with_bearer_token(token))?;
    WebSocketClient::connect(ticket["url"].as_str().context("no url")?)
        .map_err(|status| anyhow!("{status}"))
}

/// Creates a room of the users `0..member_count`, and returns a request that sends it a message.
fn prepare_room_message(server: &LocalServer, member_count: usize) -> Result<Request> {
    let group = json!({ "user": 0, "members": Vec::from_iter(1..member_count) });
    let room: Value = server.fetch_json(&Request::with_body("POST /v1/rooms", group))?;
    let body = json!({ "user": 0, "text": "I am at the door with your order." });
    let request = Request::with_body("POST /v1/rooms/{room}/messages", body);
    Ok(request.with_path_parameter(room["room"].as_str().context("no room")?))
}

/// Sends `request`. Returns the times until its response, the first socket's frame and the last
/// socket's frame.
fn measure_delivery(
    server: &LocalServer,
    request: &Request,
    sockets: &mut [WebSocketClient],
) -> Result<[Duration; 3]> {
    // Lets the previous round's invocations finish.
    thread::sleep(Duration::from_millis(5 + sockets.len() as u64 / 20));
    thread::scope(|scope| {
        let started = Instant::now();
        let sender = scope.spawn(|| server.send_request(request));
        let mut arrivals = Vec::new();
        for socket in sockets {
            socket.receive_frame().map_err(|code| anyhow!("a socket closed with {code}"))?;
            arrivals.push(started.elapsed());
        }
        let (response_time, _) =
            sender.join().map_err(|_| anyhow!("the sender thread panicked"))??;
        Ok([response_time, arrivals[0], arrivals[arrivals.len() - 1]])
    })
}
