//! The AWS half, against an account that misbehaves on request.

use std::collections::BTreeSet;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{
    Collector, autoscaler,
    fake::{Call, Fake},
    fake_aws::{self, OURS, action, error, group, groups, member, reply},
    node, shipped,
};

const GROUPS: &str = "autoscaling:DescribeAutoScalingGroups";

struct Scene {
    collector: Collector,
    aws: Fake,
    _cluster: Fake,
}

/// A cluster whose one node is the instance `i-1` in eu-west-1.
fn scene(mut objects: Vec<Value>, special: impl FnMut(&str, &Call) -> Option<Response> + Send + 'static) -> Scene {
    objects.push(node("a", "aws:///eu-west-1a/i-1"));
    let (cluster, aws) = (Fake::cluster(objects, |_| None), fake_aws::start(special));
    Scene { collector: Collector::of_fake(&cluster.url, &aws.url), aws, _cluster: cluster }
}

impl Scene {
    fn groups(&self) -> Vec<String> {
        self.collector.written("aws").each("AutoScalingGroup", "/AutoScalingGroupName")
    }

    fn calls(&self, wanted: &str) -> Vec<Call> {
        self.aws.calls().into_iter().filter(|call| action(call) == wanted).collect()
    }
}

#[test]
fn the_iam_policy_allows_exactly_the_calls_that_are_made() {
    let class = json!({
        "apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"},
        "status": {"capacityReservations": [{"id": "cr-1", "instanceType": "m5.large", "availabilityZone": "eu-west-1a"}]},
    });
    let scene = scene(vec![class], |_, _| None);
    scene.collector.write(&[]).exits(0);
    assert_eq!(scene.collector.written("aws").each("CapacityReservation", "/CapacityReservationId"), ["cr-1"]);
    let allowed: BTreeSet<String> = actions_of_statement(0).into_iter().chain(actions_of_statement(1)).collect();
    assert_eq!(scene.aws.calls().iter().map(action).collect::<BTreeSet<_>>(), allowed);
    for call in scene.aws.calls() {
        let region = if action(&call) == "pricing:GetProducts" { "/us-east-1/" } else { "/eu-west-1/" };
        assert!(call.authorization.contains(region), "{call:?}");
    }
}

fn actions_of_statement(at: usize) -> Vec<String> {
    serde_json::from_value(shipped("iam-policy.json")["Statement"][at]["Action"].clone()).unwrap()
}

#[test]
fn a_quota_counts_the_instances_of_the_account_that_are_not_the_clusters() {
    let scene = scene(Vec::new(), |action, call| {
        let instance = |id, instance_type, more| {
            let cpu = "<cpuOptions><coreCount>2</coreCount><threadsPerCore>2</threadsPerCore></cpuOptions>";
            format!("<item><instanceId>{id}</instanceId><instanceType>{instance_type}</instanceType>{cpu}{more}</item>")
        };
        let all = [
            instance("i-1", "m5.xlarge", ""),
            instance("i-2", "c5.xlarge", ""),
            instance("i-3", "g4dn.xlarge", ""),
            instance("i-4", "m5.xlarge", "<instanceLifecycle>spot</instanceLifecycle>"),
        ];
        let set =
            format!("<reservationSet><item><instancesSet>{}</instancesSet></item></reservationSet>", all.concat());
        (action == "ec2:DescribeInstances" && call.get("Filter.1.Name") == "instance-state-name")
            .then(|| reply(call, &set))
    });
    scene.collector.write(&[]).exits(0);
    let written = scene.collector.written("aws");
    assert_eq!(written.each("ServiceQuota", "/QuotaCode"), ["L-1216C47A"]);
    assert_eq!(written.each("ServiceQuota", "/OtherVCpus"), ["4"]);
    assert_eq!(written.each("Instance", "/InstanceId"), ["i-1"]);
    assert!(written.is_collected("OnDemandPrice") && written.is_collected("SpotPrice"));
}

#[test]
fn prices_and_quotas_may_be_denied() {
    let optional = actions_of_statement(1);
    let scene = scene(Vec::new(), move |action, call| {
        let code = if action.starts_with("ec2:") { "UnauthorizedOperation" } else { "AccessDeniedException" };
        optional.iter().any(|it| it == action).then(|| error(call, 403, code))
    });
    scene.collector.write(&[]).exits(0);
    assert_eq!(scene.collector.written("aws").collection["denied"]["OnDemandPrice"], "pricing:GetProducts");
}

#[test]
fn many_groups_are_read_over_pages_of_which_one_is_empty() {
    let all: Vec<_> = (0..250).map(|n| group(&format!("g{n:03}"), &[OURS], &member(&format!("i-{n:03}")))).collect();
    let scene = scene(Vec::new(), move |action, call| {
        (action == GROUPS).then(|| match call.get("NextToken") {
            "" => groups(call, &all[..100], "empty"),
            "empty" => groups(call, &[], "short"),
            "short" => groups(call, &all[100..150], "last"),
            _ => groups(call, &all[150..], ""),
        })
    });
    scene.collector.write(&[]).exits(0);
    assert_eq!(scene.groups(), (0..250).map(|n| format!("g{n:03}")).collect::<Vec<_>>());
    let values = |call: &Call| call.parameters.keys().filter(|key| key.starts_with("Filter.1.Value.")).count();
    let by_id =
        scene.calls("ec2:DescribeInstances").into_iter().filter(|call| call.get("Filter.1.Name") == "instance-id");
    assert_eq!(by_id.map(|call| values(&call)).collect::<Vec<_>>(), [1, 200, 50]);
    assert!(scene.calls("ec2:DescribeInstances").iter().all(|call| call.get("IncludeManagedResources") == "true"));
}

#[test]
fn throttled_calls_are_tried_again() {
    let mut seen = Vec::new();
    let scene = scene(Vec::new(), move |action, call| {
        seen.push(action.to_owned());
        // More often than the SDK would try by default.
        (seen.iter().filter(|it| *it == action).count() <= 3).then_some(())?;
        match action {
            GROUPS => Some(error(call, 400, "Throttling")),
            "ec2:DescribeInstanceTypes" => Some(error(call, 503, "RequestLimitExceeded")),
            "eks:DescribeNodegroup" => Some(error(call, 429, "ThrottlingException")),
            _ => None,
        }
    });
    scene.collector.write(&[]).exits(0);
    assert_eq!(scene.groups(), ["general", "legacy"]);
    assert_eq!([GROUPS, "ec2:DescribeInstanceTypes", "eks:DescribeNodegroup"].map(|it| scene.calls(it).len()), [4; 3]);
}

#[test]
fn a_denied_call_names_its_action() {
    let scene = scene(Vec::new(), |action, call| match action {
        "autoscaling:DescribeLaunchConfigurations" => Some(error(call, 403, "AccessDenied")),
        "ec2:DescribeLaunchTemplateVersions" => Some(error(call, 403, "UnauthorizedOperation")),
        "eks:DescribeFargateProfile" => Some(error(call, 403, "AccessDeniedException")),
        "ec2:DescribeSubnets" => Some(error(call, 400, "Blocked")),
        _ => None,
    });
    scene.collector.write(&[]).exits(1).complains("grant `ec2:DescribeLaunchTemplateVersions` in the collector's IAM");
    let collection = scene.collector.written("aws").collection;
    let denied = json!({
        "FargateProfile": "eks:DescribeFargateProfile",
        "LaunchConfiguration": "autoscaling:DescribeLaunchConfigurations",
        "LaunchTemplateVersion": "ec2:DescribeLaunchTemplateVersions",
    });
    assert_eq!(collection["denied"], denied);
    assert_eq!(collection["failed"], json!({"Subnet": "ec2:DescribeSubnets: Blocked (withheld)"}));
    assert_eq!(scene.groups(), ["general", "legacy"]);
}

#[test]
fn what_is_found_through_a_denied_kind_is_denied_too() {
    let scene = scene(Vec::new(), |action, call| (action == GROUPS).then(|| error(call, 403, "AccessDenied")));
    scene.collector.write(&[]).exits(1);
    let written = scene.collector.written("aws");
    for kind in ["AutoScalingGroup", "LaunchTemplateVersion", "LaunchConfiguration", "ScalingActivity"] {
        assert_eq!(written.collection["denied"][kind], GROUPS, "{kind}");
    }
    assert!(written.is_collected("NodeGroup"));
}

#[test]
fn without_the_nodes_the_groups_are_not_known_to_be_all() {
    let cluster = Fake::cluster(Vec::new(), |call| call.lists("nodes").then(|| super::fake::status(403)));
    let aws = fake_aws::start(|_, _| None);
    let collector = Collector::of_fake(&cluster.url, &aws.url);
    collector.write(&["--region", "eu-west-1"]).exits(1).complains("groups are also found by their nodes");
    assert!(!collector.written("aws").is_collected("AutoScalingGroup"));
}

#[test]
fn an_account_that_cannot_be_read_gives_no_half() {
    let scene = scene(Vec::new(), |_, call| Some(error(call, 403, "ExpiredToken")));
    scene.collector.write(&[]).exits(3).complains("cannot read AWS in eu-west-1").complains("ExpiredToken");
    assert!(scene.collector.written("kubernetes").is_collected("Node"));
    assert!(scene.collector.written("aws").collection.is_null());
}

#[test]
fn what_is_deleted_between_list_and_describe_is_left_out() {
    let scene = scene(Vec::new(), |action, call| match action {
        "eks:ListNodegroups" if call.get("nextToken").is_empty() => {
            Some(Json(json!({"nodegroups": ["gone"], "nextToken": "more"})).into_response())
        }
        "eks:DescribeNodegroup" if call.path.ends_with("/gone") => Some(error(call, 404, "ResourceNotFoundException")),
        "ec2:DescribeLaunchTemplateVersions" => Some(error(call, 400, "InvalidLaunchTemplateId.NotFound")),
        _ => None,
    });
    scene.collector.write(&[]).exits(0);
    assert_eq!(scene.collector.written("aws").each("NodeGroup", "/nodegroupName"), ["managed"]);
}

#[test]
fn groups_are_found_by_membership_and_tags_and_other_clusters_are_left_out() {
    let (enabled, theirs) = (("k8s.io/cluster-autoscaler/enabled", "true"), ("kubernetes.io/cluster/prod-2", "owned"));
    let all = [
        group("by-cluster-tag", &[OURS], ""),
        group("by-discovery-and-unclaimed", &[enabled], ""),
        group("by-eksctl-tag", &[("alpha.eksctl.io/cluster-name", "prod")], ""),
        group("by-flag", &[], ""),
        group("by-member", &[], &member("i-1")),
        group("by-named-discovery-tag", &[("k8s.io/cluster-autoscaler/prod", "owned")], ""),
        group("eks-managed", &[], ""),
        group("not-a-cluster", &[("Name", "prod")], &member("i-8")),
        group("not-ours", &[enabled, theirs], ""),
        group("not-ours-by-convention", &[enabled, ("k8s.io/cluster-autoscaler/prod-2", "owned")], ""),
        group("not-ours-by-members", &[enabled], &member("i-9")),
    ];
    let flags = ["--nodes=0:5:by-flag", "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled"];
    let scene = scene(vec![autoscaler(&flags)], move |action, call| (action == GROUPS).then(|| groups(call, &all, "")));
    scene.collector.write(&[]).exits(0);
    let found = scene.groups();
    assert!(found.len() == 7 && found.iter().all(|name| !name.starts_with("not-")), "{found:?}");
}

#[test]
fn the_eks_name_comes_from_the_flag_then_the_instances_and_a_wrong_one_is_no_empty_account() {
    let scene = scene(Vec::new(), |action, call| match action {
        "ec2:DescribeInstances" => {
            let tags = "<tagSet><item><key>eks:cluster-name</key><value>blue</value></item></tagSet>";
            let instances = format!("<instancesSet><item><instanceId>i-1</instanceId>{tags}</item></instancesSet>");
            Some(reply(call, &format!("<reservationSet><item>{instances}</item></reservationSet>")))
        }
        "eks:DescribeCluster" if call.path.ends_with("/typo") => Some(error(call, 404, "ResourceNotFoundException")),
        _ => None,
    });
    for (flags, name) in [(&[][..], "blue"), (&["--eks-name", "green"], "green")] {
        scene.collector.write(flags).exits(0);
        assert_eq!(scene.collector.written("aws").each("EksCluster", "/name"), [name]);
    }
    let ran = scene.collector.write(&["--only", "aws", "--eks-name", "typo", "--region", "us-east-2"]);
    ran.exits(1).complains("us-east-2 has no EKS cluster named typo");
    assert!(!scene.collector.written("aws").is_collected("AutoScalingGroup"));
}

#[test]
fn activities_are_paged_back_one_day() {
    let scene = scene(Vec::new(), |action, call| {
        let activity = |id: &str, status: &str, hours: i64| {
            let time = Timestamp::now() - SignedDuration::from_hours(hours);
            format!(
                "<member><ActivityId>{id}</ActivityId><AutoScalingGroupName>general</AutoScalingGroupName>\
                 <StatusCode>{status}</StatusCode><StartTime>{time:.0}</StartTime><EndTime>{time:.0}</EndTime></member>"
            )
        };
        (action == "autoscaling:DescribeScalingActivities" && call.get("AutoScalingGroupName") == "general")
            .then_some(())?;
        let page = match call.get("NextToken") {
            "" => activity("fine", "Successful", 1),
            _ => activity("recent", "Failed", 2) + &activity("old", "Failed", 30),
        };
        Some(reply(call, &format!("<Activities>{page}</Activities><NextToken>{}x</NextToken>", call.get("NextToken"))))
    });
    scene.collector.write(&[]).exits(0);
    assert_eq!(scene.collector.written("aws").each("ScalingActivity", "/ActivityId"), ["recent"]);
}

#[test]
fn a_role_is_assumed_with_its_external_id() {
    let scene = scene(Vec::new(), |action, call| {
        let credentials = "<Credentials><AccessKeyId>ASSUMED</AccessKeyId><SecretAccessKey>test</SecretAccessKey>\
            <SessionToken>test</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>";
        let is_trusted = call.get("ExternalId") == "agreed";
        (action == "sts:AssumeRole")
            .then(|| if is_trusted { reply(call, credentials) } else { error(call, 403, "AccessDenied") })
    });
    let role = "--role-arn=arn:aws:iam::123456789012:role/podberth";
    scene.collector.write(&[role]).exits(3).complains("cannot assume the role");
    assert!(scene.collector.written("kubernetes").is_collected("Node"), "the other half is still delivered");
    assert!(scene.collector.written("aws").collection.is_null());

    scene.collector.write(&[role, "--external-id", "agreed"]).exits(0);
    let is_assumed = |call: &Call| call.authorization.contains("Credential=ASSUMED/");
    assert!(scene.aws.calls().iter().all(|call| is_assumed(call) != (action(call) == "sts:AssumeRole")));
}

#[test]
fn a_named_profile_comes_before_the_environment() {
    let scene = scene(Vec::new(), |_, _| None);
    let folder = scene.collector.scratch.path().join(".aws");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("credentials"), "[ops]\naws_access_key_id = OPS\naws_secret_access_key = test\n")
        .unwrap();
    scene.collector.write(&["--profile", "typo"]).exits(3).complains("cannot get AWS credentials");
    scene.collector.write(&["--profile", "ops"]).exits(0);
    assert!(scene.aws.calls().iter().all(|call| call.authorization.contains("Credential=OPS/")));
}

#[test]
fn aws_is_read_on_its_own_interval() {
    let scene = scene(Vec::new(), |_, _| None);
    let mut running = scene.collector.start(scene.collector.to_folder(&["--every", "1s"]));
    running.until("both halves", |log| log.contains("AWS: wrote") && log.matches("Kubernetes: wrote").count() > 2);
    running.stop();
    assert_eq!(scene.calls(GROUPS).len(), 1);

    let mut running = scene.collector.start(scene.collector.to_folder(&["--every", "1h", "--aws-every", "1s"]));
    running.until("AWS again", |log| log.matches("AWS: wrote").count() > 1);
    assert_eq!(running.stop().matches("Kubernetes: wrote").count(), 1);
}
