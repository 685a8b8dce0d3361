//! A collector against a server that cannot take its snapshot.

use super::{Collector, fake::Fake, pod};
use crate::{
    limits::{HeldIngest, server_with},
    server::{Server, run},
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

#[test]
fn a_collector_sends_changes_and_a_whole_snapshot_once_the_server_has_another() {
    let (cluster, aws) = (Fake::cluster(vec![pod("a")], |_| None), Fake::unused());
    let (collector, server) = (Collector::of_fake(&cluster.url, &aws.url), Server::start());
    let mut running = collector.start(collector.command(&["--every", "1s", "--server", &server.url]));
    running.until("nothing has changed", |log| log.contains("stored 1 object as snapshot 2: 0 new or changed"));
    assert!(!running.log().contains("the whole of this one"), "{}", running.log());

    server.ingest_text(&pod("b").to_string(), "prod", &[]).exits(0);
    running.until("it is sent whole", |log| log.contains("the whole of this one") && log.contains("1 gone"));
    assert!(!running.stop().contains("trying again"));
}
