//! The API server's checks on fields of a pod that podberth does not keep. They go by which fields are present.

use serde_json::Value;

use crate::model::Refusal;

const NOT_ON_WINDOWS: &str = "appArmorProfile seLinuxOptions seccompProfile fsGroup fsGroupChangePolicy sysctls runAsUser \
    runAsGroup supplementalGroups supplementalGroupsPolicy seLinuxChangePolicy capabilities readOnlyRootFilesystem \
    privileged allowPrivilegeEscalation procMount";

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn containers<'a>(spec: &'a Value, path: &'a str) -> impl Iterator<Item = (String, &'a Value)> {
    let of_list = move |list: &'static str| {
        items(&spec[list]).iter().enumerate().map(move |(at, container)| (format!("{path}.{list}[{at}]"), container))
    };
    ["initContainers", "containers"].into_iter().flat_map(of_list)
}

/// The fields that `spec.os` forbids. `path` is where the spec lies in the object.
pub(super) fn against_os(spec: &Value, path: &str) -> Vec<Refusal> {
    let (os, forbidden) = match spec["os"]["name"].as_str() {
        _ if !spec["os"].is_object() => return Vec::new(),
        Some(os @ "linux") => (os, "windowsOptions"),
        Some(os @ "windows") => (os, NOT_ON_WINDOWS),
        _ => return vec![Refusal::invalid(format!("{path}.os.name"), "it must be linux or windows")],
    };
    let is_set = |value: &Value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty());
    let mut fields = Vec::new();
    for (path, holder) in [(path.to_owned(), spec)].into_iter().chain(containers(spec, path)) {
        let set = forbidden.split(' ').filter(|name| is_set(&holder["securityContext"][name]));
        fields.extend(set.map(|name| format!("{path}.securityContext.{name}")));
    }
    if os == "windows" {
        let switched_on = ["hostPID", "hostIPC"].into_iter().filter(|name| spec[name] == true);
        let set = ["hostUsers", "shareProcessNamespace"].into_iter().filter(|name| is_set(&spec[name]));
        fields.extend(switched_on.chain(set).map(|name| format!("{path}.{name}")));
    }
    fields.into_iter().map(|field| Refusal::invalid(field, format!("it cannot be set when spec.os is {os}"))).collect()
}

/// Faults in the pod's device claims, and in its containers' uses of them.
pub(super) fn in_claims(spec: &Value, path: &str) -> Vec<Refusal> {
    let (claims, mut faults) = (items(&spec["resourceClaims"]), Vec::new());
    for (at, claim) in claims.iter().enumerate() {
        let field = format!("{path}.resourceClaims[{at}]");
        if claim["resourceClaimName"].is_null() == claim["resourceClaimTemplateName"].is_null() {
            faults.push(Refusal::invalid(field, "it needs one of resourceClaimName and resourceClaimTemplateName"));
        } else if claim["name"].is_string() && claims[..at].iter().any(|earlier| earlier["name"] == claim["name"]) {
            faults.push(Refusal::invalid(field, format!("the name {} is listed twice", claim["name"])));
        }
    }
    for (path, container) in containers(spec, path) {
        let used = items(&container["resources"]["claims"]).iter().map(|used| &used["name"]);
        let unlisted = used.filter(|name| name.is_string() && claims.iter().all(|claim| claim["name"] != **name));
        faults.extend(unlisted.map(|name| {
            Refusal::invalid(
                format!("{path}.resources.claims"),
                format!("{name} is not among the pod's resourceClaims"),
            )
        }));
    }
    faults
}

/// What `hostnameOverride` cannot go with.
pub(super) fn in_hostname(spec: &Value, path: &str) -> Option<Refusal> {
    spec["hostnameOverride"].as_str()?;
    let other = ["hostNetwork", "setHostnameAsFQDN"].into_iter().find(|field| spec[field] == true)?;
    Some(Refusal::invalid(format!("{path}.hostnameOverride"), format!("it cannot be set when {other} is true")))
}
