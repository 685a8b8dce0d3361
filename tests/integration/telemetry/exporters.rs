//! When an exporter runs, and what happens if its receiver does not work.

use std::{
    io::{BufRead, BufReader, ErrorKind},
    net::{TcpListener, TcpStream},
};

use nix::sys::signal::Signal;

use super::{WEB, place, replica_with};
use crate::server::{Server, eventually};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const OFTEN: [(&str, &str); 2] = [("OTEL_BSP_SCHEDULE_DELAY", "20"), ("OTEL_METRIC_EXPORT_INTERVAL", "20")];

/// A receiver that never answers, and its URL.
fn silent() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

fn connection(listener: &TcpListener) -> TcpStream {
    let mut stream = None;
    eventually("the exporter connects", || {
        stream = listener.accept().ok();
        stream.is_some()
    });
    let (stream, _) = stream.unwrap();
    stream.set_nonblocking(false).unwrap();
    stream
}

fn filled() -> Server {
    let server = Server::start();
    server.ingest_example("prod");
    server
}

#[test]
fn nothing_is_sent_that_the_variables_turn_off_or_get_wrong() {
    let (owner, (receiver, url)) = (filled(), silent());
    let with_password = format!("{} x", url.replace("//", "//user:hunter2@"));
    let cases: [(&[(&str, &str)], &str); 6] = [
        (&[("OTEL_SDK_DISABLED", "True")], ""),
        (&[("OTEL_TRACES_EXPORTER", "none"), ("OTEL_METRICS_EXPORTER", "prometheus")], ""),
        (&[("OTEL_TRACES_SAMPLER", "always_off"), ("OTEL_METRICS_EXPORTER", "none")], "exporting traces"),
        (&[("OTEL_TRACES_EXPORTER", "zipkin"), ("OTEL_METRICS_EXPORTER", "none")], "TRACES_EXPORTER names \"zipkin\""),
        (&[("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")], "expected grpc or http/protobuf"),
        (&[(ENDPOINT, with_password.as_str())], "OTEL_EXPORTER_OTLP_ENDPOINT: invalid endpoint"),
    ];
    for (variables, words) in cases {
        let mut server = replica_with(&owner, &[[(ENDPOINT, url.as_str())].as_slice(), variables].concat());
        place(&server, WEB, &[]).exits(0);
        assert!(server.end(Signal::SIGTERM).success());
        assert_eq!(receiver.accept().unwrap_err().kind(), ErrorKind::WouldBlock, "{variables:?}");
        assert!(server.log().contains(words) && !server.log().contains("hunter2"), "{}", server.log());
    }
}

#[test]
fn headers_reach_the_receiver_and_not_the_log() {
    let (owner, (receiver, url)) = (filled(), silent());
    let variables =
        [(ENDPOINT, &*url), ("OTEL_EXPORTER_OTLP_HEADERS", "x-key=hunter2"), ("RUST_LOG", "trace"), OFTEN[1]];
    let server = replica_with(&owner, &variables);
    let lines = BufReader::new(connection(&receiver)).lines().map(Result::unwrap);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    assert!(head[0].starts_with("POST /v1/metrics ") && head.contains(&"x-key: hunter2".into()), "{head:?}");
    assert!(!server.log().contains("hunter2"));
}

#[test]
fn a_receiver_that_hangs_holds_up_no_call_and_not_the_stop() {
    let owner = filled();
    for protocol in ["grpc", "http/protobuf"] {
        let (receiver, url) = silent();
        let a_day = ("OTEL_EXPORTER_OTLP_TIMEOUT", "86400000");
        let small = ("OTEL_BSP_MAX_QUEUE_SIZE", "4");
        let variables =
            [(ENDPOINT, &*url), ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol), a_day, small, OFTEN[0], OFTEN[1]];
        let mut server = replica_with(&owner, &variables);
        place(&server, WEB, &[]).exits(0);
        let _held = [connection(&receiver), connection(&receiver)];
        (0..5).for_each(|_| _ = place(&server, WEB, &[]).exits(0));
        assert!(server.end(Signal::SIGTERM).success());
        let log = server.log();
        assert!(log.contains("SpanDroppingStarted") && log.contains("not exported in time"), "{log}");
    }
}

#[test]
fn a_receiver_that_keeps_failing_is_complained_of_once() {
    let (owner, (receiver, url)) = (filled(), silent());
    let server = replica_with(&owner, &[(ENDPOINT, url.as_str()), OFTEN[1]]);
    // An export is tried four times.
    (0..17).for_each(|_| drop(connection(&receiver)));
    assert_eq!(server.log().matches("ExportError").count(), 1, "{}", server.log());
}
