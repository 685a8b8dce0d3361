//! Other tools: an MCP client and a Python client from outside the project, and the pull-request gate.

use std::process::Command;

use serde_json::{Value, json};

use crate::server::{Server, podberth, run};

/// The Python that `make test` installs, in the project's root.
pub fn python(args: &[&str]) -> Command {
    let mut command = Command::new("python");
    command
        .args(args)
        .env("no_proxy", "127.0.0.1")
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

#[test]
fn an_mcp_client_lists_read_only_tools_and_gets_a_placement() {
    let server = Server::start();
    server.ingest_example("prod");
    let calls = json!([
        ["place", {"manifest": include_str!("../../examples/manifests/web.yaml")}],
        ["explain", {"workload": "deploy/reprots"}],
        ["explain", {"workload": "deploy/reports"}],
        ["audit", {}],
        ["what_if", {"remove_groups": ["general"], "edit_groups": [{"group": "batch", "size": 1}]}],
        ["history_why", {"workload": "reports", "namespace": "data"}],
        ["history_diff", {"since": "0s"}],
        ["history_trend", {"since": "1h"}],
        ["history_incidents", {"since": "1h"}],
        ["list_clusters", {}],
        ["capacity", {"workload": "deploy/checkout"}],
        ["groups", {}],
        ["check", {"change": include_str!("../../examples/manifests/web.yaml")}],
        ["ask", {"question": "why is reports pending?"}],
    ]);
    let args = ["tests/fixtures/mcp_client.py", env!("CARGO_BIN_EXE_podberth"), &server.url, &calls.to_string()];
    let seen = run(&mut python(&args)).exits(0).json();
    let (tools, results) = (seen[0]["tools"].as_array().unwrap(), &seen.as_array().unwrap()[1..]);
    for tool in tools {
        assert!(tool["annotations"]["readOnlyHint"] == true && tool["description"].is_string(), "{tool}");
        assert!(calls.as_array().unwrap().iter().any(|call| call[0] == tool["name"]), "{} is not tried", tool["name"]);
    }
    assert_eq!(results[0]["structuredContent"]["placements"][0]["verdict"], "VERDICT_FITS");
    let text = |at: usize| results[at]["content"][0]["text"].as_str().unwrap();
    assert!(results[1]["isError"] == true && text(1).contains("did you mean"), "{}", results[1]);
    assert!(text(2).starts_with("BLOCKED") && text(2).contains("tolerate lane=batch:NoSchedule"), "{}", text(2));
    assert!(results[2..].iter().all(|result| result["isError"] == false), "{results:#?}");
}

#[test]
fn the_python_example_works_with_a_client_generated_from_the_protos() {
    let (server, generated) = (Server::start(), tempfile::tempdir().unwrap());
    server.ingest_example("prod");
    let folder = generated.path().to_str().unwrap();
    let protos = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/proto/podberth/v1")).unwrap();
    let mut generate =
        python(&["-m", "grpc_tools.protoc", "-Iproto", "--python_out", folder, "--grpc_python_out", folder]);
    run(generate.args(protos.map(|it| format!("proto/podberth/v1/{}", it.unwrap().file_name().display())))).exits(0);
    let mut place = python(&["examples/python/place.py", "examples/manifests/web.yaml"]);
    let ran = run(place.env("PYTHONPATH", folder).env("PODBERTH_SERVER", &server.url)).exits(0);
    assert!(ran.stdout.starts_with("web in prod: VERDICT_FITS."), "{ran:?}");
}

#[test]
fn sarif_points_at_the_line_of_the_workload_that_fails() {
    let folder = tempfile::tempdir().unwrap();
    let deployment = |name: &str, cpu: u32| {
        let pod = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "i", "resources": {"requests": {"cpu": cpu}}}]}});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": pod}})
    };
    std::fs::write(
        folder.path().join("my app.yaml"),
        format!("{}\n---\n# big\n{}\n", deployment("small", 0), deployment("reports", 999)),
    )
    .unwrap();
    let cluster = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/clusters/prod.yaml");
    for (command, rule) in [("place", "verdict-blocked"), ("audit", "workload-unschedulable")] {
        let mut gate = podberth(&[command, "-f", "my app.yaml", "--from", cluster, "-o", "sarif"]);
        let log = run(gate.current_dir(folder.path())).exits(1).json();
        let errors: Vec<&Value> =
            log["runs"][0]["results"].as_array().unwrap().iter().filter(|it| it["level"] == "error").collect();
        let place = json!({"artifactLocation": {"uri": "my%20app.yaml"}, "region": {"startLine": 4}});
        assert!(errors.iter().any(|it| it["ruleId"] == rule), "{log:#}");
        assert!(errors.iter().all(|it| it["locations"][0]["physicalLocation"] == place), "{log:#}");
    }
    run(&mut podberth(&["audit", "-f", "examples/manifests/web.yaml", "--from", cluster])).exits(0);
    run(&mut podberth(&["clusters", "-o", "sarif"])).exits(2).complains("only for place, audit and check");
}
