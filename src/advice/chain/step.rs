//! What a provider is asked, and what it answers.

use std::sync::Arc;

use crate::{
    engine::{
        Cluster,
        index::{GroupEntry, NodeId, PodEntry},
    },
    model::{
        Blocker, Cause, Change, GroupVerdict, GrowthGate, Link, LinkState, Message, Node, NodeEdit, ObjectRef, PodSpec,
        Str, View, message,
    },
};

/// One blocker in its surroundings.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub cluster: &'a Cluster,
    pub pod: &'a PodEntry,
    /// The spec of the template that the pod is made from.
    pub stated: Option<&'a PodSpec>,
    pub group: Option<&'a GroupEntry>,
    pub verdict: Option<&'a GroupVerdict>,
    pub blocker: &'a Blocker,
}

/// One thing that keeps a pod off one existing node.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub cluster: &'a Cluster,
    pub node: &'a Arc<Node>,
    pub cause: &'a Cause,
}

/// Finds who should supply what a blocker lacks, and what is the matter with that.
pub type Provider = fn(Scene) -> Option<Step>;

pub struct Step {
    /// What is lacking. It is told only at the head of a chain.
    pub symptom: Link,
    pub state: State,
    /// What the provider would do once it worked, for a trial to go on from.
    pub supplied: Vec<Change>,
    /// The snapshot points to it, and does not prove it.
    pub is_guess: bool,
}

/// How a provider is doing.
pub struct State {
    pub link: Link,
    pub next: Next,
}

pub enum Next {
    Root(Root),
    /// Its own pods have no node, so it is judged in turn.
    Unscheduled(ObjectRef),
    /// A DaemonSet that makes no pod for a node. To meet any one of the lists is enough.
    KeptOff {
        daemon: ObjectRef,
        node: Arc<Node>,
        alternatives: Vec<Vec<Cause>>,
    },
}

/// Where the fix belongs.
pub enum Root {
    /// The search for the workload's own fixes reaches it.
    Searched,
    Gate {
        gate: GrowthGate,
        group: Str,
    },
    /// Another workload needs a node.
    Workload(ObjectRef),
    /// A DaemonSet needs a pod on this node.
    Daemon {
        daemon: ObjectRef,
        node: Arc<Node>,
        causes: Vec<Cause>,
    },
    /// Nothing in the snapshot can be changed to try it.
    Advice {
        text: Message,
        command: Option<Command>,
    },
}

/// One for kubectl.
pub struct Command {
    pub description: &'static str,
    pub verb: &'static str,
    pub object: ObjectRef,
    pub options: &'static [&'static str],
}

impl Scene<'_> {
    /// The node of the snapshot that the blocker is about.
    pub fn node(&self) -> Option<(NodeId, &Arc<Node>)> {
        let id = self.cluster.nodes.find(&self.blocker.node).filter(|_| self.blocker.view == View::Present)?;
        self.cluster.existing().contains(id).then(|| (id, self.cluster.nodes.get(id)))
    }
}

impl Site<'_> {
    /// `lack` follows the node's name.
    pub fn step(&self, lack: &str, state: State) -> Step {
        Step::new(&ObjectRef::node(self.node.name.clone()), message!("the node {} {lack}", self.node.name), state)
    }

    pub fn nodes_of_group(&self) -> impl Iterator<Item = &Arc<Node>> {
        let group = self.cluster.groups.get(&self.node.group);
        group.into_iter().flat_map(|group| group.nodes.iter()).map(|id| self.cluster.nodes.get(id))
    }

    /// The edit, for each node of the group that it gives one for.
    pub fn for_group(&self, edit: impl Fn(&Node) -> Option<NodeEdit>) -> Vec<Change> {
        let change = |node: &Arc<Node>| Some(Change::new(&ObjectRef::node(node.name.clone()), edit(node)?));
        self.nodes_of_group().filter_map(change).collect()
    }
}

impl Step {
    pub fn new(lacking: &ObjectRef, symptom: Message, state: State) -> Self {
        let symptom = Link::new(lacking, LinkState::Lacking, symptom);
        Self { symptom, state, supplied: Vec::new(), is_guess: false }
    }

    pub fn of_group(group: &GroupEntry, state: State) -> Self {
        Self::new(&group.reference(), message!("the group {} adds no node for it", group.id.name), state)
    }

    pub fn guessed(self) -> Self {
        Self { is_guess: true, ..self }
    }
}

impl State {
    pub fn new(subject: &ObjectRef, state: LinkState, clause: Message, next: Next) -> Self {
        Self { link: Link::new(subject, state, clause), next }
    }

    pub fn advised(subject: &ObjectRef, state: LinkState, clause: Message, text: impl Into<Message>) -> Self {
        Self::new(subject, state, clause, Next::Root(Root::Advice { text: text.into(), command: None }))
    }

    pub fn searched(subject: &ObjectRef, state: LinkState, clause: Message) -> Self {
        Self::new(subject, state, clause, Next::Root(Root::Searched))
    }

    pub fn with_command(mut self, added: Command) -> Self {
        if let Next::Root(Root::Advice { command, .. }) = &mut self.next {
            *command = Some(added);
        }
        self
    }
}

impl Command {
    pub fn describe(object: ObjectRef) -> Self {
        Self { description: "Read more", verb: "describe", object, options: &[] }
    }

    pub fn logs(pod: &PodEntry) -> Self {
        let options = &["--all-containers", "--tail=50"];
        Self { description: "Read its log", verb: "logs", object: pod.reference(), options }
    }
}
