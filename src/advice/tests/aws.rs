//! Short ways to write AWS CLI output and the autoscaler.

use base64::prelude::*;

use super::fixture::*;

pub const DISCOVERY: [&str; 2] = ["k8s.io/cluster-autoscaler/enabled=true", "k8s.io/cluster-autoscaler/prod=owned"];
pub const TEMPLATE: &str = "k8s.io/cluster-autoscaler/node-template";

pub fn autoscaler(version: &str, flags: &str) -> String {
    let discovery =
        "'--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/prod'";
    let container = format!(
        "{{name: main, image: 'example.com/cluster-autoscaler:{version}', command: [./cluster-autoscaler, {discovery}, {flags}]}}"
    );
    object(
        "Deployment",
        "cluster-autoscaler, namespace: kube-system",
        &format!("spec: {{template: {{spec: {{containers: [{container}]}}}}}}"),
    )
}

pub fn instance_types() -> String {
    let one = |(name, arch, vcpus, gib, gpu): (&str, &str, i64, i64, bool)| {
        let gpu = if gpu {
            "GpuInfo: {Gpus: [{Name: T4, Manufacturer: NVIDIA, Count: 1, MemoryInfo: {SizeInMiB: 16384}}]}"
        } else {
            ""
        };
        let network = "NetworkInfo: {MaximumNetworkInterfaces: 4, Ipv4AddressesPerInterface: 15}";
        let size = format!("VCpuInfo: {{DefaultVCpus: {vcpus}}}, MemoryInfo: {{SizeInMiB: {}}}", gib * 1024);
        format!(
            "{{InstanceType: {name}, ProcessorInfo: {{SupportedArchitectures: [{arch}]}}, {size}, {network}, {gpu}}}"
        )
    };
    let types = [
        ("m5.large", "x86_64", 2, 8, false),
        ("m5.xlarge", "x86_64", 4, 16, false),
        ("m5.4xlarge", "x86_64", 16, 64, false),
        ("m6g.large", "arm64", 2, 8, false),
        ("g4dn.xlarge", "x86_64", 4, 16, true),
    ];
    format!("{{InstanceTypes: [{}]}}", words::join(types.map(one), ", "))
}

/// A self-managed group `ci` of m5.xlarge at zero in one zone, discovered and with nothing else to tell the autoscaler.
#[derive(Clone)]
pub struct Asg {
    pub name: &'static str,
    pub tags: Vec<String>,
    pub zones: &'static str,
    pub desired: i32,
    pub max: i32,
    /// The kubelet's flags, as a YAML list's items.
    pub kubelet: &'static str,
    /// More of the ASG's fields.
    pub rest: String,
}

impl Default for Asg {
    fn default() -> Self {
        let tags = DISCOVERY.map(String::from).to_vec();
        Self {
            name: "ci",
            tags,
            zones: "eu-west-1a",
            desired: 0,
            max: 5,
            kubelet: "--node-labels=pool=ci",
            rest: String::new(),
        }
    }
}

impl Asg {
    /// With a node-template tag such as `label/pool=ci`.
    pub fn tagged(mut self, tag: &str) -> Self {
        self.tags.push(format!("{TEMPLATE}/{tag}"));
        self
    }

    pub fn objects(&self) -> Vec<String> {
        let Self { name, zones, desired, max, kubelet, rest, .. } = self;
        let pairs = self
            .tags
            .iter()
            .map(String::as_str)
            .chain(["kubernetes.io/cluster/prod=owned"])
            .filter_map(|tag| tag.split_once('='));
        let tags = words::join(pairs.map(|(key, value)| format!("{{Key: '{key}', Value: '{value}'}}")), ", ");
        let template = format!("LaunchTemplateId: lt-{name}, LaunchTemplateName: {name}");
        let sizes = format!("MinSize: 0, MaxSize: {max}, DesiredCapacity: {desired}");
        let user_data = BASE64_STANDARD.encode(format!(
            "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {{kubelet: {{flags: [{kubelet}]}}}}\n"
        ));
        vec![
            format!(
                "{{AutoScalingGroups: [{{AutoScalingGroupName: {name}, {sizes}, AvailabilityZones: [{zones}], LaunchTemplate: {{{template}}}, Tags: [{tags}], {rest}}}]}}"
            ),
            format!(
                "{{LaunchTemplateVersions: [{{{template}, VersionNumber: 1, DefaultVersion: true, LaunchTemplateData: {{InstanceType: m5.xlarge, UserData: '{user_data}'}}}}]}}"
            ),
        ]
    }

    /// With one system node that no test pod selects, the autoscaler and these objects.
    pub fn cluster(&self, more: Vec<String>) -> Cluster {
        cluster(&objects![
            node("a0", "agentpool: system", ""),
            autoscaler("v1.34.1", ""),
            instance_types(),
            self.objects(),
            more
        ])
    }

    /// With the instance `i-1` in service, launched at this time.
    pub fn with_instance(self, launched: &str) -> (Self, String) {
        let rest = "Instances: [{InstanceId: i-1, InstanceType: m5.xlarge, AvailabilityZone: eu-west-1a, LifecycleState: InService}]".into();
        (
            Self { desired: 1, rest, ..self },
            format!("{{Reservations: [{{Instances: [{{InstanceId: i-1, LaunchTime: '{launched}'}}]}}]}}"),
        )
    }
}

/// The node of the instance `i-1`.
pub fn member(labels: &str, spec: &str) -> String {
    node(
        "a1",
        &format!("{INSTANCE_TYPE_LABEL}: m5.xlarge, {labels}"),
        &format!("providerID: 'aws:///eu-west-1a/i-1', {spec}"),
    )
}

/// A managed group `ci` over the default ASG.
pub fn managed(fields: &str) -> (Asg, String) {
    let mut asg = Asg { kubelet: "", ..Asg::default() };
    asg.tags.extend(["eks:cluster-name=prod".into(), "eks:nodegroup-name=ci".into()]);
    let own = "nodegroupName: ci, clusterName: prod, scalingConfig: {minSize: 0, maxSize: 5, desiredSize: 0}, resources: {autoScalingGroups: [{name: ci}]}";
    (asg, format!("{{nodegroup: {{{own}, capacityType: SPOT, labels: {{pool: ci}}, {fields}}}}}"))
}

pub fn node_pool(name: &str, template: &str, rest: &str) -> String {
    let class = "nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}";
    object("NodePool", name, &format!("spec: {{template: {{spec: {{{class}, {template}}}}}, {rest}}}"))
}

/// With one small system node, and a node class in two zones.
pub fn karpenter_cluster(more: Vec<String>) -> Cluster {
    let class =
        object("EC2NodeClass", "default", "status: {subnets: [{id: a, zone: eu-west-1a}, {id: b, zone: eu-west-1b}]}");
    cluster(&objects![
        node("a0", "agentpool: system", "taints: [{key: system, effect: NoSchedule}]"),
        instance_types(),
        class,
        more
    ])
}

pub fn fargate_profile(name: &str, selector: &str) -> String {
    format!(
        "{{fargateProfile: {{fargateProfileName: {name}, clusterName: prod, status: ACTIVE, createdAt: '2026-05-15T00:00:00Z', selectors: [{{{selector}}}]}}}}"
    )
}
