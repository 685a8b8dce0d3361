//! What was read of pasted text, in the form in which it is sent: a pod or a message on each line, with tabs between
//! the fields. It is read back as it stands, since a second round of cleaning and guessing could change its meaning.

use std::fmt::Write as _;

use super::message;
use crate::model::{Ailment, Pasted, PastedPod, Speaker, is_dns_subdomain, is_label_value};

pub const HEADING: &str = "podberth.io/pasted:v1\n";
/// The last ones are kept, which in `kubectl describe` are the newest.
pub const MOST_MESSAGES: usize = 20;
pub const MOST_PODS: usize = 200;
const SPEAKERS: [(Speaker, &str); 4] = [
    (Speaker::Scheduler, "scheduler"),
    (Speaker::ClusterAutoscaler, "cluster-autoscaler"),
    (Speaker::Karpenter, "karpenter"),
    (Speaker::Fargate, "fargate"),
];

pub fn write(pasted: &Pasted) -> String {
    let mut out = String::from(HEADING);
    for PastedPod { namespace, name, owner, node, ailment } in &pasted.pods {
        let (kind, owner) = owner.clone().unwrap_or_default();
        _ = writeln!(out, "pod\t{namespace}\t{name}\t{node}\t{kind}\t{owner}");
        if let Some(ailment) = ailment {
            _ = writeln!(out, "ailment\t{}", ailment.reason());
        }
    }
    for message in &pasted.messages {
        let speaker = SPEAKERS.iter().find(|(speaker, _)| *speaker == message.speaker).map_or("", |(_, name)| name);
        _ = writeln!(out, "{speaker}\t{}", message.text);
    }
    out
}

/// Takes what follows the heading. Anyone may write this form, so it is held to the limits of any other text.
pub fn read(text: &str) -> Result<Pasted, String> {
    let mut pasted = Pasted::default();
    for (line, number) in text.lines().zip(2..) {
        add(line, &mut pasted)
            .filter(|()| pasted.pods.len() <= MOST_PODS && pasted.messages.len() <= MOST_MESSAGES)
            .ok_or_else(|| format!("line {number} is not as podberth writes it: give the original text"))?;
    }
    Ok(pasted)
}

fn add(line: &str, pasted: &mut Pasted) -> Option<()> {
    let is_name = |name: &str| name.is_empty() || is_dns_subdomain(name);
    match line.splitn(6, '\t').collect::<Vec<_>>()[..] {
        ["pod", namespace, name, node, kind, owner]
            if is_dns_subdomain(name) && [namespace, node, owner].into_iter().all(is_name) && is_label_value(kind) =>
        {
            let owner = (!owner.is_empty()).then(|| (kind.into(), owner.into()));
            pasted.pods.push(PastedPod {
                namespace: namespace.into(),
                name: name.into(),
                owner,
                node: node.into(),
                ailment: None,
            });
        }
        ["ailment", reason] => pasted.pods.last_mut()?.ailment = Some(Ailment::from_reason(reason)?),
        [name, text] if text.len() <= message::LONGEST_MESSAGE && !text.contains(char::is_control) => {
            let (speaker, _) = SPEAKERS.iter().find(|(_, known)| *known == name)?;
            pasted.messages.push(message::exactly(text, *speaker));
        }
        _ => return None,
    }
    Some(())
}
