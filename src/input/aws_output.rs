//! Tells the AWS CLI's outputs by their content, since they name no kind.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::value::RawValue;

use crate::model::Kind;

/// How the objects of one kind are found and named.
struct Layout {
    kind: Kind,
    /// The keys that lead to the objects, through any lists on the way.
    found_at: &'static [&'static str],
    /// Two fields that tell an object which `--query` has taken out of its list.
    signature: [&'static str; 2],
    /// JSON pointers to the parts of the name.
    named_by: &'static [&'static str],
}

#[rustfmt::skip]
const LAYOUTS: &[Layout] = &[
    Layout { kind: Kind::EksCluster, found_at: &["cluster"],
        signature: ["arn", "platformVersion"], named_by: &["/name"] },
    Layout { kind: Kind::AutoScalingGroup, found_at: &["AutoScalingGroups"],
        signature: ["AutoScalingGroupName", "MaxSize"], named_by: &["/AutoScalingGroupName"] },
    Layout { kind: Kind::ScalingActivity, found_at: &["Activities"],
        signature: ["ActivityId", "StatusCode"], named_by: &["/ActivityId"] },
    Layout { kind: Kind::LaunchTemplateVersion, found_at: &["LaunchTemplateVersions"],
        signature: ["LaunchTemplateData", "VersionNumber"], named_by: &["/LaunchTemplateId", "/VersionNumber"] },
    Layout { kind: Kind::LaunchConfiguration, found_at: &["LaunchConfigurations"],
        signature: ["LaunchConfigurationName", "ImageId"], named_by: &["/LaunchConfigurationName"] },
    Layout { kind: Kind::Instance, found_at: &["Reservations", "Instances"],
        signature: ["InstanceId", "Placement"], named_by: &["/InstanceId"] },
    Layout { kind: Kind::InstanceType, found_at: &["InstanceTypes"],
        signature: ["InstanceType", "VCpuInfo"], named_by: &["/InstanceType"] },
    Layout { kind: Kind::InstanceTypeOffering, found_at: &["InstanceTypeOfferings"],
        signature: ["InstanceType", "LocationType"], named_by: &["/InstanceType", "/Location"] },
    Layout { kind: Kind::OnDemandPrice, found_at: &["PriceList"],
        signature: ["product", "terms"], named_by: &["/product/attributes/instanceType"] },
    Layout { kind: Kind::SpotPrice, found_at: &["SpotPriceHistory"],
        signature: ["InstanceType", "SpotPrice"], named_by: &["/InstanceType", "/AvailabilityZone"] },
    Layout { kind: Kind::ServiceQuota, found_at: &["Quotas"],
        signature: ["QuotaCode", "Value"], named_by: &["/QuotaCode"] },
    Layout { kind: Kind::ServiceQuota, found_at: &["Quota"],
        signature: ["QuotaCode", "Value"], named_by: &["/QuotaCode"] },
    Layout { kind: Kind::CapacityReservation, found_at: &["CapacityReservations"],
        signature: ["CapacityReservationId", "AvailableInstanceCount"], named_by: &["/CapacityReservationId"] },
    Layout { kind: Kind::Subnet, found_at: &["Subnets"],
        signature: ["SubnetId", "AvailableIpAddressCount"], named_by: &["/SubnetId"] },
    Layout { kind: Kind::NodeGroup, found_at: &["nodegroup"],
        signature: ["nodegroupName", "scalingConfig"], named_by: &["/nodegroupName"] },
    Layout { kind: Kind::FargateProfile, found_at: &["fargateProfile"],
        signature: ["fargateProfileName", "selectors"], named_by: &["/fargateProfileName"] },
];

/// Outputs that only name things. An empty one still says that there are none of a kind.
const LISTINGS: &[(&str, Option<Kind>)] = &[
    ("nodegroups", Some(Kind::NodeGroup)),
    ("fargateProfileNames", Some(Kind::FargateProfile)),
    ("LaunchTemplates", None),
    ("AutoScalingInstances", None),
    ("clusters", None),
];

#[derive(Default)]
pub(super) struct Output<'j> {
    /// Empty for an output that holds nothing to use.
    pub objects: Vec<(Kind, Vec<Cow<'j, str>>)>,
    pub has_next_page: bool,
}

/// `None` if the document is no output that is known.
pub(super) fn read(json: &str) -> Option<Output<'_>> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    let field = |name: &str| fields.get(name).map(|value| value.get());
    if let Some(layout) = LAYOUTS.iter().find(|layout| layout.signature.iter().all(|name| field(name).is_some())) {
        return Some(Output { objects: vec![(layout.kind, vec![json.into()])], has_next_page: false });
    }
    let objects_of = |layout: &Layout| {
        let (first, rest) = layout.found_at.split_first()?;
        let objects = found_at(field(first)?, rest)?.into_iter().map(Cow::Borrowed);
        // The pricing API gives each product as JSON inside a string.
        let quoted =
            (layout.kind == Kind::OnDemandPrice).then(|| serde_json::from_str::<Vec<String>>(field(first)?).ok());
        Some((layout.kind, objects.chain(quoted.flatten().into_iter().flatten().map(Cow::Owned)).collect()))
    };
    let mut objects: Vec<_> = LAYOUTS.iter().filter_map(objects_of).collect();
    if objects.is_empty() {
        let names = |key| serde_json::from_str::<Vec<&RawValue>>(field(key)?).ok();
        let (names, kind) = LISTINGS.iter().find_map(|(key, kind)| Some((names(key)?, *kind)))?;
        objects.extend(kind.filter(|_| names.is_empty()).map(|kind| (kind, Vec::new())));
    }
    let is_token = |token: &str| token.starts_with('"') && token != "\"\"";
    Some(Output { objects, has_next_page: ["NextToken", "nextToken"].into_iter().filter_map(field).any(is_token) })
}

/// Whether a text's first key is one that opens an output.
pub(super) fn opens(text: &str) -> bool {
    let key = text.trim_start_matches(['{', '"', ' ', '\t', '\r', '\n']).split(['"', ':']).next();
    LAYOUTS.iter().any(|layout| layout.found_at.first().copied() == key)
}

/// JSON pointers to the parts of an object's name. `None` for a kind that has `metadata.name`.
pub(super) fn named_by(kind: Kind) -> Option<&'static [&'static str]> {
    LAYOUTS.iter().find(|layout| layout.kind == kind).map(|layout| layout.named_by)
}

/// The objects at the end of a path of keys. `None` if the first key is absent, which differs from an empty list.
fn found_at<'j>(json: &'j str, path: &[&str]) -> Option<Vec<&'j str>> {
    match (json.as_bytes().first()?, path) {
        (b'[', _) => {
            let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            let objects = items.into_iter().map(RawValue::get).filter(|item| item.starts_with('{'));
            Some(objects.filter_map(|object| found_at(object, path)).flatten().collect())
        }
        (b'{', []) => Some(vec![json]),
        (b'{', [key, rest @ ..]) => {
            found_at(serde_json::from_str::<BTreeMap<String, &RawValue>>(json).ok()?.remove(*key)?.get(), rest)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_are_found_through_lists_and_an_empty_list_is_not_an_absent_one() {
        let path = ["Reservations", "Instances"];
        let output = r#"{"Reservations": [{"Instances": [{"a":1}, {"a":2}]}, {"Instances": [{"a":3}]}]}"#;
        assert_eq!(found_at(output, &path), Some(vec![r#"{"a":1}"#, r#"{"a":2}"#, r#"{"a":3}"#]));
        assert_eq!(found_at(r#"{"nodegroup": {"a":1}}"#, &["nodegroup"]), Some(vec![r#"{"a":1}"#]));
        assert_eq!(found_at(r#"{"Reservations": []}"#, &path), Some(vec![]));
        assert_eq!(found_at(r#"{"Subnets": []}"#, &path), None);
    }
}
