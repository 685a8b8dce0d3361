//! Misspelt and misplaced fields.

use super::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// The one suggestion, with `POD`, `REQUIRED` and `PREFERRED` for the long names, as in the arguments.
fn suggestion(spec: &str, pod: &str, container: &str) -> String {
    let submitted = deployment(spec, &pod.replace("REQUIRED", REQUIRED).replace("PREFERRED", PREFERRED), container);
    let [refusal] = &submitted.malformed[..] else { panic!("{spec}{pod}{container}: {:?}", submitted.malformed) };
    let Some(finding) = submitted.findings.first() else { return String::new() };
    assert_eq!((finding.code.as_str(), &finding.field), ("unknown-field", &refusal.field));
    assert!(refusal.message.contains(finding.suggestion.rsplit('.').next().unwrap()), "{}", refusal.message);
    finding
        .suggestion
        .replace("spec.template.spec", "POD")
        .replace(REQUIRED, "REQUIRED")
        .replace(PREFERRED, "PREFERRED")
}

#[test]
fn in_a_container() {
    let cases = [
        ("resource: {}", "POD.containers[0].resources"),
        ("requests: {cpu: 1}", "POD.containers[0].resources.requests"),
        ("limit: {cpu: 1}", "POD.containers[0].resources.limits"),
        ("resources: {request: {}}", "POD.containers[0].resources.requests"),
        ("resources: {cpu: 1}", "POD.containers[0].resources.requests.cpu"),
        ("tolerations: []", "POD.tolerations"),
        ("nodeAffinity: {}", "POD.affinity.nodeAffinity"),
        ("ports: [{hostport: 80}]", "POD.containers[0].ports[0].hostPort"),
    ];
    for (container, expected) in cases {
        assert_eq!(suggestion("", "", container), expected, "{container}");
    }
}

#[test]
fn in_a_pod_spec() {
    let cases = [
        ("nodeselector: {}", "POD.nodeSelector"),
        ("node_selector: {}", "POD.nodeSelector"),
        ("tollerations: []", "POD.tolerations"),
        ("priorityClass: high", "POD.priorityClassName"),
        ("topologySpread: []", "POD.topologySpreadConstraints"),
        ("replicas: 2", "spec.replicas"),
        ("limits: {}", "POD.containers[].resources.limits"),
        ("nodeAffinity: {}", "POD.affinity.nodeAffinity"),
        ("tolerations: [{values: [a]}]", "POD.tolerations[0].value"),
        ("affinity: {antiAffinity: {}}", "POD.affinity.podAntiAffinity"),
        ("affinity: {tolerations: []}", "POD.tolerations"),
        ("affinity: {nodeAffinity: {podAntiAffinity: {}}}", "POD.affinity.podAntiAffinity"),
        ("affinity: {nodeAffinity: {nodeSelectorTerms: []}}", "POD.affinity.nodeAffinity.REQUIRED.nodeSelectorTerms"),
        ("affinity: {nodeAffinity: {required: {}}}", "POD.affinity.nodeAffinity.REQUIRED"),
        (
            "affinity: {nodeAffinity: {requiredDuringSchedulingRequiredDuringExecution: {}}}",
            "POD.affinity.nodeAffinity.REQUIRED",
        ),
        ("affinity: {nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{matchLabels: {}}]}}}", ""),
        (
            "affinity: {podAffinity: {preferredDuringSchedulingIgnoreDuringExecution: []}}",
            "POD.affinity.podAffinity.PREFERRED",
        ),
        (
            "affinity: {podAffinity: {PREFERRED: [{labelSelector: {}}]}}",
            "POD.affinity.podAffinity.PREFERRED[0].podAffinityTerm.labelSelector",
        ),
        (
            "affinity: {podAffinity: {REQUIRED: [{labelSelector: {topologyKey: a}}]}}",
            "POD.affinity.podAffinity.REQUIRED[0].topologyKey",
        ),
        (
            "topologySpreadConstraints: [{labelSelector: {app: a}}]",
            "POD.topologySpreadConstraints[0].labelSelector.matchLabels.app",
        ),
    ];
    for (pod, expected) in cases {
        assert_eq!(suggestion("", pod, ""), expected, "{pod}");
    }
}

#[test]
fn in_a_workloads_spec() {
    let cases = [
        ("replica: 2", "spec.replicas"),
        ("replicaCount: 2", "spec.replicas"),
        ("tolerations: []", "POD.tolerations"),
        ("nodeselector: {}", "POD.nodeSelector"),
        ("resources: {}", "POD.containers[].resources"),
        ("strategy: {maxSurge: 1}", "spec.strategy.rollingUpdate.maxSurge"),
        ("updateStrategy: {}", "spec.strategy"),
        ("volumeClaimTemplates: []", ""),
    ];
    for (spec, expected) in cases {
        assert_eq!(suggestion(spec, "", ""), expected, "{spec}");
    }
}

#[test]
fn a_slip_that_has_nothing_to_do_with_placement_is_refused_too() {
    let cases = [
        ("minReadySecond: 1", "", "", "spec.minReadySeconds"),
        ("", "dnsPolcy: a", "", "POD.dnsPolicy"),
        ("", "env: []", "", "POD.containers[].env"),
        ("", "", "livenesProbe: {}", "POD.containers[0].livenessProbe"),
        ("", "", "runAsUser: 1", "POD.containers[0].securityContext.runAsUser"),
        ("", "", "dnsPolicy: a", "POD.dnsPolicy"),
        ("", "", "colour: red", ""),
    ];
    for (spec, pod, container, expected) in cases {
        assert_eq!(suggestion(spec, pod, container), expected, "{spec}{pod}{container}");
    }
}

#[test]
fn a_field_of_some_versions_is_left_to_the_cluster() {
    let pod =
        "hostnameOverride: a, workloadRef: {name: a}, serviceAccount: a, volumes: [{name: a, image: {reference: a}}]";
    let submitted = deployment("revisionHistoryLimit: 1", pod, "resizePolicy: []");
    assert_eq!((submitted.findings, submitted.malformed), (vec![], vec![]));
    assert_eq!(Vec::from_iter(submitted.by_version.into_iter().map(|it| it.accepted)), [34..=u32::MAX, 35..=35]);
}

#[test]
fn an_object_of_another_kind_is_reported_if_it_is_refused_or_would_start_pods() {
    let cases = [
        ("apps/v1", "Deploymnet", "", Some("did you mean Deployment?")),
        ("v1", "Servcie", "", Some("did you mean Service?")),
        ("autoscaling/v2beta1", "HorizontalPodAutoscaler", "", Some("write autoscaling/v")),
        ("networking.k8s.io/v1beta1", "Ingress", "", Some("write networking.k8s.io/v1")),
        ("v1", "ReplicationController", "", Some("")),
        ("sparkoperator.k8s.io/v1beta2", "SparkApplication", "", Some("")),
        ("example.com/v1", "Database", "primary: {podTemplate: {env: hunter2}}", Some("")),
        ("example.com/v1", "Certificate", "secretName: hunter2", None),
        ("kyverno.io/v1", "ClusterPolicy", "rules: [{pattern: {containers: []}}]", None),
        ("gateway.networking.k8s.io/v1", "HTTPRoute", "", None),
        ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "", None),
        ("v1", "Service", "", None),
    ];
    for (api_version, kind, spec, expected) in cases {
        let other = format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a}}, spec: {{{spec}}}}}");
        let text = format!("---\n{other}\n---\n{{apiVersion: v1, kind: Pod, metadata: {{name: web}}}}");
        let found = manifest(&text).unjudged.pop().map(|it| it.refusal.map(|it| it.message).unwrap_or_default());
        assert_eq!(found.is_some(), expected.is_some(), "{kind}");
        assert!(
            found.iter().zip(expected).all(|(said, words)| said.contains(words) && said.is_empty() == words.is_empty()),
            "{found:?}"
        );
        assert!(!strip_manifest("app.yaml", text.as_bytes(), &Operators::default()).unwrap().contains("hunter2"));
    }
}
