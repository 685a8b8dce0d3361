# The pods that operators make of their resources. docs/reference/check.md describes the format.
- group: monitoring.coreos.com
  kinds: [Prometheus]
  pods:
    - {at: spec, as: StatefulSet, name: 'prometheus-{name}', replicas: [replicas], times: shards, claim: storage.volumeClaimTemplate}
- group: monitoring.coreos.com
  kinds: [Alertmanager]
  pods:
    - {at: spec, as: StatefulSet, name: 'alertmanager-{name}', replicas: [replicas], claim: storage.volumeClaimTemplate, requests: {memory: 200Mi}}
- group: monitoring.coreos.com
  kinds: [ThanosRuler]
  pods:
    - {at: spec, as: StatefulSet, name: 'thanos-ruler-{name}', replicas: [replicas], claim: storage.volumeClaimTemplate, requests: {memory: 200Mi}}
- group: ray.io
  kinds: [RayCluster]
  pods:
    - {at: spec.headGroupSpec, name: '{name}-head', template: template}
    - {at: spec.workerGroupSpecs.*, name: '{name}-{item}', item: groupName, template: template, replicas: [replicas, minReplicas], times: numOfHosts}
- group: ray.io
  kinds: [RayJob]
  pods:
    - {at: spec.rayClusterSpec.headGroupSpec, name: '{name}-head', template: template}
    - {at: spec.rayClusterSpec.workerGroupSpecs.*, name: '{name}-{item}', item: groupName, template: template, replicas: [replicas, minReplicas], times: numOfHosts}
    - {at: spec.submitterPodTemplate, as: Job, name: '{name}-submitter', template: .}
- group: ray.io
  kinds: [RayService]
  pods:
    - {at: spec.rayClusterConfig.headGroupSpec, name: '{name}-head', template: template}
    - {at: spec.rayClusterConfig.workerGroupSpecs.*, name: '{name}-{item}', item: groupName, template: template, replicas: [replicas, minReplicas], times: numOfHosts}
- group: kubeflow.org
  kinds: [PyTorchJob, TFJob, MPIJob, XGBoostJob]
  pods:
    - {at: spec.*.*, name: '{name}-{item}', template: template, replicas: [replicas]}
- group: kubeflow.org
  kinds: [Notebook]
  pods:
    - {at: spec, as: StatefulSet, name: '{name}', template: template}
- group: keda.sh
  kinds: [ScaledJob]
  pods:
    - {at: spec.jobTargetRef, as: Job, name: '{name}', template: template, replicas: [parallelism]}
