//! The chain of causes. A blocker has a provider, the provider has a state, and that state may have blockers of its own.
//!
//! Providers only read. The chain ends in a [`Root`], from which the fix step makes the first fix.

mod admission;
mod devices;
mod down;
mod growth;
mod machines;
mod nodes;
mod start;
mod step;
mod volumes;
mod workloads;

pub use step::{Command, Root, State, Step};

use std::sync::Arc;

use self::step::Next;
use super::{case::Case, routes::routes, subject};
use crate::{
    engine::{
        Cluster,
        controllers::Mode,
        judge::{self, Detail},
    },
    model::{Blocker, Cause, Change, ClusterRefusal, GrowthGate, Link, Message, Node, ObjectRef, message},
};

pub struct Chain {
    /// What is lacking, and then each reason for the one before.
    pub links: Vec<Link>,
    pub root: Root,
    /// What the first provider would do once the root is mended.
    pub supplied: Vec<Change>,
    pub is_guess: bool,
}

impl Chain {
    /// `None` if the blockers are themselves what a person would change.
    pub fn of(case: &Case, refusal: Option<&ClusterRefusal>) -> Option<Self> {
        let first = match refusal {
            Some(refusal) => start::at_refusal(case, refusal),
            None => start::at_blockers(&case.problem.subject, case.trouble()?.0),
        };
        let chain = Self::from_step(case.cluster, first?);
        // A controller that waits for a node which only it could add has another cause.
        let is_circle = matches!(&chain.root, Root::Workload(id) if *id == case.id);
        (!is_circle).then_some(chain)
    }

    pub fn from_step(cluster: &Cluster, Step { symptom, mut state, supplied, mut is_guess }: Step) -> Self {
        let mut links = vec![symptom];
        loop {
            let State { mut link, next } = state;
            let (causes, root, deeper) = match next {
                Next::Root(root) => (Vec::new(), root, None),
                Next::Unscheduled(id) => unscheduled(cluster, id),
                Next::KeptOff { daemon, node, alternatives } => kept_off(cluster, daemon, node, alternatives),
            };
            if !causes.is_empty() {
                let causes = Message::join(causes.iter().take(2).map(briefly), "; ");
                link = Link::new(&link.subject, link.state, message!("{}: {}", link.message, causes));
            }
            links.push(link);
            match deeper.filter(|step| links.iter().skip(1).all(|known| known.subject != step.state.link.subject)) {
                Some(step) => (state, is_guess) = (step.state, is_guess || step.is_guess),
                None => return Self { links, root, supplied, is_guess },
            }
        }
    }

    /// Its two ends, as a clause.
    pub fn cause(&self) -> Message {
        let ends = self.links.iter().take(1).chain(self.links.last()).map(|link| &link.message);
        Message::join(ends, if self.is_guess { ", most likely because " } else { ", because " })
    }
}

/// A provider's own blockers, the root if the chain ends at them, and the step that lies behind them.
type Sequel = (Vec<Cause>, Root, Option<Step>);

fn unscheduled(cluster: &Cluster, id: ObjectRef) -> Sequel {
    let Ok(subject) = subject::stored(cluster, &id) else { return (Vec::new(), Root::Workload(id), None) };
    let judgement = judge::judge(cluster, &subject, Mode::Current, Detail::BRIEF);
    let is_circular = |it: &Blocker| matches!(&it.cause, Cause::Growth(GrowthGate::AutoscalerDown { workload, .. }) if *workload == id);
    let mut routes = routes(&judgement, None).into_iter().map(|(_, blockers)| blockers);
    let closest = routes.find(|blockers| !blockers.is_empty() && !blockers.iter().any(is_circular)).unwrap_or_default();
    let deeper = start::at_blockers(&subject, &judgement);
    (closest.into_iter().map(|blocker| blocker.cause).collect(), Root::Workload(id), deeper)
}

fn kept_off(cluster: &Cluster, daemon: ObjectRef, node: Arc<Node>, mut alternatives: Vec<Vec<Cause>>) -> Sequel {
    let deeper = |causes: &Vec<Cause>| nodes::behind(cluster, &node, causes.first()?);
    let found = alternatives.iter().enumerate().filter_map(|(at, causes)| Some((at, deeper(causes)?)));
    let found = found.min_by_key(|(_, step)| step.is_guess);
    let causes = alternatives.swap_remove(found.as_ref().map_or(0, |(at, _)| *at));
    (causes.clone(), Root::Daemon { daemon, node, causes }, found.map(|(_, step)| step))
}

fn briefly(cause: &Cause) -> Message {
    match cause {
        Cause::Label(mismatch) => message!("it needs a node with {}", mismatch.requirement.to_string()),
        Cause::Taint(taint) => message!("it does not tolerate {taint}"),
        _ => message!("{}", cause),
    }
}
