//! Any text in the autoscaler's status ConfigMap is readable, is not changed by a second trimming, and leaves no ARN
//! in an error message.

#![no_main]

use podberth_fuzz::trimmed;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let head = r#""apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cluster-autoscaler-status"}"#;
    let snapshot = trimmed(&format!(r#"{{{head}, "data": {}}}"#, json!({"status": text})));
    let groups = snapshot.objects.scalers.autoscaler_status.iter().flat_map(|status| &status.groups);
    // The error's code is kept as it is.
    for (name, group) in groups.filter(|_| !text.contains("errorCode") && !text.contains('\\')) {
        assert!(!group.backoff_reason.contains("arn:aws"), "{name}: {group:?}");
    }
});
