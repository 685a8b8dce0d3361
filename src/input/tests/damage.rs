//! Whatever is done to user data, flags or AWS output, nothing panics and trimming twice equals trimming once.

use serde_json::{Value, json};

use super::{settings::*, user_data::*, *};

const SCRAPS: &[&str] = &[
    "'", "\"", "\\", "`", "$", "$$", "$(", "${", "$(A)", ")", "}", "{{", "<<", "<<E\n", "\n", " ", "é", "\0", "=", ",",
    ":", " --", ";;", "&", "|", "#", "\nif ", "\nfi\n", "[", "arn:aws", "\u{fffd}",
];

fn damaged(text: &str, rng: &mut fastrand::Rng) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    for _ in 0..rng.usize(1..5) {
        let at = rng.usize(..=chars.len());
        let end = (at + [0, 0, 1, 8, 1000][rng.usize(..5)]).min(chars.len());
        chars.splice(at..end, SCRAPS[rng.usize(..SCRAPS.len())].chars());
    }
    chars.into_iter().collect()
}

/// Changes about one value in `rarity`.
fn damage(value: &mut Value, rarity: u32, rng: &mut fastrand::Rng) {
    let strays = [json!(null), json!([]), json!({}), json!([null]), json!(true), json!(-1), json!(1e30), json!("a")];
    match value {
        Value::String(text) if rng.u32(..rarity) == 0 => *text = damaged(text, rng),
        _ if rng.u32(..rarity * 5) == 0 => *value = strays[rng.usize(..strays.len())].clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| damage(item, rarity, rng)),
        Value::Object(fields) => fields.values_mut().for_each(|field| damage(field, rarity, rng)),
        _ => {}
    }
}

/// The number of objects that were kept.
fn check(text: &str) -> usize {
    let once = if items(text).is_ok() { objects(text) } else { Vec::new() };
    for object in &once {
        assert_eq!(objects(&object.json), std::slice::from_ref(object), "{text}");
    }
    build(&once);
    once.len()
}

#[test]
fn damaged_texts_trim_to_a_fixed_point() {
    let mut rng = fastrand::Rng::with_seed(1);
    let scripts = SCRIPTS.iter().map(|(text, _)| script(text));
    for text in scripts.chain([BOTTLEROCKET, EKSCTL, WINDOWS].repeat(5).into_iter().map(String::from)) {
        for _ in 0..30 {
            let text = damaged(&text, &mut rng);
            assert_eq!(check(&template(&text)), 1);
            assert_eq!(
                check(&eksctl::config(&format!("nodeGroups: [{{overrideBootstrapCommand: {}}}]", json!(text)))),
                1
            );
        }
    }
    for text in [TEXT_STATUS, YAML_STATUS].repeat(200) {
        assert_eq!(check(&config_map("cluster-autoscaler-status", &damaged(text, &mut rng))), 1);
    }
}

#[test]
fn damaged_objects_trim_to_a_fixed_point() {
    let mut rng = fastrand::Rng::with_seed(2);
    let workloads = SAME_FLAGS.iter().map(|container| workload("Deployment", "", container));
    let group = "{name: g, taints: {t: 'v:NoSchedule'}, instanceSelector: {memory: 4GiB}, iam: {instanceRoleARN: r}}";
    let config = eksctl::config(&format!("nodeGroups: [{group}]\nmanagedNodeGroups: [{group}]"));
    let texts = workloads.chain([config, aws::OUTPUTS.into()]);
    for original in texts.flat_map(|text| syntax::yaml_values(&text).unwrap()) {
        let mut kept = 0;
        for _ in 0..150 {
            let mut value = original.clone();
            damage(&mut value, 8, &mut rng);
            kept += check(&value.to_string());
        }
        assert!(kept > 50, "{original}");
    }
}
