//! Workloads that an operator makes. It would undo a patch, so a change belongs in its resource.

use crate::{
    engine::Cluster,
    model::{Labels, ObjectRef},
};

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

/// The resource that a stored workload is made from.
pub fn resource_behind(cluster: &Cluster, workload: &ObjectRef) -> Option<ObjectRef> {
    let owner = cluster.objects.workloads.get(workload)?.meta.owner.as_ref().filter(|it| !it.kind.makes_workloads())?;
    Some(ObjectRef::new(owner.kind.clone(), workload.namespace.clone(), owner.name.clone()))
}

pub fn place_in(resource: &ObjectRef, pod_labels: &Labels) -> Option<String> {
    let (_, place) = PLACES.iter().find(|(kinds, _)| kinds.split(' ').any(|kind| kind == resource.kind.as_str()))?;
    let is_executor = pod_labels.get("spark-role").is_some_and(|role| role == "executor");
    Some(place.replace("ROLE", if is_executor { "executor" } else { "driver" }))
}
