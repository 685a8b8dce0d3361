//! Who should have brought a setting to the pod, where the file shows why that did not happen.

use crate::model::{Setting, SettingKind};

/// Why a setting was not applied, and what to do.
pub struct Lapse {
    pub reason: String,
    pub advice: String,
}

pub fn lapse(setting: &Setting) -> Option<Lapse> {
    let Setting { path, file, document, kind, .. } = setting;
    let is_under = |start: &str| path.starts_with(start);
    let misplaced = |tool: &str, place: &str| Lapse {
        reason: format!("{tool} reads a chart's values only under {place}"),
        advice: format!("In {file}, move {path} under {place}."),
    };
    match document.as_str() {
        "HelmRelease" if !is_under("spec.values") && !is_under("spec.postRenderers") => Some(misplaced("Flux", "spec.values")),
        "Application" if !["helm.values", "helm.parameters", "kustomize.", "plugin."].iter().any(|it| path.contains(it)) => {
            Some(misplaced("Argo CD", "spec.source.helm.valuesObject"))
        }
        // Spark itself sets only the node selector.
        "SparkApplication" | "ScheduledSparkApplication" if *kind != SettingKind::NodeSelector => Some(Lapse {
            reason: "the Spark operator's webhook, which adds it, did not act on the pod".into(),
            advice: "Turn on the Spark operator's webhook, check that it is ready and covers this namespace, and submit the \
                     application again. The application itself is right."
                .into(),
        }),
        _ => None,
    }
}
