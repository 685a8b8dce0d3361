//! A single `collect`, as in a CronJob, against a server that cannot take its snapshot.

use super::{Collector, fake::Fake, pod};
use crate::{
    limits::{HeldIngest, server_with},
    server::run,
};

#[tokio::test(flavor = "multi_thread")]
async fn a_busy_server_is_tried_again_and_a_snapshot_that_is_too_large_is_not() {
    let (cluster, aws) = (Fake::cluster(vec![pod("a")], |_| None), Fake::unused());
    let collector = Collector::of_fake(&cluster.url, &aws.url);
    let server = server_with("--max-concurrent-ingests 1 --max-queued-calls 0");
    let other = HeldIngest::start(&server).await;
    let mut running = collector.start(collector.command(&["--server", &server.url]));
    running.until("it is refused", |log| log.contains("--max-concurrent-ingests") && log.contains("trying again"));
    other.finish().await.unwrap();
    assert_eq!(running.process.wait().unwrap().code(), Some(0), "{}", running.log());
    assert!(server.run(&["clusters"]).stdout.contains("prod"));
    assert_eq!(cluster.count(|call| call.lists("pods")), 1);

    let small = server.replica(&["--max-snapshot-bytes", "100"]);
    let ran = run(&mut collector.command(&["--server", &small.url])).exits(2).complains("--max-snapshot-bytes");
    assert!(!ran.stderr.contains("trying again"), "{}", ran.stderr);
}
