//! Which objects of other kinds would start pods. Those that podberth cannot judge must be named.

use serde_json::Value;

use super::served;
use crate::{input::documents::Type, model::group_of};

/// Kinds that start pods even with an empty spec, by a part of their group's name.
const KNOWN: &[(&str, &str)] = &[
    ("monitoring.coreos.com", "Prometheus PrometheusAgent Alertmanager ThanosRuler"),
    ("ray.io", "RayCluster RayJob RayService"),
    ("kubeflow.org", "PyTorchJob TFJob MPIJob XGBoostJob TrainJob Notebook"),
    ("sparkoperator", "SparkApplication ScheduledSparkApplication"),
    ("flink.apache.org", "FlinkDeployment"),
    ("argoproj.io", "Workflow CronWorkflow Application ApplicationSet"),
    ("fluxcd.io", "HelmRelease Kustomization"),
    ("tekton.dev", "PipelineRun TaskRun"),
    ("keda.sh", "ScaledJob"),
    ("serving.knative.dev", "Service Configuration"),
    ("kserve.io", "InferenceService"),
    ("strimzi.io", "Kafka KafkaNodePool KafkaConnect"),
    ("k8s.elastic.co", "Elasticsearch Kibana"),
    ("opentelemetry.io", "OpenTelemetryCollector"),
    ("rabbitmq.com", "RabbitmqCluster"),
    ("kubevirt.io", "VirtualMachine VirtualMachineInstance"),
];

/// Fields of a spec that only something with pods has a use for.
const TELLING: [&str; 6] = ["containers", "podTemplate", "replicas", "instances", "tolerations", "affinity"];

/// Kinds that only speak of other objects' pods.
const ABOUT_OTHERS: [&str; 9] =
    ["Policy", "Template", "Class", "Flavor", "Rule", "Config", "Patch", "Default", "Autoscaler"];

/// The telling field that the object has, or for a known kind any of them.
pub(super) fn sign_of_pods(of: &Type, object: &Value) -> Option<&'static str> {
    if is_known(of) {
        Some(TELLING[0])
    } else if served::is_built_in(&of.api_version)
        || ABOUT_OTHERS.iter().any(|end| of.kind.ends_with(end))
        || of.kind == "NodePool"
    {
        None
    } else {
        TELLING.into_iter().find(|field| has_field(&object["spec"], field))
    }
}

fn is_known(of: &Type) -> bool {
    let group = group_of(&of.api_version);
    let is_listed = |(part, kinds): &(&str, &str)| group.contains(part) && kinds.split(' ').any(|kind| kind == of.kind);
    KNOWN.iter().any(is_listed) || of.kind == "ReplicationController"
}

/// Whether its pod templates, if it has any, can be taken as all its pods. A known kind has others.
pub(super) fn may_hold_templates(of: &Type, object: &Value) -> bool {
    !is_known(of) && sign_of_pods(of, object).is_some()
}

fn has_field(value: &Value, name: &str) -> bool {
    match value {
        Value::Object(fields) => fields.contains_key(name) || fields.values().any(|value| has_field(value, name)),
        Value::Array(items) => items.iter().any(|item| has_field(item, name)),
        _ => false,
    }
}
