//! The page: its files, and what a visitor does with it in a real Chromium. The visits are in `web/test`.

use std::{fs, path::Path, process::Command};

use reqwest::Method;

use crate::{
    http::request,
    server::{Server, podberth, run},
};

/// The script finds `settings` in its environment.
fn visit(script: &str, server: &Server, settings: &[(&str, &str)]) {
    let mut node = Command::new("node");
    node.args(["--test", script]).current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("web"));
    node.env("PODBERTH_SERVER", &server.url).envs(settings.iter().copied());
    run(node.env("PODBERTH", env!("CARGO_BIN_EXE_podberth"))).exits(0);
}

#[test]
fn a_visitor_goes_from_the_fleet_to_a_fix() {
    visit("test/visits.js", &Server::start(), &[]);
}

#[test]
fn the_past_is_shown_as_it_was() {
    let server = Server::start_in(tempfile::tempdir().unwrap(), |serve| _ = serve.arg("--prune-every=200ms"));
    visit("test/past.js", &server, &[]);
}

#[test]
fn the_present_is_shown_as_it_is() {
    visit("test/present.js", &Server::start(), &[]);
}

#[test]
fn nothing_is_hidden_or_lost() {
    visit("test/keeping.js", &Server::start(), &[]);
}

#[test]
fn an_outage_is_told_as_one() {
    let owner = Server::start();
    let server = owner.replica(&[]);
    let [own, postgres] = [server.pid(), owner.postmaster().unwrap()].map(|pid| pid.to_string());
    visit("test/outages.js", &server, &[("SERVER_PID", &own), ("POSTGRES_PID", &postgres)]);
}

#[test]
fn a_server_with_tokens_asks_for_one() {
    let scratch = tempfile::tempdir().unwrap();
    let auth_file = scratch.path().join("auth.yaml");
    let token = run(podberth(&["token", "create", "root", "--role", "admin", "--auth-file"]).arg(&auth_file)).exits(0);
    let server = Server::start_in(scratch, |command| _ = command.arg("--auth-file").arg(&auth_file));
    visit(
        "test/tokens.js",
        &server,
        &[("PODBERTH_TOKEN", token.stdout.trim()), ("AUTH_FILE", auth_file.to_str().unwrap())],
    );
}

#[tokio::test]
async fn every_file_is_built_in_and_has_the_policy() {
    let server = Server::start();
    let get = |path: &str| request(&server, Method::GET, path);
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("web/page");
    let mut unvisited = vec![root.clone()];
    while let Some(path) = unvisited.pop() {
        let address = match path.strip_prefix(&root).unwrap().to_str().unwrap() {
            _ if path.is_dir() => {
                unvisited.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
                continue;
            }
            name if name.ends_with(".d.ts") => continue,
            "index.html" => "/ui/".into(),
            name => format!("/ui/assets/{name}"),
        };
        let response = get(&address).send().await.unwrap();
        assert_eq!(response.status(), 200, "add {address} to src/api/web/page.rs");
        assert!(response.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none';"));
        let again = get(&address).header("if-none-match", &response.headers()["etag"]);
        assert_eq!(again.send().await.unwrap().status(), 304);
        assert!(response.text().await.unwrap() == fs::read_to_string(&path).unwrap(), "{address} is another file");
    }
    assert_eq!(get("/").send().await.unwrap().headers()["location"], "ui/");
    assert_eq!(get("/ui/assets/package.json").send().await.unwrap().status(), 404);
}
