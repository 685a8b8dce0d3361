//! The chain from what a pod lacks to something that a person can change.

use super::{
    message::{Message, STAND_IN},
    meta::ObjectRef,
};

/// One thing in the chain, and what is the matter with it. Each link is so because of the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub subject: ObjectRef,
    pub state: LinkState,
    /// A clause that can follow "because".
    pub message: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkState {
    /// It lacks what the pod needs. Every chain starts so.
    Lacking,
    Missing,
    /// A DaemonSet makes no pod for the node.
    KeptOff,
    Unscheduled,
    Failing,
    /// It looks well, and does not deliver.
    Idle,
    Misconfigured,
    AtLimit,
}

impl Link {
    /// All of the message tells of the subject, so it is only for those who may see that.
    pub fn new(subject: &ObjectRef, state: LinkState, message: Message) -> Self {
        let message = message.about([subject.clone()], format!("{STAND_IN} is not doing its part"));
        Self { subject: subject.clone(), state, message }
    }
}
