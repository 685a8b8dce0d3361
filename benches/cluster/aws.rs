//! The AWS CLI's account of the groups.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    CREATED, NAME, REGION,
    groups::{self, CORES, GROUPS, Group, LEGACY, TAINT_KEY},
    nodes::Node,
    text::with,
};

const ACCOUNT: &str = "111122223333";

/// Each command's output, with a name for its file.
pub fn outputs(nodes: &[Node]) -> Vec<(String, Value)> {
    let members = |group: &Group| nodes.iter().filter(|node| node.group.number == group.number).collect::<Vec<_>>();
    let asgs: Vec<_> = GROUPS.iter().map(|group| asg(group, &members(group))).collect();
    let types: BTreeSet<_> = GROUPS.iter().map(|group| group.instance_type).collect();
    let mut outputs: Vec<(String, Value)> = vec![
        ("auto-scaling-groups".into(), json!({"AutoScalingGroups": asgs})),
        ("instances".into(), json!({"Reservations": Value::from_iter(nodes.iter().map(reservation))})),
        ("instance-types".into(), json!({"InstanceTypes": Value::from_iter(types.into_iter().map(instance_type))})),
        ("launch-templates".into(), json!({"LaunchTemplateVersions": Value::from_iter(GROUPS.iter().map(template))})),
    ];
    for group in GROUPS.iter().filter(|group| group.pool.is_managed) {
        outputs.push((format!("nodegroup-{}", group.name), node_group(group, members(group).len())));
    }
    outputs
}

fn max_size(group: &Group, size: usize) -> usize {
    if *group.pool == LEGACY { size } else { size * 2 + 30 }
}

fn template_id(group: &Group) -> Value {
    json!({"LaunchTemplateId": format!("lt-0a5c3e7f19b2d46{:02x}", group.number), "LaunchTemplateName": group.asg_name()})
}

fn tags(group: &Group) -> Vec<(String, &str)> {
    let mut tags = vec![
        (format!("kubernetes.io/cluster/{NAME}"), "owned"),
        ("k8s.io/cluster-autoscaler/enabled".into(), "true"),
        (format!("k8s.io/cluster-autoscaler/{NAME}"), "owned"),
    ];
    if group.pool.is_managed {
        tags.extend([("eks:cluster-name".into(), NAME), ("eks:nodegroup-name".into(), group.name.as_str())]);
    }
    tags
}

fn asg(group: &Group, members: &[&Node]) -> Value {
    let (name, template) = (group.asg_name(), with(template_id(group), json!({"Version": "1"})));
    let instance = |node: &&Node| {
        json!({"InstanceId": node.instance_id, "InstanceType": group.instance_type, "AvailabilityZone": node.zone,
            "LifecycleState": "InService", "HealthStatus": "Healthy", "LaunchTemplate": template,
            "ProtectedFromScaleIn": false})
    };
    let tag = |(key, value): (String, &str)| {
        json!({"ResourceId": name, "ResourceType": "auto-scaling-group", "Key": key, "Value": value,
            "PropagateAtLaunch": true})
    };
    let arn = format!("arn:aws:autoscaling:{REGION}:{ACCOUNT}:autoScalingGroup:5ec9a1:autoScalingGroupName/{name}");
    let launch = if group.pool.is_spot {
        let overrides = json!([{"InstanceType": group.instance_type}]);
        json!({"MixedInstancesPolicy": {
            "LaunchTemplate": {"LaunchTemplateSpecification": template, "Overrides": overrides},
            "InstancesDistribution": {"OnDemandBaseCapacity": 0, "OnDemandPercentageAboveBaseCapacity": 0},
        }})
    } else {
        json!({"LaunchTemplate": template})
    };
    let asg = json!({
        "AutoScalingGroupName": name,
        "AutoScalingGroupARN": arn,
        "MinSize": 0,
        "MaxSize": max_size(group, members.len()),
        "DesiredCapacity": members.len(),
        "DefaultCooldown": 300,
        "AvailabilityZones": group.zones,
        "HealthCheckType": "EC2",
        "Instances": Value::from_iter(members.iter().map(instance)),
        "CreatedTime": CREATED,
        "SuspendedProcesses": [],
        "Tags": Value::from_iter(tags(group).into_iter().map(tag)),
    });
    with(asg, launch)
}

fn reservation(node: &Node) -> Value {
    let asg = node.group.asg_name();
    let tags = tags(node.group).into_iter().chain([("aws:autoscaling:groupName".into(), asg.as_str())]);
    let disk = json!({"AttachTime": CREATED, "DeleteOnTermination": true, "Status": "attached",
        "VolumeId": node.instance_id.replace("i-", "vol-")});
    let interface = json!({"NetworkInterfaceId": node.instance_id.replace("i-", "eni-"), "OwnerId": ACCOUNT,
        "PrivateDnsName": node.name, "PrivateIpAddress": node.address, "SourceDestCheck": true, "Status": "in-use"});
    let mut instance = json!({
        "Architecture": "x86_64",
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": disk}],
        "ImageId": "ami-0123456789abcdef0",
        "InstanceId": node.instance_id,
        "InstanceType": node.group.instance_type,
        "LaunchTime": CREATED,
        "NetworkInterfaces": [interface],
        "Placement": {"AvailabilityZone": node.zone, "GroupName": "", "Tenancy": "default"},
        "PrivateDnsName": node.name,
        "PrivateIpAddress": node.address,
        "State": {"Code": 16, "Name": "running"},
        "Tags": Value::from_iter(tags.map(|(key, value)| json!({"Key": key, "Value": value}))),
    });
    if node.group.pool.is_spot {
        instance["InstanceLifecycle"] = "spot".into();
    }
    json!({"OwnerId": ACCOUNT, "Instances": [instance]})
}

fn instance_type(name: &str) -> Value {
    json!({
        "InstanceType": name,
        "SupportedUsageClasses": ["on-demand", "spot"],
        "Hypervisor": "nitro",
        "ProcessorInfo": {"SupportedArchitectures": ["x86_64"]},
        "VCpuInfo": {"DefaultVCpus": CORES},
        "MemoryInfo": {"SizeInMiB": groups::memory_gib(name) * 1024},
        "NetworkInfo": {"Ipv4AddressesPerInterface": 15, "MaximumNetworkInterfaces": 4},
    })
}

fn template(group: &Group) -> Value {
    let labels: Vec<_> = group.labels().iter().map(|(key, value)| format!("{key}={value}")).collect();
    let mut config = format!(
        "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster:\n    name: {NAME}\n  kubelet:\n    \
         flags:\n    - --node-labels={}\n",
        labels.join(",")
    );
    if group.pool.is_tainted {
        config += &format!("    - --register-with-taints={TAINT_KEY}={}:NoSchedule\n", group.pool.name);
    }
    let data = json!({
        "InstanceType": group.instance_type,
        "ImageId": "ami-0123456789abcdef0",
        "UserData": BASE64_STANDARD.encode(config),
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80, "VolumeType": "gp3"}}],
    });
    with(template_id(group), json!({"VersionNumber": 1, "DefaultVersion": true, "LaunchTemplateData": data}))
}

fn node_group(group: &Group, size: usize) -> Value {
    let taint =
        group.pool.is_tainted.then(|| json!({"key": TAINT_KEY, "value": group.pool.name, "effect": "NO_SCHEDULE"}));
    json!({"nodegroup": {
        "nodegroupName": group.name,
        "clusterName": NAME,
        "status": "ACTIVE",
        "version": "1.34",
        "createdAt": CREATED,
        "capacityType": group.capacity_type(),
        "scalingConfig": {"minSize": 0, "maxSize": max_size(group, size), "desiredSize": size},
        "instanceTypes": [group.instance_type],
        "amiType": "AL2023_x86_64_STANDARD",
        "diskSize": 80,
        "labels": {"pool": group.pool.name},
        "taints": Value::from_iter(taint),
        "resources": {"autoScalingGroups": [{"name": group.asg_name()}]},
        "health": {"issues": []},
        "tags": {},
    }})
}
