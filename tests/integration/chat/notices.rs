//! Notices, and receivers that fail in each way.

use std::time::{Duration, SystemTime};

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use sqlx::Executor;

use super::{
    PROD,
    hooks::{Fault, Hooks},
    ingest, with_chat,
};
use crate::server::{Server, eventually};

const OPENED: &str = "OPENED: 1 finding in prod";
const RESOLVED: &str = "RESOLVED: 1 finding in prod";

fn chat_file(hooks: &Hooks, names: &[&str]) -> Value {
    let notice = |name: &&str| json!({"name": name, "url": format!("{}/{name}", hooks.url), "format": "slack", "severity": "error"});
    json!({"notices": names.iter().map(notice).collect::<Value>()})
}

fn open_finding(server: &Server) {
    ingest(server, PROD);
}

fn resolve_finding(server: &Server) {
    ingest(server, &PROD.replace("effect: NoSchedule", "effect: PreferNoSchedule"));
}

/// The titles of what a webhook took, once there are so many.
#[track_caller]
fn titles(hooks: &Hooks, name: &str, count: usize) -> Vec<Value> {
    eventually(name, || hooks.to(name).len() >= count);
    hooks.to(name).iter().map(|message| message["text"].clone()).collect()
}

async fn until_true(server: &Server, condition: &'static str) {
    let mut database = server.database().await;
    let wait = async {
        while !sqlx::query_scalar::<_, bool>(condition).fetch_one(&mut database).await.unwrap() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(2), wait).await.expect(condition);
}

fn metric(server: &Server, name: &str, webhook: &str) -> Option<f64> {
    let scrape = || {
        let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        client.get(format!("{}/metrics", server.url)).send().unwrap().text().unwrap()
    };
    let text = tokio::task::block_in_place(scrape);
    let line = text.lines().find(|line| line.starts_with(name) && line.contains(&format!("webhook=\"{webhook}\"")))?;
    line.rsplit(' ').next()?.parse().ok()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_notice_is_sent_once_whatever_restarts_and_replicas_there_are() {
    let (owner, hooks) = (Server::start(), Hooks::start());
    let mut file = chat_file(&hooks, &["steady", "flaky"]);
    file["notices"][1]["format"] = "mattermost".into();
    hooks.fail("flaky", [Fault::Answer("429 Slow Down".into())]);
    let mut replicas = [with_chat(&owner, &file, &[]), with_chat(&owner, &file, &[])];
    open_finding(&owner);
    titles(&hooks, "flaky", 1);
    until_true(&owner, "SELECT bool_and(sent = (SELECT max(id) FROM finding_events)) FROM notices").await;
    replicas.iter_mut().for_each(|replica| _ = replica.end(Signal::SIGKILL));
    resolve_finding(&owner);
    let _restarted = [with_chat(&owner, &file, &[]), with_chat(&owner, &file, &[])];
    titles(&hooks, "steady", 2);
    titles(&hooks, "flaky", 2);
    open_finding(&owner);
    assert_eq!(titles(&hooks, "steady", 3), [OPENED, RESOLVED, OPENED]);
    let first = hooks.to("steady")[0].to_string();
    assert!(first.contains("/ui/incidents?cluster=prod") && first.contains("name=reports"), "{first}");
    assert_eq!((titles(&hooks, "flaky", 3).len(), hooks.arrivals("flaky").len()), (3, 4));
}

#[test]
fn a_notice_outlasts_a_redirect_a_closed_connection_and_a_slow_receiver() {
    let (owner, hooks) = (Server::start(), Hooks::start());
    let redirect = |status| Fault::Answer(format!("{status} Moved\r\nLocation: {}/elsewhere", hooks.url));
    let faults = [("moved", redirect(302)), ("kept", redirect(308)), ("closed", Fault::Close), ("slow", Fault::Hang)];
    let names = faults.map(|(name, fault)| {
        hooks.fail(name, [fault]);
        name
    });
    let server = with_chat(&owner, &chat_file(&hooks, &names), &[]);
    open_finding(&owner);
    eventually("a first try at each", || names.iter().all(|name| !hooks.arrivals(name).is_empty()));
    resolve_finding(&owner);
    for name in names {
        assert_eq!(titles(&hooks, name, 1)[0], OPENED, "{name}");
        assert_eq!(titles(&hooks, name, 2), [OPENED, RESOLVED], "{name}");
    }
    assert!(hooks.arrivals("elsewhere").is_empty());
    assert!(server.log().contains("redirects are not followed") && !server.log().contains(&hooks.url));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_post_holds_nothing_in_the_database_and_another_replica_repeats_it_after_a_crash() {
    let (owner, hooks) = (Server::start(), Hooks::start());
    let file = chat_file(&hooks, &["ops"]);
    hooks.fail("ops", [Fault::Hang]);
    let mut first = with_chat(&owner, &file, &[]);
    open_finding(&owner);
    eventually("the post", || hooks.arrivals("ops").len() == 1);
    until_true(&owner, "SELECT count(*) = 0 FROM pg_stat_activity WHERE state = 'idle in transaction'").await;
    assert!(!first.log().contains("cannot post"), "a transaction was open until the post ended");

    first.end(Signal::SIGKILL);
    let _second = with_chat(&owner, &file, &[]);
    assert_eq!(titles(&hooks, "ops", 1), [OPENED]);
}

#[test]
fn no_replica_posts_before_the_time_that_retry_after_names() {
    let (owner, hooks) = (Server::start(), Hooks::start());
    hooks.fail("seconds", [Fault::Answer("429 Slow Down\r\nRetry-After: 8".into())]);
    // A date is rounded down to the second.
    hooks.fail("date", [Fault::AwayUntil(|| SystemTime::now() + Duration::from_secs(9))]);
    let file = chat_file(&hooks, &["seconds", "date"]);
    let _replicas = [with_chat(&owner, &file, &[]), with_chat(&owner, &file, &[])];
    open_finding(&owner);
    for name in ["seconds", "date"] {
        assert_eq!(titles(&hooks, name, 1), [OPENED]);
        let arrivals = hooks.arrivals(name);
        assert!(arrivals[1] >= arrivals[0] + Duration::from_secs(8), "{name}: {arrivals:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_notice_that_is_given_up_shows_in_the_log_the_metrics_and_the_next_one() {
    let (owner, hooks) = (Server::start(), Hooks::start());
    hooks.fail("picky", vec![Fault::Answer("400 Invalid Blocks".into()); 3]);
    hooks.fail("gone", vec![Fault::Answer("404 No Service".into()); 1000]);
    let file = chat_file(&hooks, &["picky", "gone"]);
    let server = with_chat(&owner, &file, &[]);
    let given_up = |server: &Server, name| metric(server, "podberth_notices_given_up_total", name);
    open_finding(&owner);
    eventually("the refused message is given up", || given_up(&server, "picky") == Some(1.0));
    assert!(server.log().contains("gave up on a notice: it answered 400"));
    eventually("the other waits", || metric(&server, "podberth_notices_delay_seconds", "gone") > Some(0.0));
    assert_eq!(given_up(&server, "gone"), Some(0.0));

    let a_day_passes = "UPDATE notices SET failing_since = failing_since - interval '1 day'";
    owner.database().await.execute(a_day_passes).await.unwrap();
    eventually("the other is given up", || given_up(&server, "gone") == Some(1.0));
    drop(server);

    let server = with_chat(&owner, &file, &[]);
    hooks.fail("gone", []);
    resolve_finding(&owner);
    ["picky", "gone"].into_iter().for_each(|name| assert_eq!(titles(&hooks, name, 1), [RESOLVED]));
    open_finding(&owner);
    for name in ["picky", "gone"] {
        assert_eq!(titles(&hooks, name, 2), [RESOLVED, OPENED]);
        let tells = |message: &Value| message.to_string().contains("Missed: 1 earlier change could not be delivered");
        assert_eq!(hooks.to(name).iter().map(tells).collect::<Vec<_>>(), [true, false]);
        assert_eq!(given_up(&server, name), Some(1.0));
    }
}
