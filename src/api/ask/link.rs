//! Links to the page.

use crate::v1;

/// The address at which people reach the server, with no slash at its end. Empty if it is not known.
#[derive(Clone, Default)]
pub(in crate::api) struct Links(pub String);

impl Links {
    /// Every value is percent-encoded, so a name cannot end the link in any markup.
    pub fn to(&self, view: &str, cluster: &str, object: Option<&v1::ObjectRef>, at: Option<jiff::Timestamp>) -> String {
        if self.0.is_empty() {
            return String::new();
        }
        let (object, at) =
            (object.cloned().unwrap_or_default(), at.map(|time| format!("{time:.0}")).unwrap_or_default());
        let pairs = [
            ("cluster", cluster),
            ("kind", &object.kind),
            ("namespace", &object.namespace),
            ("name", &object.name),
            ("at", &at),
        ];
        let query =
            serde_urlencoded::to_string(Vec::from_iter(pairs.into_iter().filter(|(_, value)| !value.is_empty())));
        format!("{}/ui/{view}?{}", self.0, query.unwrap_or_default()).trim_end_matches('?').into()
    }
}
