//! Tells the AWS CLI's outputs by their content, since they name no kind.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::Kind;

/// Two fields that tell an object which `--query` has taken out of its list.
const SIGNATURES: &[(Kind, [&str; 2])] = &[
    (Kind::EksCluster, ["arn", "platformVersion"]),
    (Kind::AutoScalingGroup, ["AutoScalingGroupName", "MaxSize"]),
    (Kind::ScalingActivity, ["ActivityId", "StatusCode"]),
    (Kind::LaunchTemplateVersion, ["LaunchTemplateData", "VersionNumber"]),
    (Kind::LaunchConfiguration, ["LaunchConfigurationName", "ImageId"]),
    (Kind::Instance, ["InstanceId", "Placement"]),
    (Kind::InstanceType, ["InstanceType", "VCpuInfo"]),
    (Kind::InstanceTypeOffering, ["InstanceType", "LocationType"]),
    (Kind::Subnet, ["SubnetId", "AvailableIpAddressCount"]),
    (Kind::NodeGroup, ["nodegroupName", "scalingConfig"]),
    (Kind::FargateProfile, ["fargateProfileName", "selectors"]),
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
    pub objects: Vec<(Kind, Vec<&'j str>)>,
    pub has_next_page: bool,
}

/// `None` if the document is no output that is known.
pub(super) fn read(json: &str) -> Option<Output<'_>> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    let field = |name: &str| fields.get(name).map(|value| value.get());
    if let Some((kind, _)) = SIGNATURES.iter().find(|(_, names)| names.iter().all(|name| field(name).is_some())) {
        return Some(Output { objects: vec![(*kind, vec![json])], has_next_page: false });
    }
    let of_kind = |&kind: &Kind| {
        let (first, rest) = kind.row().found_at.split_first()?;
        Some((kind, found_at(field(first)?, rest)?))
    };
    let mut objects: Vec<_> = Kind::ALL.iter().filter_map(of_kind).collect();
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
    Kind::ALL.iter().any(|kind| kind.row().found_at.first().is_some_and(|first| Some(*first) == key))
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
