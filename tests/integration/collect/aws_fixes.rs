//! The `aws` commands that an audit prints, run as printed by the real AWS CLI against moto.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Collector, autoscaler, cluster::grant, node};
use crate::{
    control_plane::ControlPlane,
    moto::Moto,
    server::{podberth, run},
};

const ROLE: &str = "arn:aws:iam::123456789012:role/nodes";
const ENABLED: (&str, &str) = ("k8s.io/cluster-autoscaler/enabled", "true");
const TEAM: (&str, &str) = ("k8s.io/cluster-autoscaler/node-template/label/team", "ci");
const MISSPELT: (&str, &str) = ("k8s.io/cluster-autoscaler/node-template/labels/team", "ci");
/// The CLI's shorthand cannot hold this, and a shell would act on it.
const ODD: &str = r#"it's "odd", a=b $(exit 1) `exit 1`; [x]"#;

/// Each finding, and the calls that its fix makes.
const EXPECTED: [(&str, &str, &[&str]); 7] = [
    ("asg-not-discovered", "hidden", &["create-or-update-tags"]),
    ("asg-label-tag-missing", "untagged", &["create-or-update-tags"]),
    ("asg-tag-malformed", "misspelt", &["delete-tags", "create-or-update-tags"]),
    ("asg-tag-malformed", ODD, &["delete-tags", "create-or-update-tags"]),
    ("group-at-max-size", ODD, &["update-auto-scaling-group"]),
    ("group-at-max-size", "full", &["update-auto-scaling-group"]),
    ("group-at-max-size", "managed", &["update-nodegroup-config"]),
];

fn managed() -> Value {
    json!({"clusterName": "prod", "nodegroupName": "managed"})
}

/// Gives the name of the managed group's ASG.
fn fill(moto: &Moto) -> String {
    let script = "#!/bin/bash\n/etc/eks/bootstrap.sh prod --kubelet-extra-args '--node-labels=team=ci'\n";
    let data =
        json!({"ImageId": "ami-12c6146b", "InstanceType": "m5.large", "UserData": BASE64_STANDARD.encode(script)});
    moto.aws("ec2 create-launch-template", json!({"LaunchTemplateName": "nodes", "LaunchTemplateData": data}));
    moto.aws("eks create-cluster", json!({"name": "prod", "roleArn": ROLE, "resourcesVpcConfig": {}}));
    let node_group = json!({
        "clusterName": "prod", "nodegroupName": "managed", "nodeRole": ROLE, "subnets": ["subnet-1"],
        "instanceTypes": ["m5.large"], "scalingConfig": {"minSize": 0, "maxSize": 1, "desiredSize": 1},
    });
    // moto names an ASG for the group, but does not make it.
    let created = moto.aws("eks create-nodegroup", node_group);
    let of_managed = created["nodegroup"]["resources"]["autoScalingGroups"][0]["name"].as_str().unwrap();
    for (name, desired, tags) in [
        ("hidden", 0, &[TEAM][..]),
        ("untagged", 0, &[ENABLED]),
        ("misspelt", 0, &[ENABLED, MISSPELT]),
        (ODD, 1, &[ENABLED, MISSPELT]),
        ("full", 1, &[ENABLED, TEAM]),
        (of_managed, 1, &[ENABLED, TEAM, ("eks:cluster-name", "prod"), ("eks:nodegroup-name", "managed")]),
    ] {
        let tags = tags.iter().chain(&[("kubernetes.io/cluster/prod", "owned")]);
        let tags: Value =
            tags.map(|(key, value)| json!({"Key": key, "Value": value, "PropagateAtLaunch": false})).collect();
        let group = json!({
            "AutoScalingGroupName": name, "MinSize": 0, "MaxSize": 1, "DesiredCapacity": desired, "Tags": tags,
            "AvailabilityZones": ["us-east-1a"], "LaunchTemplate": {"LaunchTemplateName": "nodes", "Version": "1"},
        });
        moto.aws("autoscaling create-auto-scaling-group", group);
    }
    of_managed.into()
}

/// The findings in a new collection. A build without the AWS SDK reads the CLI's output for that half.
fn audit(collector: &Collector, moto: &Moto) -> Vec<Value> {
    if cfg!(feature = "aws") {
        collector.write(&[]).exits(0);
    } else {
        collector.write(&["--only", "kubernetes"]).exits(0);
        for (command, input) in [
            ("autoscaling describe-auto-scaling-groups", json!({})),
            ("ec2 describe-launch-template-versions", json!({"LaunchTemplateName": "nodes"})),
            ("ec2 describe-instance-types", json!({"InstanceTypes": ["m5.large"]})),
            ("eks describe-nodegroup", managed()),
        ] {
            let file = collector.out().join(format!("{command}.json"));
            std::fs::write(file, moto.aws(command, input).to_string()).unwrap();
        }
    }
    let answer = run(podberth(&["audit", "--cluster", "prod", "-o", "json", "--from"]).arg(collector.out())).json();
    let is_of_tags_or_size = |code: &str| code.starts_with("asg-") || code == "group-at-max-size";
    let findings = answer["findings"].as_array().into_iter().flatten();
    findings.filter(|finding| is_of_tags_or_size(finding["code"].as_str().unwrap())).cloned().collect()
}

fn identity(finding: &Value) -> (&str, &str) {
    (finding["code"].as_str().unwrap(), finding["subject"]["name"].as_str().unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn the_printed_tag_and_size_commands_make_their_findings_go() {
    let account = tokio::task::spawn_blocking(|| {
        let moto = Moto::start();
        (fill(&moto), moto)
    });
    let plane = ControlPlane::start().await.unwrap();
    plane.api().create(&node("a", "aws:///us-east-1a/i-0123456789abcdef0")).await.unwrap();
    let mut autoscaler = autoscaler(&[&format!("--node-group-auto-discovery=asg:tag={}", ENABLED.0)]);
    autoscaler["status"] = json!({"replicas": 1, "readyReplicas": 1, "availableReplicas": 1});
    plane.api().create_with_status(&autoscaler).await.unwrap();
    let (kubeconfig, (of_managed, moto)) = (grant(&plane).await, account.await.unwrap());
    let collector = Collector::new(&kubeconfig, &moto.url);

    let findings = audit(&collector, &moto);
    let expected = BTreeSet::from(EXPECTED.map(|(code, group, _)| (code, group)));
    assert_eq!(findings.iter().map(identity).collect::<BTreeSet<_>>(), expected, "{findings:#?}");
    for (code, group, calls) in EXPECTED {
        let fix = &findings.iter().find(|it| identity(it) == (code, group)).unwrap()["fixes"][0];
        assert_eq!(fix["tried"], true, "{fix:#}");
        let commands: Vec<_> =
            fix["steps"].as_array().unwrap().iter().filter_map(|it| it["command"].as_str()).collect();
        assert_eq!(commands.iter().map(|it| it.split(' ').nth(2).unwrap()).collect::<Vec<_>>(), calls, "{fix:#}");
        for command in commands {
            assert_eq!(command.contains("--tags '[{"), (code, group) == ("asg-tag-malformed", ODD), "{command}");
            moto.shell(command).exits(0);
        }
    }
    // EKS passes a managed group's size on to its ASG, and moto does not.
    let size = moto.aws("eks describe-nodegroup", managed())["nodegroup"]["scalingConfig"]["maxSize"].take();
    moto.aws("autoscaling update-auto-scaling-group", json!({"AutoScalingGroupName": of_managed, "MaxSize": size}));

    assert_eq!(audit(&collector, &moto), [] as [Value; 0]);
    // The findings did not go because their groups did.
    let groups = moto.aws("autoscaling describe-auto-scaling-groups", json!({}))["AutoScalingGroups"].take();
    assert_eq!(groups.as_array().unwrap().len(), 6);
    for group in groups.as_array().unwrap() {
        let has =
            |(key, value)| group["Tags"].as_array().unwrap().iter().any(|it| it["Key"] == key && it["Value"] == value);
        assert_eq!(
            [ENABLED, TEAM, MISSPELT, ("kubernetes.io/cluster/prod", "owned")].map(has),
            [true, true, false, true]
        );
    }
}
