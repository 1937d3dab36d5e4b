//! Scenarios for the job queue, the help desk and the leaderboard.

use anyhow::Result;
use serde_json::{Value, json};

use super::round::{Round, pick_random, pick_shopper, pick_skewed_index};

const SUBJECTS: [&str; 5] = [
    "Where is my order?",
    "The lid arrived chipped",
    "Can I change the delivery address?",
    "My coupon was not accepted",
    "Is the kettle safe on induction?",
];

fn get_array_items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The claim rate oscillates, so the backlog grows and shrinks. Some jobs always fail.
pub fn process_mail_jobs(round: &Round) -> Result<()> {
    let post_action =
        |action, body| round.api.post(&format!("queues/{}/{action}", round.sample.queue), body);
    let build_job = |_| {
        let mail_type = pick_random(&["receipt", "welcome", "reminder"]);
        let payload = json!({ "send": mail_type, "to": pick_shopper() });
        json!({ "payload": payload, "delay": pick_random(&[0, 0, 0, 0, 10]) })
    };
    let failing_payload = json!({ "send": "receipt", "to": pick_shopper(), "bounces": true });
    let failing_job = json!({ "payload": failing_payload, "max_attempts": 1 });
    let failing_job = round.should_run_every(30).then_some(failing_job);
    let jobs = Value::from_iter(
        failing_job.into_iter().chain((0..round.pick_count(25, 9)).map(build_job)),
    );
    post_action("jobs", json!({ "jobs": jobs }))?;

    let claimed = post_action(
        "claim",
        json!({ "max": 2 + (round.compute_wave(45.0) * 9.0) as u32, "lease": 5 }),
    )?;
    for (action, bounces) in [("ack", false), ("nack", true)] {
        let jobs = get_array_items(&claimed["jobs"]).iter();
        let jobs = jobs.filter(|job| (job["payload"]["bounces"] == true) == bounces);
        let receipts = Vec::from_iter(jobs.map(|job| &job["receipt"]));
        if !receipts.is_empty() {
            post_action(action, json!({ "receipts": receipts }))?;
        }
    }
    Ok(())
}

pub fn process_tickets(round: &Round) -> Result<()> {
    let (api, desk) = (round.api, format!("desks/{}", round.sample.desk));
    let list_tickets = |status| api.get(&format!("{desk}/tickets?status={status}&limit=10"));
    // The probability of a new ticket falls as the queue grows.
    if round
        .should_run_every(1 + get_array_items(&list_tickets("waiting")?["tickets"]).len() as u32)
    {
        for index in 0..round.pick_count(6, 1) {
            let user = if round.is_first() {
                format!("demo-shopper-{}", index + 2)
            } else {
                pick_shopper()
            };
            api.post(
                &format!("{desk}/tickets"),
                json!({ "user": user, "subject": pick_random(&SUBJECTS) }),
            )?;
        }
    }
    if round.should_run_every(4) {
        let agent = format!("demo-agent-{}", fastrand::u8(1..=3));
        for ticket in get_array_items(&list_tickets("assigned")?["tickets"]) {
            if let Some(id) = ticket["id"].as_str().filter(|_| ticket["agent"] == agent) {
                api.post(&format!("{desk}/tickets/{id}/close"), json!({ "user": agent }))?;
            }
        }
        api.post(&format!("{desk}/next"), json!({ "user": agent }))?;
    }
    Ok(())
}

/// The board sums scores, so the ranking keeps changing.
pub fn submit_scores(round: &Round) -> Result<()> {
    let board = format!("leaderboards/{}", round.sample.board);
    if round.is_first() {
        round.api.send_request("PUT", &board, json!({ "mode": "sum", "period": "day" }))?;
    }
    let build_score = |_| {
        let player = 1 + (pick_skewed_index(24) + round.index as usize / 10) % 24;
        json!({ "user": format!("demo-player-{player}"), "score": fastrand::u32(1..=20) * 5 })
    };
    let scores = Value::from_iter((0..round.pick_count(40, 4)).map(build_score));
    round.api.post(&format!("{board}/scores"), json!({ "scores": scores }))?;
    Ok(())
}
