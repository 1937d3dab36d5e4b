//! The Lambda runtime loop, and the log line of each request.
//!
//! The loop is not generic, so it is compiled here once and a function's own build is short.

use std::process::ExitCode;
use std::time::Instant;

use futures_util::future::LocalBoxFuture;
use lambda_runtime::{Diagnostic, LambdaEvent, Runtime, service_fn};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::config::Settings;
use crate::error::Code;
use crate::http::{Request, Response, Route, build_problem_response, encode_response, parse_event};
use crate::types::Time;
use crate::{Error, Result, Store};

/// The `main` of a function behind API Gateway. With `--routes`, it prints its routes' descriptions
/// instead; a debug build includes their schemas.
pub fn serve_routes(routes: impl Into<Vec<Route>>) -> ExitCode {
    run_function(Function::Routes(routes.into()))
}

/// The `main` of a function that a schedule or another function invokes, with any event. It
/// responds with the result of `job`.
pub fn serve_job<T: Serialize>(job: impl AsyncFn(Store) -> Result<T> + Copy + 'static) -> ExitCode {
    run_function(Function::Job(Box::new(move |store| {
        Box::pin(async move { serde_json::to_value(job(store).await?).map_err(Error::internal) })
    })))
}

type Job = dyn Fn(Store) -> LocalBoxFuture<'static, Result<Value>>;

enum Function {
    Routes(Vec<Route>),
    Job(Box<Job>),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<R> {
    Response(R),
    Report(Value),
}

fn run_function(function: Function) -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|flag| flag == "--routes") {
        if let Function::Routes(routes) = &function {
            for route in routes {
                println!("{}", crate::store::to_json(&route.to_description()));
            }
        }
        return ExitCode::SUCCESS;
    }
    tracing_subscriber::fmt().json().flatten_event(true).with_target(false).init();
    match run_event_loop(&function) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(cause = %error, "the function cannot run");
            ExitCode::FAILURE
        }
    }
}

fn run_event_loop(function: &Function) -> Result<(), lambda_runtime::Error> {
    if std::env::var_os("AWS_LAMBDA_RUNTIME_API").is_none() {
        return Err("this is a Lambda function: run it with `kindling up`".into());
    }
    let store = Store::new(Settings::from_env()?);
    let handler = |event| handle_invocation(function, store.begin_request(Time::now()), event);
    // An instance handles one request at a time, so more threads would only add context switches.
    let tokio = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
    tokio.block_on(async { Runtime::new(service_fn(handler)).run().await })
}

async fn handle_invocation(
    function: &Function,
    store: Store,
    LambdaEvent { payload, context }: LambdaEvent<Box<RawValue>>,
) -> Result<Output<impl Serialize + use<>>, Diagnostic> {
    let (started, round_trips) = (Instant::now(), store.round_trip_count());
    let (http_request, origin) = parse_event(payload.get());
    let mut request = Request::new(http_request, store);
    let outcome = match function {
        Function::Routes(routes) => {
            handle_request(routes, &mut request).await.map(Output::Response)
        }
        Function::Job(job) => job(request.store.clone()).await.map(Output::Report),
    };

    // Only the route's pattern is logged: paths, queries and bodies hold users' data.
    let error = outcome.as_ref().err();
    macro_rules! log {
        ($level:ident) => {
            tracing::$level!(
                request_id = context.request_id,
                function = context.env_config.function_name,
                route = Some(request.route_key()).filter(|key| !key.is_empty()),
                caller = request.principal.kind(),
                status = match &outcome {
                    Ok(Output::Response(response)) => response.status().as_u16(),
                    Ok(Output::Report(_)) => 200,
                    Err(error) => error.status,
                },
                code = error.map(|error| error.code),
                cause = error.and_then(|error| error.cause.as_deref()),
                round_trips = request.store.round_trip_count() - round_trips,
                ms = started.elapsed().as_micros() as f64 / 1000.0,
            )
        };
    }
    if error.is_some_and(|error| error.status >= 500) {
        log!(error)
    } else {
        log!(info)
    }

    let response = match (outcome, function) {
        (Ok(Output::Report(report)), _) => return Ok(Output::Report(report)),
        (Ok(Output::Response(response)), _) => response,
        (Err(error), Function::Routes(_)) => build_problem_response(&error),
        // Alarms and the scheduler's retries need a failed invocation.
        (Err(error), Function::Job(_)) => {
            return Err(Diagnostic { error_type: error.code.into(), error_message: error.detail });
        }
    };
    Ok(Output::Response(encode_response(request.add_cookie_headers(response), origin).await))
}

async fn handle_request(routes: &[Route], request: &mut Request) -> Result<Response> {
    match routes.iter().find(|route| route.key == request.route_key()) {
        Some(route) => route.handle_request(request).await,
        None => {
            let keys: Vec<&str> = routes.iter().map(|route| route.key).collect();
            let keys = keys.join(", ");
            Err(Code::NotFound.with_detail(format!(
                "The event must be an HTTP API event, format 2.0, with a requestContext.http.method, whose routeKey is one of: {keys}."
            )))
        }
    }
}
