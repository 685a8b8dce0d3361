//! Links to the page.

use jiff::Timestamp;

use crate::v1;

/// A view of the page. The strings are the names of clusters.
pub(super) enum View<'a> {
    Fleet,
    Place,
    Cluster(&'a str),
    History(&'a str),
    Workload(&'a str, Option<&'a v1::ObjectRef>),
    /// Those that lasted at the time, of one workload or group or of any.
    Incidents(&'a str, Option<&'a v1::ObjectRef>),
}

/// The address at which people reach the server, with no slash at its end. Empty if it is not known.
#[derive(Clone)]
pub struct Links(pub String);

impl Links {
    /// Every value is percent-encoded, so a name cannot end the link in any markup.
    pub(super) fn to(&self, view: View, at: Option<Timestamp>) -> String {
        if self.0.is_empty() {
            return String::new();
        }
        let (path, cluster, object) = match view {
            View::Fleet => ("", "", None),
            View::Place => ("place", "", None),
            View::Cluster(cluster) => ("cluster", cluster, None),
            View::History(cluster) => ("history", cluster, None),
            View::Workload(cluster, workload) => ("workload", cluster, workload),
            View::Incidents(cluster, subject) => ("incidents", cluster, subject),
        };
        let v1::ObjectRef { kind, namespace, name } = object.cloned().unwrap_or_default();
        // An incident is shown whole, and its time must not be rounded to before its beginning.
        let (key, at) = match at {
            Some(time) if path == "incidents" => ("during", time.to_string()),
            at => ("at", at.map(|time| format!("{time:.0}")).unwrap_or_default()),
        };
        let mut pairs =
            vec![("cluster", cluster), ("kind", &kind), ("namespace", &namespace), ("name", &name), (key, &at)];
        pairs.retain(|(_, value)| !value.is_empty());
        let query = serde_urlencoded::to_string(pairs).unwrap_or_default();
        format!("{}/ui/{path}?{query}", self.0).trim_end_matches('?').into()
    }
}
