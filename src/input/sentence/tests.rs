//! Questions with the reading that each should get. The questions and their readings are model-written.

use std::fs;

use super::*;
use crate::model::{ObjectRef, words::join};

/// A Friday.
const NOW: &str = "2026-06-05T12:00:00Z";

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/questions");
const SHOP: &str = include_str!("../../../tests/fixtures/questions/shop.txt");

/// Each line has a question, ` => ` and its reading. A line such as `Group: gpu spot` names what exists.
fn files() -> Vec<String> {
    fs::read_dir(FOLDER).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

fn directory(file: &str) -> Directory {
    let names = |label| file.lines().find_map(|line| line.strip_prefix(label)).unwrap().split(' ');
    let mut all = Directory::new();
    for path in names("Workload: ").map(|it| Vec::from_iter(it.split('/'))) {
        all.extend([Known::workload(&ObjectRef::new(path[0], path[1], path[2])), Known::new(Sort::Namespace, path[1])]);
    }
    for (sort, label) in
        [(Sort::Cluster, "Cluster: "), (Sort::Group, "Group: "), (Sort::Zone, "Zone: "), (Sort::Node, "Node: ")]
    {
        all.extend(names(label).map(|name| Known::new(sort, name)));
    }
    all
}

fn understood(file: &str, question: &str) -> Understanding {
    read(question, &directory(file), NOW.parse().unwrap())
}

fn reading(file: &str, question: &str) -> String {
    match understood(file, question) {
        Understanding::Nothing => "?".into(),
        Understanding::One { reading, .. } => reading.to_string(),
        Understanding::Several(all) => join(all, " | "),
    }
}

fn cases(file: &str) -> impl Iterator<Item = (String, &str)> {
    let lines = file.lines().filter_map(|line| line.rsplit_once(" => "));
    lines.map(|(question, wanted)| (question.replace("\\n", "\n"), wanted))
}

#[test]
fn differently_worded_questions_are_read_rightly() {
    let files = files();
    let read = |file| cases(file).map(|(question, wanted)| (reading(file, &question), wanted, question));
    let wrong = files.iter().map(String::as_str).flat_map(read).filter(|it| it.0 != it.1);
    let told = join(wrong.map(|(read, wanted, question)| format!("{question}\n  {read}\n  not {wanted}")), "\n");
    assert!(told.is_empty(), "{told}");
}

#[test]
fn a_reading_is_a_question_that_is_read_the_same() {
    for file in &files() {
        let readings = cases(file).flat_map(|(_, wanted)| wanted.split(" | "));
        readings.filter(|it| *it != "?" && !it.contains("pasted")).for_each(|it| assert_eq!(reading(file, it), it));
    }
}

#[test]
fn what_is_guessed_or_left_out_is_said_and_a_close_second_is_offered() {
    let told = |question| match understood(SHOP, question) {
        Understanding::One { remarks, other, .. } => {
            join(remarks.into_iter().chain(other.map(|it| it.to_string())), "; ")
        }
        other => panic!("{other:?}"),
    };
    assert_eq!(
        told("why is chekout pending in production"),
        "I took \"chekout\" for checkout; I took \"production\" for prod"
    );
    assert_eq!(told("why is checkout pending in narnia"), "nothing is named \"narnia\"");
    assert_eq!(told("why is checkout pending? what changed?"), "explain deployment/shop/checkout");
    assert_eq!(told("why is checkout pending"), "");
}

#[test]
fn stripping_keeps_the_reading_and_drops_a_secret() {
    let description = "why in staging?\nName: web-1\nNamespace: shop\nEnvironment:\n  KEY: hunter2\nEvents:\n  Warning FailedScheduling 0/3 nodes are available: 3 Insufficient cpu.";
    let manifest =
        "in prod?\n```\napiVersion: v1\nkind: Pod\nspec: {containers: [{env: [{name: a, value: hunter2}]}]}\n```";
    let reading = |text: &str| reading(SHOP, text);
    for message in [description, manifest] {
        let kept = stripped(message).unwrap();
        assert!(
            !kept.contains("hunter2") && reading(&kept) == reading(message) && reading(message).contains("in cluster"),
            "{kept}"
        );
    }
}
