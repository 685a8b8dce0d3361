//! The private Postgres: it survives every way of ending, and says what is wrong when it cannot start.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, process::Stdio};

use nix::sys::signal::{Signal, kill};
use serde_json::Value;

use crate::server::{Ran, Server, eventually, podberth, run, serve_command};

const PLACE: [&str; 8] = ["place", "-f", "examples/manifests", "--cluster", "prod", "--all-nodes", "-o", "json"];

/// An answer without the id and time of its snapshot.
pub fn timeless(ran: &Ran) -> Value {
    let mut answer = ran.json();
    for placement in answer["placements"].as_array_mut().unwrap() {
        placement.as_object_mut().unwrap().remove("snapshot").unwrap();
    }
    answer
}

#[test]
fn after_kill_9_the_server_answers_as_the_files_do() {
    let from_files = timeless(&run(podberth(&PLACE).args(["--from", "examples/clusters/prod.yaml"])).exits(1));
    assert_eq!(from_files["placements"].as_array().unwrap().len(), 3);
    let mut server = Server::start();
    server.ingest_example("prod");

    // The server alone, which leaves its Postgres running.
    let left_running = server.postmaster().unwrap();
    server.end(Signal::SIGKILL);
    server.restart();
    assert_ne!(server.postmaster().unwrap(), left_running);
    assert_eq!(timeless(&server.run(&PLACE).exits(1)), from_files);

    // Both, with a snapshot that is so far only in the write-ahead log.
    server.ingest_example("staging");
    server.end(Signal::SIGKILL);
    kill(server.postmaster().unwrap(), Signal::SIGKILL).unwrap();
    server.restart();
    assert!(fs::read_to_string(server.data_dir().join("postgres.log")).unwrap().contains("automatic recovery"));
    assert_eq!(timeless(&server.run(&PLACE).exits(1)), from_files);
    assert!(server.run(&["clusters"]).exits(0).stdout.contains("staging"));
}

#[test]
fn a_signal_stops_the_server_and_its_postgres() {
    let mut server = Server::start();
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let postmaster = server.postmaster().unwrap();
        assert!(server.end(signal).success(), "{}", server.log());
        assert_eq!(server.postmaster(), None, "a clean stop removes the lock file");
        assert!(kill(postmaster, None).is_err());
        server.restart();
    }
}

#[test]
fn a_postgres_that_dies_is_started_again() {
    let server = Server::start();
    server.ingest_example("prod");
    let first = server.postmaster().unwrap();
    kill(first, Signal::SIGKILL).unwrap();
    eventually("a new Postgres", || server.postmaster().is_some_and(|now| now != first));
    eventually("an answer", || server.run(&["clusters"]).stdout.contains("prod"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_lock_file_that_names_another_process_neither_stops_the_start_nor_harms_that_process() {
    let mut server = Server::start();
    let lock = server.data_dir().join("postgres/data/postmaster.pid");
    let held = fs::read_to_string(&lock).unwrap();
    server.end(Signal::SIGTERM);
    // As after a reboot, when the number has gone to something else of the same user: here, another test server's.
    let other = Server::start();
    let stranger = other.postmaster().unwrap();
    fs::write(&lock, format!("{stranger}\n{}", held.split_once('\n').unwrap().1)).unwrap();
    server.restart();
    assert_eq!(other.postmaster(), Some(stranger));
}

#[test]
fn a_start_that_was_killed_during_initdb_is_made_good() {
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path().join("podberth/postgres");
    let mut first = serve_command(scratch.path()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("initdb at work", || fs::read_dir(&home).is_ok_and(|mut entries| entries.next().is_some()));
    first.kill().unwrap();
    first.wait().unwrap();

    let server = Server::start_in(scratch, |_| {});
    server.ingest_example("prod");
    let names = fs::read_dir(home).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.filter(|name| !name.starts_with(".s.PGSQL")).collect::<Vec<_>>(), ["data"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_odd_path_below_a_closed_folder_works_and_stays_closed() {
    let scratch = tempfile::tempdir().unwrap();
    let closed = scratch.path().to_owned();
    fs::set_permissions(&closed, PermissionsExt::from_mode(0o700)).unwrap();
    let data_dir = closed.join("it's \"long\", $odd ".repeat(9));
    let server = Server::start_in(scratch, |command| {
        // The flag wins over the variable.
        command.env("DATABASE_URL", "not a URL").arg("--data-dir").arg(&data_dir);
    });
    server.ingest_example("prod");
    for folder in [closed, data_dir.join("postgres")] {
        assert_eq!(fs::metadata(folder).unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[tokio::test]
async fn it_is_durable_private_and_not_shared() {
    let server = Server::start();
    let query = "SELECT concat_ws('/', current_setting('fsync'), current_setting('synchronous_commit'),
                                  current_setting('full_page_writes'), current_setting('listen_addresses'))";
    let settings: String = sqlx::query_scalar(query).fetch_one(&mut server.database().await).await.unwrap();
    assert_eq!(settings, "on/on/on/");

    run(&mut serve_command(server.data_dir().parent().unwrap())).exits(3).complains("another podberth is using");
    server.ingest_example("prod");
}

#[test]
fn with_no_postgres_or_the_wrong_one_it_says_what_to_install() {
    let scratch = tempfile::tempdir().unwrap();
    let without = run(serve_command(scratch.path()).env("PODBERTH_POSTGRES_BIN", scratch.path()));
    without.exits(3).complains("apt-get install postgresql");

    let data = scratch.path().join("podberth/postgres/data");
    fs::create_dir(&data).unwrap();
    fs::write(data.join("PG_VERSION"), "99\n").unwrap();
    run(&mut serve_command(scratch.path())).exits(3).complains("Postgres 99, which made the data in");
    assert_eq!(fs::read_dir(data).unwrap().count(), 1);
}

#[test]
fn a_password_reaches_no_message_or_log() {
    let scratch = tempfile::tempdir().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    for (url, status, words) in [
        (format!("postgres://me:hunter2@{address}/db?sslpassword=hunter2"), 3, format!("Postgres at {address}")),
        (format!("postgres://me:hunter2/x@{address}/db"), 2, "database URL".into()),
        (format!("mysql://me:hunter2@{address}/db"), 2, "database URL".into()),
    ] {
        let ran = run(serve_command(scratch.path()).env("RUST_LOG", "trace").env("DATABASE_URL", &url));
        assert!(!ran.exits(status).complains(&words).stderr.contains("hunter2"));
        assert!(!run(podberth(&["serve", "--help"]).env("DATABASE_URL", url)).exits(0).stdout.contains("hunter2"));
    }
}
