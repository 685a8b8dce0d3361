use proptest::prelude::*;
use serde_json::{Value, json};

use super::{documents, merged, with_document};

fn patched(text: &str, patch: Value) -> Option<String> {
    let all = documents(text)?;
    let (at, old) = all.iter().enumerate().next_back().map_or((0, &Value::Null), |(at, (_, value))| (at, value));
    with_document(text, at, &merged(old, &patch))
}

fn lane() -> Value {
    json!({"effect": "NoSchedule", "key": "lane", "operator": "Equal", "value": "true"})
}

#[test]
fn a_new_list_follows_the_indentation_and_line_ends_of_the_file() {
    let text = "# Ours.\nkind: A\n---\nspec:\n    containers:\n    - name: a  # first\n\n# The end.\n";
    let added =
        "    tolerations:\n    - key: lane\n      operator: Equal\n      value: \"true\"\n      effect: NoSchedule\n";
    let wanted = text.replace("first\n", &format!("first\n{added}"));
    let patch = json!({"spec": {"tolerations": [lane()]}});
    assert_eq!(patched(text, patch.clone()).unwrap(), wanted);
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(patched(&as_on_windows(text), patch).unwrap(), as_on_windows(&wanted));
}

#[test]
fn what_is_there_keeps_its_spelling_and_its_comments() {
    let cases = [
        (
            "t:\n  - {key: lane, value: 'true', effect: NoSchedule}  # a\n",
            json!({"t": [lane(), {"key": "b"}]}),
            "t:\n  - {key: lane, value: 'true', effect: NoSchedule}  # a\n  - key: b\n",
        ),
        ("t: []  # none\nz: 1\n", json!({"t": ["a"]}), "t:  # none\n  - a\nz: 1\n"),
        ("t:\nz: 1\n", json!({"t": {"a": "on"}}), "t:\n  a: \"on\"\nz: 1\n"),
        (
            "s: {lane: aps, os: linux} # c\n",
            json!({"s": {"lane": "apps", "k": "v"}}),
            "s: {lane: apps, os: linux, k: v} # c\n",
        ),
        ("# a\ns:\n  lane: x\nz: |\n  text\n", json!({"s": {"lane": null}, "n": 1}), "# a\nz: |\n  text\n\"n\": 1\n"),
        (
            "{\n  \"a\": [\"b\"]\n}\n",
            json!({"a": ["b", "c"], "d": {"e": "f"}}),
            "{\n  \"a\": [\"b\", \"c\"],\n  \"d\": {\"e\": \"f\"}\n}\n",
        ),
        (
            "containers:\n- name: a\n- name: b\n  cpu: 2\n",
            json!({"containers": [{"name": "b", "cpu": "1"}]}),
            "containers:\n- name: a\n- name: b\n  cpu: \"1\"\n",
        ),
        ("# Nothing yet.\n", json!({"a": {"b": 1}}), "# Nothing yet.\na:\n  b: 1\n"),
    ];
    for (text, patch, wanted) in cases {
        assert_eq!(patched(text, patch).as_deref(), Some(wanted));
    }
}

#[test]
fn a_value_that_an_anchor_shares_is_changed_only_where_it_is_used() {
    let text = "a: &shared {lane: x}\nb: *shared\n";
    assert_eq!(patched(text, json!({"a": {"lane": "y"}})), None);
    assert_eq!(patched(text, json!({"b": {"lane": "z"}})).unwrap(), "a: &shared {lane: x}\nb:\n  lane: z\n");
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(Value::Null), (0..3).prop_map(Value::from), "[ab1 :#-]{0,3}".prop_map(Value::from)];
    let inner = leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map("[a-c]", inner, 0..3).prop_map(|it| json!(it)),
        ]
    });
    prop::collection::btree_map("[a-c]", inner, 1..3).prop_map(|it| json!(it))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn any_document_can_be_given_any_value(old in value(), new in value()) {
        for text in [with_document("", 0, &old).unwrap(), format!("{old:#}")] {
            prop_assert!(with_document(&text, 0, &new).is_some(), "{text}\n{new}");
        }
    }
}
