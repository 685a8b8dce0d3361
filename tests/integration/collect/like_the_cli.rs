//! The collector and the AWS CLI, reading one account, give the same objects.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Collector, fake::Fake};
use crate::{
    moto::Moto,
    server::{Server, run},
};

const ROLE: &str = "arn:aws:iam::123456789012:role/nodes";
const IMAGE: &str = "ami-12c6146b";

/// Gives the id of the one subnet that is used.
fn fill(moto: &Moto) -> Value {
    let subnet = moto.aws("ec2 describe-subnets", json!({}))["Subnets"][0]["SubnetId"].take();
    let script =
        "#!/bin/bash\n/etc/eks/bootstrap.sh prod --kubelet-extra-args '--register-with-taints=a=b:NoSchedule'\n";
    let requirements = json!({
        "VCpuCount": {"Min": 2, "Max": 8}, "MemoryMiB": {"Min": 4096}, "AcceleratorCount": {"Min": 1},
        "AcceleratorTypes": ["gpu"], "AcceleratorManufacturers": ["nvidia"], "ExcludedInstanceTypes": ["p2.*"],
    });
    let data = json!({
        "ImageId": IMAGE, "InstanceType": "m5.large", "UserData": BASE64_STANDARD.encode(script),
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80}}],
    });
    moto.aws("ec2 create-launch-template", json!({"LaunchTemplateName": "nodes", "LaunchTemplateData": data}));
    let data = json!({"ImageId": IMAGE, "InstanceRequirements": requirements, "InstanceMarketOptions": {"MarketType": "spot"}});
    moto.aws("ec2 create-launch-template-version", json!({"LaunchTemplateName": "nodes", "LaunchTemplateData": data}));
    let configuration = json!({
        "LaunchConfigurationName": "legacy", "ImageId": IMAGE, "InstanceType": "t3.medium", "SpotPrice": "0.1",
        "UserData": script, "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 20}}],
    });
    moto.aws("autoscaling create-launch-configuration", configuration);
    // The default version is used by the policy, and the latest only by an override.
    let mixed = json!({
        "LaunchTemplate": {
            "LaunchTemplateSpecification": {"LaunchTemplateName": "nodes", "Version": "$Default"},
            "Overrides": [
                {"InstanceType": "m5.large", "WeightedCapacity": "2"},
                {"InstanceType": "m6g.large", "LaunchTemplateSpecification": {"LaunchTemplateName": "nodes", "Version": "$Latest"}},
            ],
        },
        "InstancesDistribution": {"OnDemandBaseCapacity": 1, "OnDemandPercentageAboveBaseCapacity": 25},
    });
    for (name, size, field, launch) in
        [("legacy", 1, "LaunchConfigurationName", json!("legacy")), ("mixed", 0, "MixedInstancesPolicy", mixed)]
    {
        let group = json!({
            "AutoScalingGroupName": name, "MinSize": size, "MaxSize": 4, "VPCZoneIdentifier": subnet, field: launch,
            "Tags": [{"Key": "kubernetes.io/cluster/prod", "Value": "owned"}, {"Key": "empty", "Value": ""}],
        });
        moto.aws("autoscaling create-auto-scaling-group", group);
    }
    moto.aws("autoscaling suspend-processes", json!({"AutoScalingGroupName": "mixed", "ScalingProcesses": ["Launch"]}));
    moto.aws(
        "eks create-cluster",
        json!({"name": "prod", "roleArn": ROLE, "resourcesVpcConfig": {"subnetIds": [subnet]}}),
    );
    let node_group = json!({
        "clusterName": "prod", "nodegroupName": "managed", "nodeRole": ROLE, "subnets": [subnet], "capacityType": "SPOT",
        "labels": {"team": "a"}, "tags": {"cost": "a"}, "launchTemplate": {"name": "nodes", "version": "1"},
        "taints": [{"key": "a", "value": "b", "effect": "NO_SCHEDULE"}, {"key": "c", "effect": "NO_EXECUTE"}],
    });
    moto.aws("eks create-nodegroup", node_group);
    let profile = json!({
        "clusterName": "prod", "fargateProfileName": "batch", "podExecutionRoleArn": ROLE, "subnets": [subnet],
        "selectors": [{"namespace": "batch-*", "labels": {"on": "fargate"}}],
    });
    moto.aws("eks create-fargate-profile", profile);
    subnet
}

#[tokio::test(flavor = "multi_thread")]
async fn collecting_gives_what_reading_the_cli_s_output_gives() {
    let (moto, cluster) = (Moto::start(), Fake::unused());
    let subnet = fill(&moto);
    let collector = Collector::of_fake(&cluster.url, &moto.url);
    let files = collector.scratch.path().join("cli");
    fs::create_dir(&files).unwrap();
    for (command, input) in [
        ("autoscaling describe-auto-scaling-groups", json!({})),
        ("autoscaling describe-launch-configurations", json!({})),
        ("ec2 describe-launch-template-versions", json!({"LaunchTemplateName": "nodes"})),
        ("ec2 describe-instances", json!({})),
        ("ec2 describe-instance-types", json!({})),
        ("ec2 describe-instance-type-offerings", json!({"LocationType": "availability-zone"})),
        ("ec2 describe-spot-price-history", json!({"ProductDescriptions": ["Linux/UNIX"]})),
        ("ec2 describe-subnets", json!({"SubnetIds": [subnet]})),
        ("eks describe-cluster", json!({"name": "prod"})),
        ("eks describe-nodegroup", json!({"clusterName": "prod", "nodegroupName": "managed"})),
        ("eks describe-fargate-profile", json!({"clusterName": "prod", "fargateProfileName": "batch"})),
    ] {
        fs::write(files.join(format!("{command}.json")), moto.aws(command, input).to_string()).unwrap();
    }

    let server = Server::start();
    server.run(&["ingest", files.to_str().unwrap(), "--cluster", "from-files"]).exits(0);
    run(&mut collector.command(&["--only", "aws", "--region", "us-east-1", "--server", &server.url])).exits(0);
    assert!(cluster.calls().is_empty());
    let mut database = server.database().await;
    let unmatched = "SELECT concat_ws(' ', min(clusters.name), kind, contents.name, min(body))
                     FROM contents JOIN clusters ON clusters.id = cluster_id
                     GROUP BY hash, kind, contents.name HAVING count(*) <> 2 ORDER BY 1 LIMIT 20";
    let unmatched: Vec<String> = sqlx::query_scalar(unmatched).fetch_all(&mut database).await.unwrap();
    assert!(unmatched.is_empty(), "{}", unmatched.join("\n"));
    let kinds = sqlx::query_scalar("SELECT count(DISTINCT kind) FROM contents").fetch_one(&mut database).await;
    assert_eq!(kinds.ok(), Some(11_i64), "each file gave objects");
}
