//! Workloads that an operator makes. It would undo a patch, so a change belongs in its resource.

use crate::model::{MADE_FROM, ObjectRef, Workload};

/// Where a kind takes a pod's tolerations, node selector and affinity. `ROLE` is the pod's Spark role.
const PLACES: &[(&str, &str)] = &[
    ("Prometheus PrometheusAgent Alertmanager ThanosRuler OpenTelemetryCollector VMAgent VMSingle VMAlert", "spec"),
    ("SparkApplication", "spec.ROLE"),
    ("Kibana Agent Beat Logstash", "spec.podTemplate.spec"),
    ("Elasticsearch", "spec.nodeSets[].podTemplate.spec"),
    ("RayCluster", "spec.headGroupSpec.template.spec or spec.workerGroupSpecs[].template.spec"),
    ("RabbitmqCluster", "spec.override.statefulSet.spec.template.spec"),
    ("Grafana", "spec.deployment.spec.template.spec"),
    ("FlinkDeployment", "spec.podTemplate.spec"),
    ("ScaledJob", "spec.jobTargetRef.template.spec"),
    ("Notebook", "spec.template.spec"),
];

/// The resource that a workload is made from.
pub fn resource_behind(workload: &Workload) -> Option<ObjectRef> {
    let owner = workload.meta.owner.as_ref().filter(|it| !it.kind.makes_workloads())?;
    Some(ObjectRef::new(owner.kind.clone(), workload.meta.namespace.clone(), owner.name.clone()))
}

pub fn place_in(resource: &ObjectRef, workload: &Workload) -> Option<String> {
    if let Some(path) = workload.meta.annotation(MADE_FROM) {
        return Some(path.into());
    }
    let (_, place) = PLACES.iter().find(|(kinds, _)| kinds.split(' ').any(|kind| kind == resource.kind.as_str()))?;
    let is_executor = workload.template.labels.get("spark-role").is_some_and(|role| role == "executor");
    Some(place.replace("ROLE", if is_executor { "executor" } else { "driver" }))
}
