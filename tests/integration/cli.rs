//! The command line: its arguments, its output and its exit status.

use std::{fs, net::TcpListener, process::Command};

use crate::{
    postgres::timeless,
    server::{Ran, Server, podberth, run, run_with_input},
};

const PROD: &str = "examples/clusters/prod.yaml";
const WEB: &str = "examples/manifests/web.yaml";

fn from_files(args: &[&str]) -> Ran {
    run(podberth(args).args(["--from", PROD, "--cluster", "prod"]))
}

#[test]
fn the_exit_status_tells_good_news_from_bad_and_both_from_mistakes() {
    assert!(from_files(&["place", "-f", WEB]).exits(0).stdout.starts_with("FITS  Deployment shop/web in prod"));
    assert!(from_files(&["explain", "deploy/reports"]).exits(1).stdout.contains("lane=batch:NoSchedule"));
    from_files(&["explain", "deployment", "checkout", "-n", "shop"]).exits(0);
    from_files(&["explain", "deploy/chekout"]).exits(2).complains("did you mean Deployment shop/checkout?");
    from_files(&["explain", "deploy/shop/checkout"]).exits(2).complains("-n");
    from_files(&["place", "-f", "nowhere.yaml"]).exits(2).complains("nowhere.yaml");
    from_files(&["place", "-f", WEB, "-n", "No Such"]).exits(2).complains("namespace");
    from_files(&["place", "-f", "-"]).exits(2).complains("no workload");
    from_files(&["place", "-f", "-", "--from", "-"]).exits(2).complains("only once");
    from_files(&["place", "-f", WEB, "--server", "x"]).exits(2).complains("--server cannot be used with --from");
    run(&mut podberth(&["clusters", "--server", "ftp://127.0.0.1"])).exits(2).complains("--server");
}

#[test]
fn a_server_that_hangs_up_or_has_gone_is_status_3() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    run(&mut podberth(&["clusters", "--server", &address])).exits(3).complains(&address);
    run(&mut podberth(&["ingest", PROD, "--cluster", "prod", "--server", &address])).exits(3).complains(&address);

    let mut server = Server::start();
    server.end(nix::sys::signal::Signal::SIGTERM);
    server.run(&["clusters"]).exits(3).complains("podberth serve");
}

#[test]
fn from_wins_over_the_environment_and_may_be_standard_input() {
    let mut command = podberth(&["place", "--from", "-", "-f", WEB, "-o", "json"]);
    let ran = run_with_input(command.env("PODBERTH_SERVER", "not a URL"), &fs::read(PROD).unwrap()).exits(0);
    assert_eq!(ran.json()["placements"][0]["cluster"], "local");
}

#[test]
fn several_files_are_one_release_with_or_without_a_server() {
    let folder = tempfile::tempdir().unwrap();
    let (class, pod) = (folder.path().join("class.json"), folder.path().join("pod.yaml"));
    let class_json =
        r#"{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "p"}, "value": 5}"#;
    fs::write(&class, class_json).unwrap();
    // As PowerShell saves it.
    let yaml = "\u{feff}# A pod.\r\napiVersion: v1\r\nkind: Pod\r\nmetadata: {name: job}\r\n\
                spec: {priorityClassName: p, containers: [{name: job, image: job}]}\r\n";
    fs::write(&pod, yaml.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    let (class, pod) = (class.to_str().unwrap(), pod.to_str().unwrap());
    let args = ["place", "-f", WEB, "-f", pod, "-f", class, "-n", "data", "--together", "-o", "json"];

    let answer = timeless(&from_files(&args).exits(0));
    let second = &answer["placements"][1];
    assert_eq!(second["workload"]["namespace"], "data");
    assert_eq!(second["source"], serde_json::json!({"file": pod, "line": 2}));

    let server = Server::start();
    server.ingest_example("prod");
    assert_eq!(timeless(&server.run(&args).exits(0)), answer);
    let explain = ["explain", "reports", "-o", "json"];
    assert_eq!(timeless(&server.run(&explain).exits(1)), timeless(&from_files(&explain).exits(1)));
}

#[test]
fn yaml_is_the_json_and_lists_of_nodes_are_capped() {
    let place = |more: &[&str]| from_files(&[&["place", "-f", WEB], more].concat()).exits(0);
    let yaml: serde_json::Value = serde_saphyr::from_str(&place(&["-o", "yaml"]).stdout).unwrap();
    let yaml = Ran { stdout: yaml.to_string(), status: 0, stderr: String::new() };
    assert_eq!(timeless(&yaml), timeless(&place(&["-o", "json"])));

    let capped = &place(&["-o", "json", "--max-nodes", "1"]).json()["placements"][0];
    assert_eq!((capped["fittingNodes"].as_array().unwrap().len(), &capped["fittingNodeCount"]), (1, &3.into()));
    assert_eq!(place(&["-o", "json", "--all-nodes"]).json()["placements"][0]["nodes"].as_array().unwrap().len(), 7);
}

#[test]
fn a_pipe_gets_no_colour_unless_that_is_forced() {
    let coloured = |variables: &[(&str, &str)]| {
        let mut command = podberth(&["place", "-f", WEB, "--from", PROD]);
        run(command.envs(variables.iter().copied())).exits(0).stdout.contains('\u{1b}')
    };
    assert!(!coloured(&[]));
    assert!(coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdicts_status() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = podberth(&["explain", "reports", "--from", PROD]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(1), ""));
}

#[test]
fn bash_takes_the_completions() {
    let script = run(&mut podberth(&["completions", "bash"])).exits(0).stdout;
    assert!(script.contains("--taken-at"));
    run_with_input(Command::new("bash").arg("-n"), script.as_bytes()).exits(0);
}

#[test]
fn the_demo_runs() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/demo");
    let ran = run(Command::new(script).args([env!("CARGO_BIN_EXE_podberth"), "2"])).exits(0);
    for words in ["3 of 5", "group ci gained the taint lane=ci:NoSchedule", "The page is at http://127.0.0.1:"] {
        assert!(ran.stdout.contains(words), "{}", ran.stdout);
    }
}
