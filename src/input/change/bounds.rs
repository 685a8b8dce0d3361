//! HorizontalPodAutoscalers and KEDA's ScaledObjects. Only their bounds and their target are kept.

use serde::{Deserialize, Serialize};

use crate::{
    input::documents::Type,
    model::{ObjectRef, ReplicaBounds, Source, Str, group_of},
};

const SCALED_OBJECT: &str = "ScaledObject";
/// KEDA's.
const DEFAULT_MAX: i32 = 100;

pub fn is_one(of: &Type) -> bool {
    matches!(
        (group_of(&of.api_version), of.kind.as_str()),
        ("autoscaling", "HorizontalPodAutoscaler") | ("keda.sh", SCALED_OBJECT)
    )
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stated {
    api_version: Str,
    kind: Str,
    metadata: Named,
    spec: Spec,
}

#[derive(Deserialize, Serialize)]
struct Named {
    name: Str,
    namespace: Option<Str>,
    kind: Option<Str>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    scale_target_ref: Named,
    #[serde(alias = "minReplicaCount")]
    min_replicas: Option<i32>,
    #[serde(alias = "maxReplicaCount")]
    max_replicas: Option<i32>,
}

impl Stated {
    pub fn read(self, source: Source, default_namespace: &str) -> Result<ReplicaBounds, String> {
        let Self { kind, metadata, spec, .. } = self;
        let is_keda = kind == SCALED_OBJECT;
        let min = spec.min_replicas.unwrap_or(if is_keda { 0 } else { 1 });
        let max = spec.max_replicas.or(is_keda.then_some(DEFAULT_MAX)).ok_or("spec.maxReplicas: it is required")?;
        if !(0..=max).contains(&min) {
            return Err(format!("spec: the least number of replicas, {min}, must be from 0 to the most, {max}"));
        }
        let namespace = metadata.namespace.filter(|it| !it.is_empty()).unwrap_or(default_namespace.into());
        let Named { name, kind: target_kind, .. } = spec.scale_target_ref;
        let target = ObjectRef::new(target_kind.as_deref().unwrap_or("Deployment"), namespace.clone(), name);
        Ok(ReplicaBounds { id: ObjectRef::new(kind.as_str(), namespace, metadata.name), source, target, min, max })
    }
}
