//! What the allow-lists keep and drop.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::{super::trim::Keep, *};

/// Values near an allow-list: its fields, each sometimes missing, null or of a wrong type.
fn near(keep: &'static Keep) -> BoxedStrategy<Value> {
    let words = ["", "a", "b\0", "Ready", "True", "PodScheduled", "PodResizePending", "FailedScheduling", "1Gi"];
    let stray =
        [json!(null), json!([]), json!({}), json!(true), json!(2.0), json!(-1), json!([{"x": "hunter2"}]), json!("a")];
    let fitting = match keep.unrefined() {
        Keep::Fields(fields) => {
            let values: Vec<_> = fields.iter().map(|(_, keep)| prop::option::weighted(0.6, near(keep))).collect();
            let object = |values: Vec<Option<Value>>| {
                let set = fields.iter().zip(values).filter_map(|((name, _), value)| Some((*name, value?)));
                set.chain([("unlisted", json!("hunter2"))]).collect()
            };
            values.prop_map(object).boxed()
        }
        Keep::List(keep) => prop::collection::vec(near(keep), 0..3).prop_map(Value::from).boxed(),
        Keep::Entries(keep) => near(keep).prop_map(|value| json!({"cpu": value})).boxed(),
        Keep::Keys { .. } => {
            near(&Keep::Scalar).prop_map(|value| json!({"podberth.io/a": value, "b": "hunter2"})).boxed()
        }
        _ => prop::sample::select(words.to_vec()).prop_map(Value::from).boxed(),
    };
    prop_oneof![12 => fitting, 1 => prop::sample::select(stray.to_vec())].boxed()
}

fn any_object() -> impl Strategy<Value = Value> {
    let of_kind = |kind: &'static Kind| {
        near(allow_list::of(*kind)).prop_filter("an object", Value::is_object).prop_map(|mut object| {
            object["kind"] = kind.name().into();
            object["apiVersion"] = kind.api_version().into();
            if !object["metadata"].is_object() {
                object["metadata"] = json!({});
            }
            object["metadata"]["name"] = "name".into();
            object
        })
    };
    let kubernetes = Kind::ALL.iter().filter(|kind| kind.half() == Half::Kubernetes);
    prop_oneof![1 => of_kind(&Kind::Pod), 2 => prop::strategy::Union::new(kubernetes.map(of_kind))]
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn trimming_twice_equals_trimming_once(object in any_object()) {
        let once = objects(format!("{object:#}"));
        for trimmed in &once {
            prop_assert_eq!(&objects(&trimmed.json), &once);
            prop_assert!(!trimmed.json.contains("hunter2") && !trimmed.json.contains("\\u0000"));
        }
        prop_assert!(build(&once).unreadable.iter().all(|unreadable| !unreadable.cause.is_empty()));
    }

    #[test]
    fn a_stripped_manifest_reads_the_same_and_holds_no_unlisted_value(object in any_object()) {
        let text = format!("{object:#}\n{}", json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}));
        manifest(&text);
        prop_assert!(!strip_manifest("in", text.as_bytes(), &Operators::default()).unwrap().contains("hunter2"));
    }
}

#[test]
fn secrets_are_dropped_whatever_type_they_come_in() {
    let text = "
kind: Secret
apiVersion: v1
metadata: {name: s}
stringData: {a: hunter2}
---
kind: Pod
apiVersion: v1
metadata: {name: a, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2, podberth.io/ignore: x}}
spec:
  containers: [{name: c, command: [hunter2], args: hunter2, env: [{name: A, value: hunter2}, {name: B, value: 424242}]}]
  volumes: [{name: v, csi: {driver: d, volumeAttributes: {a: hunter2}}}, {name: w, hostPath: {path: hunter2}}]
status: {message: hunter2, conditions: [{type: Ready, status: 'True', message: hunter2}]}
---
kind: Pod
apiVersion: v1
metadata: {name: b, annotations: hunter2, labels: {a: {b: hunter2}}}
spec: {containers: [hunter2, {image: [hunter2], resources: hunter2}], initContainers: {env: hunter2}, affinity: [hunter2]}
";
    let kept = objects(text);
    assert!(kept[0].json.contains("podberth.io/ignore"));
    let stripped = strip_manifest("in", text.as_bytes(), &Operators::default()).unwrap();
    let all = format!("{kept:?} {:?} {:?} {stripped}", build(&kept), manifest(text));
    assert!(!all.contains("hunter2") && !all.contains("424242"), "{all}");
}

#[test]
fn what_changes_while_placement_does_not_is_dropped() {
    let at = |n: u32| {
        let metadata =
            json!({"name": "a", "resourceVersion": n, "managedFields": [{"time": n}], "annotations": {"ttl": n}});
        let node = json!({"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": n}], "images": [n]});
        let resources = json!({"requests": {"cpu": "1"}});
        let spec = json!({
            "containers": [{"name": "c", "resources": resources}],
            "volumes": [{"name": format!("kube-api-access-{n}"), "projected": {}}],
        });
        let pod = json!({
            "podIP": n,
            "conditions": [{"type": "Ready", "status": "True", "lastProbeTime": n}],
            "containerStatuses": [{"name": "c", "restartCount": n, "resources": resources}],
        });
        objects(
            json!([
                {"kind": "Node", "metadata": metadata, "status": node},
                {"kind": "Pod", "metadata": metadata, "spec": spec, "status": pod},
            ])
            .to_string(),
        )
    };
    assert_eq!(at(1), at(2));
    let pod = concat!(
        r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","namespace":"default"},"#,
        r#""spec":{"containers":[{"name":"c","resources":{"requests":{"cpu":"1"}}}]},"#,
        r#""status":{"conditions":[{"status":"True","type":"Ready"}]}}"#,
    );
    assert_eq!(at(1)[1].json, pod);
}
