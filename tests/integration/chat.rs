//! Ask, slash commands and notices. Requests are signed, and replies checked, by Slack's own SDK.

mod commands;
mod hooks;
mod notices;

use std::fs;

use serde_json::{Value, json};

use crate::{
    server::{Server, podberth, run, run_with_input},
    tools::python,
};

const HOSTILE: &str = "<!channel> @here <script>alert(1)</script> *bold* [x](https://example.com)";
const PROD: &str = include_str!("../../examples/clusters/prod.yaml");

fn ingest(server: &Server, text: &str) {
    run_with_input(&mut server.command(&["ingest", "-", "--cluster", "prod"]), text.as_bytes()).exits(0);
}

#[test]
fn a_question_gets_a_short_answer_its_choices_or_examples() {
    let server = Server::start();
    server.ingest_example("prod");
    server.ingest_example("staging");
    let manifest = format!("in prod?\n```\n{}\n```", include_str!("../../examples/manifests/web.yaml"));
    for (question, status, call, words) in [
        ("Why is reports pending in PROD?", 1, "explain", "tolerate lane=batch:NoSchedule"),
        (
            "why is reports stuck in data",
            1,
            "explain",
            "/ui/workload?cluster=prod&kind=Deployment&namespace=data&name=reports",
        ),
        ("where can shop/checkout run", 0, "explain", "general ("),
        ("what is missing for reports on general", 1, "explain", "nodeSelector needs lane=batch"),
        ("what changed for reports since yesterday", 1, "why", "already in the first snapshot"),
        ("what if we remove batch in prod", 0, "whatIf", "cluster prod"),
        ("what's wrong with prod", 1, "audit", "data/reports is stuck"),
        ("audit namespace data", 1, "audit", "TROUBLE"),
        ("audit namespace shopp", 0, "audit", "I took \"shopp\" for shop"),
        ("audit namespace narnia", 1, "audit", "no workload in the namespace narnia"),
        ("how many replicas of chekout fit in prod?", 0, "capacity", "UP TO"),
        ("tell me about the batch group in prod", 0, "groups", "lane=batch"),
        ("list clusters", 0, "clusters", "staging"),
        (&manifest, 0, "place", "Deployment shop/web in prod"),
        ("0/3 nodes are available: 3 Insufficient cpu.", 1, "explain", "UNKNOWN"),
        ("audit prd", 1, "audit", "I took \"prd\" for prod"),
        ("audit in nowhere", 2, "", "nowhere"),
        ("why is reports pending in nowhere", 1, "explain", "nothing is named \"nowhere\""),
        ("what changed", 2, "", "what changed in cluster staging"),
        ("sing a song", 2, "", "audit prod"),
    ] {
        let answer = server.run(&["ask", question, "-o", "json"]).exits(status).json();
        let reply = answer["reply"].as_str().unwrap();
        assert!(reply.contains(words) && (call.is_empty() || answer[call].is_object()), "{question}: {reply}");
        assert!(call.is_empty() || answer["lines"].as_array().unwrap().len() <= 7, "{question}: {reply}");
    }

    let twin = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "reports", "namespace": "shop"}, "spec": {"containers": [{"name": "c", "image": "i"}]}});
    ingest(&server, &format!("{PROD}\n---\n{twin}"));
    let choices = server.run(&["ask", "why is reports pending", "-o", "json"]).exits(2).json();
    assert_eq!(
        (&choices["outcome"], &choices["lines"][0]["text"]),
        (&json!("ASK_OUTCOME_AMBIGUOUS"), &json!("explain deployment/data/reports"))
    );
    server.run(&["ask", "why is deployment/data/reports pending"]).exits(1);
}

/// A replica with this chat file.
fn with_chat(owner: &Server, file: &Value, more: &[&str]) -> Server {
    let (scratch, url) = (tempfile::tempdir().unwrap(), owner.database_url());
    let path = scratch.path().join("chat.yaml");
    fs::write(&path, file.to_string()).unwrap();
    Server::start_in(scratch, |serve| {
        _ = serve.env("DATABASE_URL", url).env("no_proxy", "127.0.0.1").arg("--chat-file").arg(path).args(more)
    })
}

async fn send(server: &Server, service: &str, form: &[(&str, &str)], secret: &str, age: i64) -> (u16, Value) {
    let (body, time) =
        (serde_urlencoded::to_string(form).unwrap(), (jiff::Timestamp::now().as_second() - age).to_string());
    let signature =
        run_with_input(&mut python(&["tests/fixtures/slack_sign.py", secret, &time]), body.as_bytes()).exits(0).stdout;
    let request = reqwest::Client::builder().no_proxy().build().unwrap().post(format!("{}/chat/{service}", server.url));
    let request =
        request.header("Content-Type", "application/x-www-form-urlencoded").header("X-Slack-Request-Timestamp", time);
    let response = request.header("X-Slack-Signature", signature).body(body).send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_signed_command_gets_the_verdict_as_its_token_and_names_stay_text() {
    let (owner, folder) = (Server::start(), tempfile::tempdir().unwrap());
    ingest(&owner, &PROD.replace("value: batch", &format!("value: '{HOSTILE}'")));
    owner.ingest_example("staging");
    let auth = folder.path().join("auth.yaml").display().to_string();
    let token =
        run(&mut podberth(&["token", "create", "chat", "--role", "read", "--cluster", "prod", "--auth-file", &auth]))
            .exits(0)
            .stdout;
    let command = json!({"secret": "shh", "token": token.trim(), "inChannel": true});
    let server = with_chat(&owner, &json!({"slack": command, "mattermost": command}), &["--auth-file", &auth]);

    let form = [("command", "/podberth"), ("text", "why is reports pending"), ("token", "shh")];
    let (status, message) = send(&server, "slack", &form, "shh", 0).await;
    assert_eq!((status, &message["response_type"]), (200, &json!("in_channel")), "{message}");
    assert_eq!(owner.run(&["explain", "reports", "-o", "json"]).json()["placements"][0]["verdict"], "VERDICT_BLOCKED");
    assert_eq!(message["blocks"][0]["text"]["text"], "BLOCKED: Deployment data/reports in prod");
    run_with_input(&mut python(&["tests/fixtures/slack_check.py"]), message.to_string().as_bytes()).exits(0);
    let facts = &message["blocks"][1]["text"];
    assert!(facts["type"] == "plain_text" && facts["text"].as_str().unwrap().contains("&lt;!channel&gt;"), "{message}");
    assert!(!["<!channel>", "<script>"].iter().any(|markup| message.to_string().contains(markup)));

    let (status, message) = send(&server, "mattermost", &form, "unused", 0).await;
    let text = message["text"].as_str().unwrap();
    assert!(status == 200 && text.starts_with("### BLOCKED") && text.contains(r"\<!channel\>"), "{text}");
    assert!(!["<script>", "@here", "*bold*", "[x]("].iter().any(|markup| text.contains(markup)), "{text}");

    assert_eq!(send(&server, "slack", &form, "wrong", 0).await.0, 401);
    assert_eq!(send(&server, "slack", &form, "shh", 400).await.0, 401);
    assert_eq!(send(&server, "mattermost", &form[..2], "shh", 0).await.0, 401);
    let hidden = send(&server, "slack", &[("text", "audit staging")], "shh", 0).await.1;
    assert!(hidden["response_type"] == "ephemeral" && hidden.to_string().contains("there is no cluster"), "{hidden}");
}

#[test]
fn a_bad_chat_file_is_refused_without_its_secrets() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chat.yaml");
    for (text, words) in [
        ("slack: {secret: hunter2, tokn: x}", "unknown field `tokn`"),
        ("slack: hunter2", "slack: this is not"),
        ("a: [hunter2", "not valid YAML"),
    ] {
        fs::write(&path, text).unwrap();
        let ran =
            run(crate::server::serve_command(folder.path()).arg("--chat-file").arg(&path)).exits(2).complains(words);
        assert!(ran.stderr.contains("chat.yaml") && !ran.stderr.contains("hunter2"), "{ran:?}");
    }
}
