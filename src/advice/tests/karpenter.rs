//! NodePools: requirements, taints, limits and weight.

use super::{aws::*, fixture::*, storage};

const M_AMD64: &str = "requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.k8s.aws/instance-category, operator: In, values: [m]}]";

fn types(placement: &Placement) -> Vec<Str> {
    placement.outcome.groups[0].scale_up.as_ref().unwrap().instance_types.clone()
}

#[test]
fn the_types_that_would_do_are_named_smallest_first() {
    let cluster = karpenter_cluster(vec![node_pool("general", M_AMD64, "")]);
    assert_eq!(types(&place(&cluster, pod("web", "3", ""))), ["m5.xlarge", "m5.4xlarge"]);
    assert_says(&place(&cluster, deployment(4, "3", "")), Verdict::FitsAfterScaleUp, "1 new node (likely m5.4xlarge)");
    assert_says(&place(&cluster, pod("web", "20", "")), Verdict::Blocked, "the whole node has 15890m");
}

#[test]
fn well_known_labels_are_free_and_custom_ones_must_be_declared() {
    let custom = "requirements: [{key: team, operator: In, values: [a, b]}, {key: lane, operator: Exists}]";
    let cluster = karpenter_cluster(vec![node_pool("general", custom, "")]);
    let cases = [
        ("karpenter.sh/capacity-type: spot", true),
        ("beta.kubernetes.io/arch: arm64", true),
        ("karpenter.k8s.aws/instance-gpu-name: t4", true),
        ("team: b, lane: anything", true),
        ("team: c", false),
        ("squad: a", false),
        ("eks.amazonaws.com/capacityType: SPOT", false),
        ("topology.kubernetes.io/zone: eu-west-1c", false),
        ("kubernetes.io/arch: arm64, karpenter.k8s.aws/instance-family: m5", false),
    ];
    for (selector, fits) in cases {
        let placement = place(&cluster, pod("web", "1", &format!("nodeSelector: {{{selector}}}")));
        assert_eq!(
            placement.outcome.verdict,
            if fits { Verdict::FitsAfterScaleUp } else { Verdict::Blocked },
            "{selector}"
        );
    }
}

#[test]
fn a_limit_counts_whole_nodes() {
    let cluster = karpenter_cluster(vec![node_pool("general", M_AMD64, "limits: {cpu: 10}")]);
    assert_says(
        &place(&cluster, deployment(3, "3", "")),
        Verdict::Blocked,
        "limits cpu to 10; 8 is used, and the smallest node that would do adds 4",
    );
}

#[test]
fn min_values_fails_a_pod_that_pins_one_type() {
    let flexible = "requirements: [{key: node.kubernetes.io/instance-type, operator: Exists, minValues: 2}]";
    let cluster = karpenter_cluster(vec![node_pool("general", flexible, "")]);
    assert_eq!(place(&cluster, pod("web", "1", "")).outcome.verdict, Verdict::FitsAfterScaleUp);
    assert_says(
        &place(&cluster, pod("web", "1", "nodeSelector: {node.kubernetes.io/instance-type: m5.large}")),
        Verdict::Blocked,
        "wants 2 values",
    );
}

#[test]
fn the_heaviest_pool_that_is_tolerated_wins_and_startup_taints_need_no_toleration() {
    let pools = vec![
        node_pool("a", "startupTaints: [{key: boot, effect: NoSchedule}]", "weight: 10"),
        node_pool("b", "", ""),
        node_pool("c", "taints: [{key: gpu, effect: NoSchedule}]", "weight: 50"),
    ];
    assert_eq!(place(&karpenter_cluster(pools), pod("web", "1", "")).outcome.new_nodes[0].group.name, "a");
}

#[test]
fn it_picks_the_zone_that_a_volume_or_a_spread_needs() {
    let cluster = karpenter_cluster(objects![node_pool("general", M_AMD64, ""), storage::bound_in("eu-west-1b")]);
    let placement = place(&cluster, pod("db", "1", storage::MOUNT));
    assert_eq!(placement.outcome.groups[0].scale_up.as_ref().unwrap().zones, ["eu-west-1b"]);
    assert_says(
        &place(&cluster, deployment(2, "1", &apart_from("web", ZONE_LABEL))),
        Verdict::FitsAfterScaleUp,
        "2 new nodes",
    );
    assert_says(
        &place(&cluster, deployment(3, "1", &apart_from("web", ZONE_LABEL))),
        Verdict::Blocked,
        "2 of 3 replicas",
    );
}

#[test]
fn without_instance_types_only_a_taint_or_a_custom_label_can_decide() {
    let cluster = cluster(&objects![nodes(&["a0"]), node_pool("general", "", "")]);
    assert_says(&place(&cluster, pod("web", "9", "")), Verdict::Unknown, "no InstanceType was collected");
    assert_eq!(place(&cluster, pod("web", "9", "nodeSelector: {squad: a}")).outcome.verdict, Verdict::Blocked);
}

#[test]
fn a_class_without_a_capacity_reservation_has_no_reserved_node() {
    let types = "requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [reserved, spot]}]";
    let cluster = karpenter_cluster(vec![node_pool("general", types, "")]);
    let verdict = |wanted: &str| {
        place(&cluster, pod("web", "1", &format!("nodeSelector: {{karpenter.sh/capacity-type: {wanted}}}")))
            .outcome
            .verdict
    };
    assert_eq!(["reserved", "spot"].map(verdict), [Verdict::Blocked, Verdict::FitsAfterScaleUp]);
}

fn controller(version: &str, replicas: usize) -> String {
    let labels = "{app.kubernetes.io/name: karpenter}";
    let container = format!("{{name: controller, image: 'example.com/karpenter/controller:{version}'}}");
    let template = format!("{{metadata: {{labels: {labels}}}, spec: {{containers: [{container}]}}}}");
    object(
        "Deployment",
        &format!("karpenter, namespace: kube-system, labels: {labels}"),
        &format!(
            "spec: {{replicas: {replicas}, selector: {{matchLabels: {labels}}}, template: {template}}}, status: {{readyReplicas: {replicas}, availableReplicas: {replicas}}}"
        ),
    )
}

#[test]
fn an_older_release_passes_its_node_limit_by_one() {
    let verdict = |version| {
        let cluster = karpenter_cluster(vec![node_pool("general", "", "limits: {nodes: 0}"), controller(version, 1)]);
        place(&cluster, pod("web", "1", "")).outcome.verdict
    };
    assert_eq!(["1.8.2", "1.15.3"].map(verdict), [Verdict::FitsAfterScaleUp, Verdict::Blocked]);
}

#[test]
fn a_controller_without_replicas_launches_nothing() {
    let cluster = karpenter_cluster(vec![node_pool("general", "", ""), controller("1.15.3", 0)]);
    assert_eq!(place(&cluster, pod("web", "1", "")).outcome.verdict, Verdict::Blocked);
}

#[test]
fn without_prices_the_order_of_types_is_called_a_guess() {
    let placement = place(&karpenter_cluster(vec![node_pool("general", M_AMD64, "")]), pod("web", "1", ""));
    let planned = &placement.outcome.new_nodes[0].planned[0];
    assert_eq!((planned.instance_type.as_str(), planned.is_order_guessed), ("m5.large", true));
}

fn prices(types: &[(&str, f64, f64)]) -> Vec<String> {
    let of_type = |(name, on_demand, spot): &(&str, f64, f64)| {
        let terms = serde_json::json!({"OnDemand": {"A": {"priceDimensions": {"B": {"pricePerUnit": {"USD": on_demand.to_string()}}}}}});
        let product = serde_json::json!({"product": {"attributes": {"instanceType": name}}, "terms": terms});
        let in_zone = |zone| format!("{{InstanceType: {name}, AvailabilityZone: {zone}, SpotPrice: '{spot}'}}");
        let spot = format!("{{SpotPriceHistory: [{}, {}]}}", in_zone("eu-west-1a"), in_zone("eu-west-1b"));
        [format!("{{PriceList: ['{product}']}}"), spot]
    };
    types.iter().flat_map(of_type).collect()
}

#[test]
fn prices_decide_the_likely_type() {
    let prices = prices(&[("m5.large", 0.3, 0.2), ("m5.xlarge", 0.4, 0.1), ("m5.4xlarge", 0.8, 0.3)]);
    let cluster = karpenter_cluster(objects![node_pool("general", M_AMD64, ""), prices]);
    for (capacity_type, likely) in [("spot", "m5.xlarge"), ("on-demand", "m5.large")] {
        let selector = format!("nodeSelector: {{karpenter.sh/capacity-type: {capacity_type}}}");
        let placement = place(&cluster, pod("web", "1", &selector));
        let planned = &placement.outcome.new_nodes[0].planned[0];
        assert_eq!((planned.instance_type.as_str(), planned.is_order_guessed), (likely, false));
    }
}

#[test]
fn an_older_release_launches_nothing_when_spot_is_dearer_than_on_demand() {
    let web = || pod("web", "1", "nodeSelector: {node.kubernetes.io/instance-type: m5.large}");
    let cluster = |version| {
        karpenter_cluster(objects![
            node_pool("general", "", ""),
            prices(&[("m5.large", 0.1, 0.2)]),
            controller(version, 1)
        ])
    };
    assert_says(&place(&cluster("1.8.2"), web()), Verdict::Blocked, "costs more as spot");
    assert_eq!(place(&cluster("1.15.3"), web()).outcome.new_nodes[0].planned[0].capacity_type, "on-demand");
}

#[test]
fn a_pod_that_needs_a_pod_eni_gets_no_burstable_type() {
    let burstable = instance_types().replace("m5.large", "t3.large");
    let cluster = karpenter_cluster(vec![node_pool("general", "", ""), burstable]);
    let with_eni = "1, vpc.amazonaws.com/pod-eni: 1}, limits: {vpc.amazonaws.com/pod-eni: 1";
    let offered = |requests| types(&place(&cluster, pod("web", requests, ""))).contains(&"t3.large".into());
    assert_eq!(["1", with_eni].map(offered), [true, false]);
}

#[test]
fn a_windows_node_has_the_address_that_its_pod_asks_for() {
    let status = "status: {subnets: [{id: a, zone: eu-west-1a}]}";
    let class = object(
        "EC2NodeClass",
        "windows",
        &format!("spec: {{amiSelectorTerms: [{{alias: windows2022@latest}}]}}, {status}"),
    );
    let cluster = karpenter_cluster(vec![node_pool("forms", "", "").replace("default", "windows"), class]);
    let placement = place(&cluster, deployment(15, "10m", "nodeSelector: {kubernetes.io/os: windows}"));
    assert_says(&placement, Verdict::FitsAfterScaleUp, "2 new nodes");
}

#[test]
fn anti_affinity_by_zone_finds_no_zone_behind_a_preferred_taint() {
    let cluster = karpenter_cluster(vec![node_pool("general", "taints: [{key: spare, effect: PreferNoSchedule}]", "")]);
    let apart = apart_from("web", ZONE_LABEL);
    let tolerant = format!("{apart}, tolerations: [{{key: spare, operator: Exists}}]");
    let verdicts = [&apart, &tolerant, &apart_from("web", HOSTNAME_LABEL)]
        .map(|it| place(&cluster, deployment(1, "1", it)).outcome.verdict);
    assert_eq!(verdicts, [Verdict::Blocked, Verdict::FitsAfterScaleUp, Verdict::FitsAfterScaleUp]);
}

#[test]
fn a_launch_that_fails_for_its_ami_is_not_saved_by_the_zone_that_pod_affinity_might_draw() {
    let subnets = "subnets: [{id: a, zone: eu-west-1a}, {id: b, zone: eu-west-1b}]";
    let amis = "amis: [{id: ami-1, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}]";
    let offered = [("m5.large", "a"), ("m5.large", "b"), ("m6g.large", "a")].map(|(name, zone)| {
        format!("{{InstanceType: {name}, LocationType: availability-zone, Location: eu-west-1{zone}}}")
    });
    let cluster = cluster(&objects![
        node("a0", "agentpool: system", "taints: [{key: system, effect: NoSchedule}]"),
        instance_types(),
        format!("{{InstanceTypeOfferings: [{}]}}", offered.join(", ")),
        object("EC2NodeClass", "default", &format!("status: {{{subnets}, {amis}}}")),
        node_pool("general", "", "")
    ]);
    let arm = "{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}";
    let prefers_arm = format!(
        "nodeAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 1, preference: {arm}}}]}}"
    );
    let together = format!("podAffinity: {{{}}}", term("web", ZONE_LABEL));
    let placement = place(&cluster, deployment(1, "1", &format!("affinity: {{{prefers_arm}, {together}}}")));
    assert_says(&placement, Verdict::Blocked, "AMI");
}
