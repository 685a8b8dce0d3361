//! Pasted text: `kubectl describe pod` output, events, or one message, however a terminal or a chat has mangled it.
//!
//! Only the pod's name, namespace, owner and node, its scheduling messages and the kind of any later trouble are read.

mod layout;
mod message;
mod phrase;
mod reason;
mod sequel;
mod stripped;
#[cfg(test)]
mod tests;

use self::stripped::{MOST_MESSAGES, MOST_PODS};
use super::{error::ReadError, text::Text};
use crate::model::{Pasted, PastedPod};
pub use message::read_messages;

const LARGEST_TEXT: u64 = 1 << 20;

pub fn read_pasted(name: &str, bytes: &[u8]) -> Result<Pasted, ReadError> {
    let text = Text::open(bytes, LARGEST_TEXT).and_then(Text::into_string).map_err(|it| ReadError::new(name, it))?;
    let pasted = match text.strip_prefix(stripped::HEADING) {
        Some(lines) => stripped::read(lines).map_err(|cause| ReadError::new(name, cause))?,
        None => search(&text),
    };
    if pasted == Pasted::default() {
        let expected = "expected `kubectl describe pod` output, or a FailedScheduling or NotTriggerScaleUp message";
        return Err(ReadError::new(name, format!("it names no pod and has no scheduling message: {expected}")));
    }
    Ok(pasted)
}

fn search(text: &str) -> Pasted {
    let (mut described, records) = layout::split(text);
    described.truncate(MOST_PODS);
    let mut pasted = Pasted { pods: described, messages: Vec::new() };
    for record in &records {
        let messages = read_messages(record);
        let pod = layout::pod_of_event(record).filter(|_| !messages.is_empty());
        pasted.pods.extend(pod.filter(|pod| pasted.pods.iter().all(|known| !is_same(known, pod))));
        if let Some(placed) = sequel::assigned(record) {
            match pasted.pods.iter_mut().find(|known| is_same(&placed, known)) {
                Some(known) => (known.namespace, known.node) = (placed.namespace, placed.node),
                None => pasted.pods.push(placed),
            }
        }
        pasted.pods.truncate(MOST_PODS);
        sequel::note_ailment(&mut pasted.pods, record);
        for message in messages {
            pasted.messages.retain(|earlier| *earlier != message);
            pasted.messages.push(message);
            pasted.messages.drain(..pasted.messages.len().saturating_sub(MOST_MESSAGES));
        }
    }
    for pod in pasted.pods.iter_mut().filter(|pod| sequel::is_waiting_again(pod, &records)) {
        *pod = PastedPod { node: "".into(), ailment: None, ..pod.clone() };
    }
    pasted
}

fn is_same(known: &PastedPod, other: &PastedPod) -> bool {
    known.name == other.name && (known.namespace == other.namespace || other.namespace.is_empty())
}

/// The text as it may leave the machine: what is read of it, and nothing else.
pub fn strip_pasted(name: &str, bytes: &[u8]) -> Result<String, ReadError> {
    Ok(stripped::write(&read_pasted(name, bytes)?))
}
