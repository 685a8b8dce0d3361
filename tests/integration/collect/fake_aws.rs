//! Auto Scaling, EC2, EKS, the price list and the quotas as they answer on the wire, for an account that has one of everything.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::fake::{Call, Fake};

/// Answers for the account wherever `special`, which is given the call's IAM action, does not.
pub fn start(mut special: impl FnMut(&str, &Call) -> Option<Response> + Send + 'static) -> Fake {
    Fake::start(move |call| special(&action(call), call).unwrap_or_else(|| usual(call)))
}

/// As IAM names it. The service is the one that the call was signed for.
pub fn action(call: &Call) -> String {
    let service = call.authorization.split('/').nth(3).unwrap();
    let operation = match call.path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["clusters", _] => "DescribeCluster",
        ["clusters", _, "node-groups"] => "ListNodegroups",
        ["clusters", _, "node-groups", _] => "DescribeNodegroup",
        ["clusters", _, "fargate-profiles"] => "ListFargateProfiles",
        ["clusters", _, "fargate-profiles", _] => "DescribeFargateProfile",
        _ => call.target.split_once('.').map_or(call.get("Action"), |(_, operation)| operation),
    };
    format!("{service}:{operation}")
}

pub fn reply(call: &Call, content: &str) -> Response {
    let name = call.get("Action");
    let result = if action(call).starts_with("ec2:") {
        content.into()
    } else {
        format!("<{name}Result>{content}</{name}Result>")
    };
    format!("<{name}Response>{result}</{name}Response>").into_response()
}

pub fn error(call: &Call, status: u16, code: &str) -> Response {
    let (status, xml) =
        (StatusCode::from_u16(status).unwrap(), format!("<Error><Code>{code}</Code><Message>no</Message></Error>"));
    match action(call).split(':').next() {
        Some("eks" | "pricing" | "servicequotas") => {
            (status, [("x-amzn-errortype", code)], Json(json!({"message": "no"}))).into_response()
        }
        Some("ec2") => (status, format!("<Response><Errors>{xml}</Errors></Response>")).into_response(),
        _ => (status, format!("<ErrorResponse>{xml}</ErrorResponse>")).into_response(),
    }
}

pub const OURS: (&str, &str) = ("kubernetes.io/cluster/prod", "owned");

pub fn group(name: &str, tags: &[(&str, &str)], more: &str) -> String {
    let tags: String =
        tags.iter().map(|(key, value)| format!("<member><Key>{key}</Key><Value>{value}</Value></member>")).collect();
    format!("<member><AutoScalingGroupName>{name}</AutoScalingGroupName><Tags>{tags}</Tags>{more}</member>")
}

pub fn member(id: &str) -> String {
    format!(
        "<Instances><member><InstanceId>{id}</InstanceId><LifecycleState>InService</LifecycleState></member></Instances>"
    )
}

pub fn groups(call: &Call, groups: &[String], next: &str) -> Response {
    let next = if next.is_empty() { String::new() } else { format!("<NextToken>{next}</NextToken>") };
    reply(call, &format!("<AutoScalingGroups>{}</AutoScalingGroups>{next}", groups.concat()))
}

fn usual(call: &Call) -> Response {
    let name = call.path.rsplit('/').next().unwrap();
    let set = |set: &str, item: &str| reply(call, &format!("<{set}><item>{item}</item></{set}>"));
    match action(call).split_once(':').unwrap().1 {
        "DescribeAutoScalingGroups" => {
            let template = "<LaunchTemplate><LaunchTemplateId>lt-1</LaunchTemplateId></LaunchTemplate>";
            let legacy =
                "<LaunchConfigurationName>old</LaunchConfigurationName><VPCZoneIdentifier>subnet-1</VPCZoneIdentifier>";
            groups(
                call,
                &[group("general", &[OURS], &(member("i-1") + template)), group("legacy", &[OURS], legacy)],
                "",
            )
        }
        "DescribeLaunchConfigurations" => reply(
            call,
            "<LaunchConfigurations><member><LaunchConfigurationName>old</LaunchConfigurationName></member></LaunchConfigurations>",
        ),
        "DescribeLaunchTemplateVersions" => {
            let id = call.get("LaunchTemplateId");
            set(
                "launchTemplateVersionSet",
                &format!("<launchTemplateId>{id}</launchTemplateId><versionNumber>1</versionNumber>"),
            )
        }
        "DescribeInstances" => {
            set("reservationSet", "<instancesSet><item><instanceId>i-1</instanceId></item></instancesSet>")
        }
        "DescribeInstanceTypes" => set("instanceTypeSet", "<instanceType>m5.large</instanceType><vCpuInfo/>"),
        "DescribeCapacityReservations" => set(
            "capacityReservationSet",
            "<capacityReservationId>cr-1</capacityReservationId><availableInstanceCount>2</availableInstanceCount>",
        ),
        "DescribeSubnets" => set("subnetSet", "<subnetId>subnet-1</subnetId>"),
        "DescribeSpotPriceHistory" => set(
            "spotPriceHistorySet",
            "<instanceType>m5.large</instanceType><availabilityZone>eu-west-1a</availabilityZone><spotPrice>0.04</spotPrice>",
        ),
        "GetProducts" => {
            let price = json!({"priceDimensions": {"a": {"unit": "Hrs", "pricePerUnit": {"USD": "0.107"}}}});
            let attributes = json!({"instanceType": "m5.large", "operatingSystem": "Linux", "tenancy": "Shared"});
            let product = json!({"product": {"attributes": attributes}, "terms": {"OnDemand": {"a": price}}});
            Json(json!({"PriceList": [product.to_string()]})).into_response()
        }
        "ListServiceQuotas" => {
            let quota = |code, value| json!({"ServiceCode": "ec2", "QuotaCode": code, "Value": value});
            Json(json!({"Quotas": [quota("L-1216C47A", 64.0), quota("L-0263D0A3", 5.0)]})).into_response()
        }
        "DescribeCluster" => Json(
            json!({"cluster": {"name": name, "arn": format!("arn:aws:eks:eu-west-1:123456789012:cluster/{name}")}}),
        )
        .into_response(),
        "ListNodegroups" => Json(json!({"nodegroups": ["managed"]})).into_response(),
        "DescribeNodegroup" => {
            let resources = json!({"autoScalingGroups": [{"name": format!("eks-{name}")}]});
            Json(json!({"nodegroup": {"nodegroupName": name, "clusterName": "prod", "resources": resources}}))
                .into_response()
        }
        "ListFargateProfiles" => Json(json!({"fargateProfileNames": ["batch"]})).into_response(),
        "DescribeFargateProfile" => {
            Json(json!({"fargateProfile": {"fargateProfileName": name, "clusterName": "prod"}})).into_response()
        }
        _ => reply(call, ""),
    }
}
