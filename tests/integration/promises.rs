//! The two promises: each release's database opens whole, and its API is not broken. `scripts/freeze.py` recorded both.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use podberth::v1::{self, history_service_client::HistoryServiceClient};
use serde_json::Value;
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, postgres::PgConnectOptions};

use crate::{
    control_plane::program,
    server::{Server, run},
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The first release comes first.
pub fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(ROOT).join("tests/fixtures/releases")).unwrap();
    let mut folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    assert!(!folders.is_empty());
    folders
}

/// What lies at a dotted path, in each element of any list on the way.
fn pick(value: &Value, path: &str) -> Value {
    match value {
        Value::Array(elements) => elements.iter().map(|element| pick(element, path)).collect(),
        Value::Object(_) if !path.is_empty() => {
            let (field, rest) = path.split_once('.').unwrap_or((path, ""));
            pick(&value[field], rest)
        }
        other => other.clone(),
    }
}

#[track_caller]
fn assert_facts(answer: &Value, facts: &Value, about: &str) {
    for (path, recorded) in facts.as_object().unwrap() {
        assert_eq!(&pick(answer, path), recorded, "{path} of {about}");
    }
}

/// Gives the new database's URL, and the ids of its snapshots.
pub async fn restore(owner: &Server, release: &Path, name: &str) -> (String, Vec<i64>) {
    owner.database().await.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await.unwrap();
    let url = owner.database_url().replacen("/postgres?", &format!("/{name}?"), 1);
    let mut database = url.parse::<PgConnectOptions>().unwrap().connect().await.unwrap();
    let dump = flate2::read::GzDecoder::new(File::open(release.join("database.sql.gz")).unwrap());
    sqlx::raw_sql(AssertSqlSafe(io::read_to_string(dump).unwrap())).execute(&mut database).await.unwrap();

    let tables = sqlx::query_scalar("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'");
    let tables: Vec<String> = tables.fetch_all(&mut database).await.unwrap();
    for table in tables {
        let row = sqlx::query(AssertSqlSafe(format!("SELECT 1 FROM public.{table} LIMIT 1")));
        assert!(row.fetch_optional(&mut database).await.unwrap().is_some(), "{release:?} has nothing in {table}");
    }
    (url, sqlx::query_scalar("SELECT id FROM public.snapshots").fetch_all(&mut database).await.unwrap())
}

async fn assert_events(server: &Server, recorded: &Value) {
    let request = v1::WatchFindingsRequest { cursor: recorded["cursor"].as_str().unwrap().into(), ..<_>::default() };
    let mut watch =
        HistoryServiceClient::new(server.channel().await).watch_findings(request).await.unwrap().into_inner();
    assert_eq!(watch.message().await.unwrap().unwrap().event, None);
    for facts in recorded["events"].as_array().unwrap() {
        // The limit is only there to end a test that would hang.
        let message = tokio::time::timeout(Duration::from_secs(120), watch.message()).await.expect("an event is lost");
        assert_facts(&serde_json::to_value(message.unwrap().unwrap().event).unwrap(), facts, "an event");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_database_of_every_release_opens_whole_and_takes_new_snapshots() {
    // This one only keeps Postgres running.
    let owner = Server::start();
    for (number, release) in releases().iter().enumerate() {
        let (url, snapshots) = restore(&owner, release, &format!("release_{number}")).await;
        // No retention is given, and it prunes all the while. The answers were recorded when the data was fresh.
        let start = || Server::on(&url, &["--prune-every", "50ms", "--max-age", "36500d"]);
        let server = start();

        let recorded: Value = serde_json::from_slice(&fs::read(release.join("answers.json")).unwrap()).unwrap();
        for answer in recorded["answers"].as_array().unwrap() {
            let line = answer["command"].as_str().unwrap();
            let ran = run(server.command(&[]).args(shlex::split(line).unwrap()).args(["-o", "json"]));
            assert_facts(&ran.json(), &answer["facts"], &format!("`{line}` on {release:?}"));
        }
        assert_events(&server, &recorded).await;

        let ingest = [
            "ingest",
            "examples/clusters/staging.yaml",
            "--cluster",
            "shop",
            "--taken-at=now",
            "--rebuilt",
            "-o",
            "json",
        ];
        let new = server.run(&ingest).exits(0).json();
        // A server that has loaded nothing checks each snapshot's objects against its digest.
        let fresh = start();
        for id in snapshots.iter().map(i64::to_string).chain([new["snapshot"]["id"].as_str().unwrap().into()]) {
            let answer = fresh.run(&["place", "-f", "tests/fixtures/releases/pod.yaml", "--at", &id, "-o", "json"]);
            assert_eq!(answer.json()["placements"][0]["snapshot"]["id"], id, "{release:?}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_history_of_the_first_release_has_its_incidents() {
    let owner = Server::start();
    let (url, _) = restore(&owner, &Path::new(ROOT).join("tests/fixtures/releases/0.1.0"), "first").await;
    let server = Server::on(&url, &[]);
    let answer = server.run(&["history", "incidents", "deploy/web", "-o", "json"]).exits(0).json();
    let turns = |path| pick(&answer, &format!("incidents.turns.{path}")).to_string().replace(":00+00:00", "");
    let times =
        r#"[["2025-03-04T06:30"],["2025-03-04T00:25","2025-03-04T00:30"],["2025-03-02T09:00","2025-03-02T10:30"]]"#;
    assert_eq!(turns("time"), times);
    // The release has thinned all the snapshots of the first.
    assert_eq!(turns("cause"), r#"[["taint"],["taint",null],["unknown",null]]"#);
    assert_eq!(turns("changes.difference.key"), r#"[[["lane"]],[["lane"],["lane"]],[null,null]]"#);
    server.run(&["history", "incidents", "ci"]).says("asg-label-tag-missing").says("group ci lost 1 node");
}

/// `make lint` runs the same comparison on the API as it stands.
#[test]
fn a_removed_field_is_caught_as_a_break_of_every_release() {
    let copy = tempfile::tempdir().unwrap();
    run(Command::new("cp").args(["-R", "buf.yaml", "proto"]).arg(copy.path()).current_dir(ROOT)).exits(0);
    let file = copy.path().join("proto/podberth/v1/placement.proto");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("Verdict restart_verdict = 4;", "")).unwrap();
    for release in releases() {
        let mut buf = Command::new(program("buf"));
        buf.args(["breaking", "--exclude-imports", "--against"]).arg(release.join("api.binpb"));
        let ran = run(buf.current_dir(copy.path())).exits(100);
        assert!(ran.stdout.contains(r#""restart_verdict" on message "Placement" was deleted"#), "{}", ran.stdout);
    }
}
