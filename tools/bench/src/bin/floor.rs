//! The lower bound on a function's cost: it receives an event, sends the store a PING and responds,
//! on blocking sockets and without parsing. Its cost is the kernel's share of every invocation.

use std::env;
use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result};

const INVOCATION: &str = "/2018-06-01/runtime/invocation";

fn main() -> Result<()> {
    let mut runtime_api = TcpStream::connect(env::var("AWS_LAMBDA_RUNTIME_API")?)?;
    let mut store =
        TcpStream::connect(env::var("KINDLING_STORE_URL")?.trim_start_matches("redis://"))?;
    let mut buffer = [0; 8192];
    // Each reply is small enough to arrive in a single read.
    let mut send_request = |socket: &mut TcpStream, request: &str| {
        socket.write_all(request.as_bytes())?;
        let length = socket.read(&mut buffer)?;
        anyhow::Ok(str::from_utf8(&buffer[..length])?.to_owned())
    };
    loop {
        let event =
            send_request(&mut runtime_api, &format!("GET {INVOCATION}/next HTTP/1.1\r\n\r\n"))?;
        let id =
            event.lines().find_map(|line| line.strip_prefix("lambda-runtime-aws-request-id: "));
        send_request(&mut store, "PING\r\n")?;
        let path = format!("{INVOCATION}/{}/response", id.context("no request id")?);
        let body = r#"{"statusCode":204}"#;
        let response =
            format!("POST {path} HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        send_request(&mut runtime_api, &response)?;
    }
}
