//! Read latency on leaderboards of 100,000 and 1,000,000 players.

use anyhow::Result;
use serde_json::json;
use testbed::{StoreOptions, StoreServer};

use crate::measure::{compute_median, read_used_memory_bytes};
use crate::program::Program;
use crate::report::{Goals, format_duration, format_size, print_heading, print_row};
use crate::traffic::Request;

const TOP_ROUTE: &str = "GET /v1/leaderboards/{board}/top";
const USER_ROUTE: &str = "GET /v1/leaderboards/{board}/users/{user}";
const SUBMIT_ROUTE: &str = "POST /v1/leaderboards/{board}/scores";

pub async fn run_section(goals: &mut Goals) -> Result<()> {
    let (mut boards, mut rng) = (Vec::new(), fastrand::Rng::with_seed(1));
    for batch_count in [100, 1000] {
        let store = StoreServer::start(StoreOptions::default())?;
        let mut writer = Program::from_route(SUBMIT_ROUTE, &store.url())?.start().await?;
        let settings =
            Request::with_body("PUT /v1/leaderboards/{board}", json!({ "ties": "shared" }));
        writer.invoke_http(settings.with_path_parameter("b").to_event()).await?;
        for batch in 0..batch_count {
            let build_score =
                |index| json!({ "user": batch * 1000 + index, "score": rng.u32(..50_000) });
            let body = json!({ "scores": Vec::from_iter((0..1000).map(build_score)) });
            writer
                .invoke_http(
                    Request::with_body(SUBMIT_ROUTE, body).with_path_parameter("b").to_event(),
                )
                .await?;
        }
        boards.push((Program::from_route(TOP_ROUTE, &store.url())?.start().await?, store));
    }
    print_heading(
        "Reading a leaderboard",
        &["With shared ranks", "100,000 players", "1,000,000 players"],
    );
    for (name, route, query) in [
        ("Top ten", TOP_ROUTE, ""),
        ("Own rank", USER_ROUTE, ""),
        ("Five neighbors on each side", USER_ROUTE, "around=5"),
    ] {
        let mut times = [const { Vec::new() }; 2];
        for _ in 0..2000 {
            let event = Request::new(route)
                .with_path_parameter("b")
                .with_path_parameter(rng.u32(..100_000))
                .with_query(query)
                .to_event();
            for ((reader, _), times) in boards.iter_mut().zip(&mut times) {
                times.push(reader.invoke_http(event.clone()).await?.0);
            }
        }
        let [small, large] = times.map(compute_median);
        print_row(name, [small, large].map(format_duration));
        goals.record_maximum(
            &format!("{name}: 1,000,000 ÷ 100,000 players"),
            large.div_duration_f64(small),
            1.5,
        );
    }
    print_row(
        "Store memory",
        [
            format_size(read_used_memory_bytes(&boards[0].1)?),
            format_size(read_used_memory_bytes(&boards[1].1)?),
        ],
    );
    Ok(())
}
