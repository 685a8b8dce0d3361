//! What events say of a pod once it has a node.

use jiff::{SignedDuration, Span, SpanRelativeTo};

use super::layout;
use crate::model::{Ailment, PastedPod, is_dns_label, is_dns_subdomain};

/// The pod and its node, from the scheduler's `Successfully assigned shop/web-0 to NODE`.
pub fn assigned(record: &str) -> Option<PastedPod> {
    let words: Vec<&str> = record.split_once("Successfully assigned ")?.1.split_whitespace().take(3).collect();
    let [pod, "to", node] = words[..] else { return None };
    let ((namespace, name), node) = (pod.split_once('/')?, node.trim_end_matches(['"', '\'', ',', '.']));
    (is_dns_label(namespace) && is_dns_subdomain(name) && is_dns_subdomain(node)).then(|| PastedPod {
        namespace: namespace.into(),
        name: name.into(),
        node: node.into(),
        ..PastedPod::default()
    })
}

/// An event that names no pod is about the last one in the text.
pub fn note_ailment(pods: &mut [PastedPod], record: &str) {
    let named = layout::pod_of_event(record);
    let is_meant = |pod: &&mut PastedPod| named.as_ref().is_none_or(|named| named.name == pod.name);
    let Some(pod) = pods.iter_mut().rfind(is_meant).filter(|pod| !pod.node.is_empty() && layout::is_event(record))
    else {
        return;
    };
    // A container that crashes is started again and again, so a start does not show that this is over.
    let has_started = record.contains(" Started ") && !pod.ailment.is_some_and(Ailment::is_crash);
    pod.ailment = Ailment::in_text(record).or(pod.ailment.filter(|_| !has_started));
}

/// A StatefulSet's pod comes back under its name, so the events of two pods may read as one's.
pub fn is_waiting_again(pod: &PastedPod, records: &[String]) -> bool {
    let is_its_own = |record: &str| layout::pod_of_event(record).is_some_and(|it| it.name == pod.name);
    let newest = |words: &str| {
        let events = records.iter().enumerate().filter(|(_, record)| record.contains(words) && is_its_own(record));
        events.map(|(line, record)| (age(record), line)).rev().min_by_key(|(age, _)| *age)
    };
    match (newest("FailedScheduling"), newest("Successfully assigned")) {
        (Some((Some(refused), _)), Some((Some(placed), _))) => refused < placed,
        (Some((_, refused)), Some((_, placed))) => refused > placed,
        _ => false,
    }
}

/// Such as `2d3h`, in the column LAST SEEN.
fn age(record: &str) -> Option<SignedDuration> {
    let span: Span = record.split_whitespace().take(2).find_map(|word| word.parse().ok())?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}
