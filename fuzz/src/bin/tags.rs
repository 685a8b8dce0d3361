//! Whatever is read from an ASG's tags can be written as tags, as a fix does, and is then read the same.
//!
//! The input has a tag on each line, with a tab between its key and its value.

#![no_main]

use podberth_fuzz::{
    model::{Labels, Str},
    tags::{self, Tagged},
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let pairs = text.lines().map(|line| line.split_once('\t').unwrap_or((line, "")));
    let stated: Labels = pairs.map(|(key, value)| (key.into(), value.into())).collect();
    let Tagged { labels, taints, resources } = tags::read(&stated);
    assert!(labels.len() + taints.len() + resources.len() <= stated.len());

    // Two keys may name one taint, so each is written alone.
    for taint in taints {
        let written = [(tags::key("taint", &taint.key), tags::taint_value(&taint))].into();
        assert_eq!(tags::read(&written), Tagged { taints: vec![taint], ..Tagged::default() });
    }
    let of_labels = labels.iter().map(|(name, value)| (tags::key("label", name), value.clone()));
    let of_resources = resources.iter().map(|(name, it)| (tags::key("resources", name), Str::from(it.to_string())));
    let written = of_labels.chain(of_resources).collect();
    assert_eq!(tags::read(&written), Tagged { labels, taints: Vec::new(), resources });
});
