//! The cost of a throttled login and of a verified one, and the cold-start cost of phone parsing.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{StoreOptions, StoreServer};

use crate::local_server::LocalServer;
use crate::measure::{compute_median, read_cpu_time};
use crate::program::measure_cold_starts;
use crate::report::{Goals, format_duration, print_heading, print_row};
use crate::traffic::{Request, TrafficGenerator, allocate_phone_number};

pub async fn run_section(goals: &mut Goals) -> Result<()> {
    let store = StoreServer::start(StoreOptions::default())?;
    let server = LocalServer::start(&store)?;
    measure_logins(&server, goals).await?;
    measure_otp_cold_starts(&server, goals).await
}

async fn measure_logins(server: &LocalServer, goals: &mut Goals) -> Result<()> {
    const ROUND_COUNT: u32 = 100;
    let build_attempt = |login: &str, password: &str, address: u32| {
        let address = format!("10.0.0.{address}");
        let body = json!({ "login": login, "password": password, "client_ip": address });
        Request::with_body("POST /v1/login", body).to_event()
    };
    for login in ["open", "mistyped", "locked"] {
        let account = json!({ "login": login, "password": "12345678" });
        server.send_request(&Request::with_body("POST /v1/accounts", account))?;
    }
    let login = server.create_program("POST /v1/login")?;
    let mut login =
        login.with_variable("KINDLING_LOGIN_FAILURES_PER_ACCOUNT", 1000).start().await?;
    for _ in 0..5 {
        login.invoke_expecting(401..=401, build_attempt("locked", "wrong", 255)).await?;
    }

    let mut costs = [const { (Vec::new(), std::time::Duration::ZERO) }; 4];
    for round in 0..ROUND_COUNT {
        let attempts = [
            (200, build_attempt("open", "12345678", round)),
            (401, build_attempt("mistyped", "wrong", round)),
            (401, build_attempt("unknown", "wrong", round)),
            (429, build_attempt("locked", "wrong", 255)),
        ];
        for ((status, event), (times, cpu)) in attempts.into_iter().zip(&mut costs) {
            let before = read_cpu_time(login.get_pid()?)?;
            times.push(login.invoke_expecting(status..=status, event).await?.0);
            *cpu += read_cpu_time(login.get_pid()?)? - before;
        }
    }
    print_heading("Signing in", &["", "Time", "Function CPU"]);
    let costs = costs.map(|(times, cpu)| [compute_median(times), cpu / ROUND_COUNT]);
    let names =
        ["Correct password", "Wrong password", "Unknown login", "Rejected by the rate limit"];
    names.iter().zip(costs).for_each(|(name, cost)| print_row(name, cost.map(format_duration)));
    goals.record_maximum(
        "Login: rate-limited ÷ password checked",
        costs[3][0].div_duration_f64(costs[1][0]),
        0.05,
    );
    Ok(())
}

async fn measure_otp_cold_starts(server: &LocalServer, goals: &mut Goals) -> Result<()> {
    let to_national_format = |request: Request| {
        let mut body: Value = serde_json::from_str(request.to_http("").body())?;
        body["phone"] = body["phone"].as_str().unwrap_or_default().replace("+46", "0").into();
        body["region"] = "SE".into();
        Ok(Request::with_body(&request.route, body))
    };
    let cases: [(&str, &dyn Fn() -> Result<Request>); 4] = [
        ("`record-view`", &|| Ok(TrafficGenerator::new().next_view())),
        ("`verify-otp`, with the number that `send-otp` returned", &|| {
            server.prepare_otp_verification()
        }),
        ("`verify-otp`, with a national-format number", &|| {
            to_national_format(server.prepare_otp_verification()?)
        }),
        ("`send-otp`, with the SNS emulator", &|| {
            Ok(Request::with_body("POST /v1/otp", json!({ "phone": allocate_phone_number() })))
        }),
    ];
    let programs = cases.iter().map(|(_, request)| server.create_program(&request()?.route));
    let times =
        measure_cold_starts(&programs.collect::<Result<Vec<_>>>()?, |index| cases[index].1())
            .await?;
    print_heading("Cold start to first response", &["", "Time"]);
    cases
        .iter()
        .zip(&times)
        .for_each(|((name, _), &elapsed)| print_row(name, [format_duration(elapsed)]));
    for index in [1, 2] {
        let label = format!("Cold start: {} ÷ `record-view`", cases[index].0);
        goals.record_maximum(&label, times[index].div_duration_f64(times[0]), 3.0);
    }
    Ok(())
}
