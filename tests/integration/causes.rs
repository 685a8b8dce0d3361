//! Stories whose cause lies behind the blocker, and the length of an answer.

use std::{fs, path::PathBuf, process::Command};

use serde::Deserialize;
use serde_json::Value;

use crate::server::{podberth, run};

#[derive(Default, Deserialize)]
struct Story {
    run: Vec<String>,
    verdict: String,
    cause: Vec<String>,
    first_fix: Vec<String>,
    #[serde(default)]
    never_says: Vec<String>,
    #[serde(skip)]
    folder: PathBuf,
}

impl Story {
    fn all() -> Vec<Self> {
        let entries =
            ["causes", "reports"].into_iter().flat_map(|set| fs::read_dir(format!("tests/fixtures/{set}")).unwrap());
        let folders = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
        let read = |folder: PathBuf| {
            let story: Self = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
            Self { folder, ..story }
        };
        folders.map(read).collect()
    }

    fn command(&self) -> Command {
        let mut command = podberth(&[]);
        command.args(&self.run).args(["--cluster", "prod"]).current_dir(&self.folder);
        command
    }
}

fn placements(command: &mut Command) -> Vec<Value> {
    let ran = run(command.args(["-o", "json"]));
    let answer: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    answer["placements"].as_array().unwrap().clone()
}

fn cause(placement: &Value) -> &str {
    placement["cause"].as_str().or(placement["summary"].as_str()).unwrap()
}

#[test]
fn each_story_leads_with_its_cause_and_the_fix_for_that() {
    let (stories, mut faults) = (Story::all(), Vec::new());
    for story in &stories {
        let placement = placements(&mut story.command()).remove(0);
        let (whole, first_fix) = (placement.to_string(), placement["fixes"][0].to_string());
        let checks = [
            ("verdict", story.verdict.split('|').any(|it| placement["verdict"] == format!("VERDICT_{it}"))),
            ("lead", story.cause.iter().any(|words| cause(&placement).contains(words))),
            ("cause", story.cause.iter().all(|words| whole.contains(words))),
            ("first fix", story.first_fix.iter().all(|words| first_fix.contains(words))),
            ("wrong advice", story.never_says.iter().all(|words| !whole.contains(words))),
        ];
        faults.extend(
            checks.iter().filter(|(_, holds)| !holds).map(|(what, _)| format!("{}: {what}", story.folder.display())),
        );
    }
    assert!(faults.is_empty() && stories.len() >= 33, "{faults:#?}");
}

/// Each workload of each example cluster, and each example manifest in each.
fn example_questions() -> Vec<Vec<String>> {
    let listed = |folder: &str| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let tutorial = ["before", "after"].map(|name| format!("examples/tutorial/{name}.yaml"));
    let mut questions = Vec::new();
    for cluster in listed("examples/clusters").chain(tutorial) {
        let from = ["--from".to_owned(), cluster.clone()];
        let manifests = listed("examples/manifests").chain(["examples/tutorial/reports.yaml".into()]);
        questions.extend(manifests.map(|file| [&["place".into(), "-f".into(), file][..], &from].concat()));
        let files = if fs::metadata(&cluster).unwrap().is_dir() { listed(&cluster).collect() } else { vec![cluster] };
        let read = |file: &String| serde_saphyr::from_multiple::<Value>(&fs::read_to_string(file).unwrap()).unwrap();
        let objects =
            files.iter().flat_map(read).flat_map(|it| it["items"].as_array().cloned().unwrap_or_else(|| vec![it]));
        for it in objects.filter(|it| {
            ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"].iter().any(|kind| it["kind"] == *kind)
        }) {
            let [kind, name, namespace] =
                [&it["kind"], &it["metadata"]["name"], &it["metadata"]["namespace"]].map(|it| it.as_str().unwrap());
            questions.push(
                [&["explain".into(), format!("{kind}/{name}"), "-n".into(), namespace.into()][..], &from].concat(),
            );
        }
    }
    questions
}

#[test]
fn an_answer_takes_25_lines_and_has_its_cause_and_best_fix_in_the_first_12() {
    let of_examples = example_questions().into_iter().map(|run| Story { run, folder: ".".into(), ..Story::default() });
    let stories: Vec<Story> = of_examples.chain(Story::all()).collect();
    assert!(stories.len() > 60, "{}", stories.len());
    for story in stories {
        let (placements, text) = (placements(&mut story.command()), run(&mut story.command()).stdout);
        let lines: Vec<&str> = text.lines().collect();
        let answers: Vec<&[&str]> = lines.chunk_by(|_, next| next.is_empty() || next.starts_with(' ')).collect();
        assert_eq!(answers.len(), placements.len(), "{text}");
        for (answer, placement) in answers.into_iter().zip(&placements) {
            let length = answer.len() - usize::from(answer.last() == Some(&""));
            let start = answer.iter().take(12).flat_map(|line| line.split_whitespace()).collect::<Vec<_>>().join(" ");
            let fix = placement["fixes"][0]["summary"].as_str().unwrap_or_default();
            assert!(length <= 25 && start.contains(cause(placement)) && start.contains(fix), "{:?}\n{text}", story.run);
        }
    }
}

#[test]
fn wide_keeps_the_order_and_adds_the_groups_and_assumptions() {
    let explain = ["explain", "deploy/infer", "--from", "tests/fixtures/causes/add-on-chain/snapshot"];
    let [short, wide] = [&[][..], &["--wide"]].map(|more| run(podberth(&explain).args(more)).exits(1).stdout);
    assert!(short.lines().take(6).eq(wide.lines().take(6)), "{short}{wide}");
    for part in ["GROUP", "Assumptions", "Next node"] {
        assert!(wide.contains(part) && !short.contains(part), "{part}");
    }
}
