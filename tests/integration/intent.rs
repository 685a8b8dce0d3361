//! `--intent` and pasted text, from the command line and over the wire.

use podberth::v1::{self, advisor_service_client::AdvisorServiceClient};

use crate::{
    postgres::timeless,
    server::{Server, podberth, run, run_with_input},
};

const FILES: [&str; 4] = ["--from", "examples/clusters/prod.yaml", "--cluster", "prod"];
const VALUES: &str = "examples/intent/reports-values.yaml";
const NO_SCALE_UP: &str = "pod didn't trigger scale-up: 2 node(s) had untolerated taint {lane: batch}";
const DESCRIPTION: &str = "Name: reports-xmvtn6smz-zzzzz\nNamespace: data\nControlled By: ReplicaSet/reports-xmvtn6smz\n\
    Containers:\n  reports:\n    Environment:\n      PASSWORD: hunter2\nEvents: <none>\n";

#[test]
fn intent_gives_one_answer_with_or_without_a_server() {
    let server = Server::start();
    server.ingest_example("prod");
    let explain = ["explain", "deploy/reports", "--intent", VALUES, "-o", "json"];
    let answer = timeless(&run(podberth(&explain).args(FILES)).exits(1));
    assert_eq!(timeless(&server.run(&explain).exits(1)), answer);
    let findings = answer["placements"][0]["findings"].as_array().unwrap();
    let missing: Vec<_> = findings.iter().filter(|it| it["code"] == "intent-not-applied").collect();
    assert_eq!(missing.iter().map(|it| &it["field"]).collect::<Vec<_>>(), ["reports.tolerations"]);

    let mut place = server.command(&["place", "-f", "examples/manifests/web.yaml", "--intent", "-"]);
    assert!(run_with_input(&mut place, b"nodeSelector: {lane: batch}").exits(0).stdout.contains("intent-not-applied"));
    run_with_input(&mut place, b"a: b\n c: [").exits(2).complains("<stdin>:2");
    server.run(&["explain", "deploy/reports", "--intent", "nowhere.yaml"]).exits(2).complains("nowhere.yaml");
}

#[test]
fn pasted_text_finds_its_workload_or_speaks_for_itself() {
    for args in [&["explain", "-"][..], &["explain", "--text", "-"]] {
        let ran = run_with_input(podberth(args).args(FILES), DESCRIPTION.as_bytes()).exits(1);
        assert!(
            ran.stdout.starts_with("BLOCKED  Deployment data/reports") && !ran.stdout.contains("hunter2"),
            "{ran:?}"
        );
    }
    let ran = run(podberth(&["explain", NO_SCALE_UP]).args(FILES)).exits(1);
    assert!(ran.stdout.starts_with("UNKNOWN") && ran.stdout.contains("autoscaler, 2 groups"), "{ran:?}");
    run(podberth(&["explain", "what is wrong"]).args(FILES)).exits(2).complains("no scheduling message");
    run(&mut podberth(&["explain", "-", "--from", "-"])).exits(2).complains("only once");
}

#[tokio::test]
async fn a_bot_may_send_raw_text_even_to_a_server_with_no_cluster() {
    let server = Server::start();
    let mut client = AdvisorServiceClient::new(server.channel().await);
    let request = |text: &str| v1::ExplainRequest { pasted_text: text.into(), ..<_>::default() };
    let answer = client.explain(request(NO_SCALE_UP)).await.unwrap().into_inner();
    assert_eq!((answer.placements[0].verdict(), answer.placements[0].cluster.as_str()), (v1::Verdict::Unknown, ""));
    let reason = &answer.pasted_messages[0].reasons[0];
    assert_eq!((reason.kind(), reason.subject.as_str()), (v1::PastedReasonKind::Taint, "lane=batch"));
    assert_eq!((reason.group_count, reason.node_count), (2, 0));

    server.ingest_example("prod");
    let answer = client.explain(request(DESCRIPTION)).await.unwrap().into_inner();
    assert_eq!(answer.placements[0].workload.as_ref().unwrap().name, "reports");
    assert!(!format!("{answer:?}{}", server.log()).contains("hunter2"));
}
