//! Who should have brought a setting to the pod, where the file shows why that did not happen.

use crate::model::{PodSpec, Setting, SettingKind};

/// Why a setting was not applied, and what to do.
pub struct Lapse {
    pub reason: String,
    pub advice: String,
}

pub fn lapse(setting: &Setting, pod: &PodSpec) -> Option<Lapse> {
    let Setting { path, file, document, kind, .. } = setting;
    let is_under = |start: &str| path.starts_with(start);
    let misplaced = |tool: &str, place: &str| Lapse {
        reason: format!("{tool} reads a chart's values only under {place}"),
        advice: format!("In {file}, move {path} under {place}."),
    };
    match document.as_str() {
        "HelmRelease" if !is_under("spec.values") && !is_under("spec.postRenderers") => {
            Some(misplaced("Flux", "spec.values"))
        }
        "Application"
            if !["helm.values", "helm.parameters", "kustomize.", "plugin."].iter().any(|it| path.contains(it)) =>
        {
            Some(misplaced("Argo CD", "spec.source.helm.valuesObject"))
        }
        // Spark itself sets only the node selector.
        "SparkApplication" | "ScheduledSparkApplication" if *kind != SettingKind::NodeSelector => {
            of_spark(setting, pod)
        }
        _ => None,
    }
}

fn of_spark(Setting { path, file, .. }: &Setting, pod: &PodSpec) -> Option<Lapse> {
    if !path.contains(".driver.") && !path.contains(".executor.") {
        return Some(Lapse {
            reason: "the Spark operator reads it only under driver and executor".into(),
            advice: format!("In {file}, move {path} under both driver and executor, and submit the application again."),
        });
    }
    let has_acted = pod.tolerations.iter().any(|it| !it.key.starts_with("node.kubernetes.io/"));
    (!has_acted).then(|| Lapse {
        reason: "the Spark operator's webhook, which adds it, did not act on the pod".into(),
        advice:
            "Turn on the Spark operator's webhook, check that it is ready and covers this namespace, and submit the \
                 application again."
                .into(),
    })
}
