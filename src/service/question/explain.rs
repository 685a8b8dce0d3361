//! Explain: why does this workload run, or not? It is given by name, or by text that was pasted from kubectl.

use super::{
    files::{self, NamedText},
    placements::{ClusterEntries, Entry, Placements},
};
use crate::{
    advice::{self, Detail, Identified, Target},
    input,
    model::{Answer, Intent, Pasted, PastedMessage, Placement},
    service::{
        error::Error,
        fleet::Fleet,
        limits::{Limit, Limits},
    },
};

pub struct Explain {
    /// With no name, the pasted text says what to explain.
    target: Target,
    pasted: Pasted,
    intent: Intent,
    /// The size to judge it at, if not its own.
    replicas: Option<usize>,
}

pub enum Explanation<T> {
    Found(Placements<T>),
    /// No cluster has what the pasted text is about. This is what the text shows by itself.
    TextAlone(Box<Placement>),
}

impl Explain {
    pub fn read(
        target: Target,
        pasted_text: &str,
        replicas: Option<usize>,
        intents: &[NamedText],
        limits: &Limits,
    ) -> Result<Self, Error> {
        if target.name.is_empty() && pasted_text.is_empty() {
            return Err(Error::field("name", "is required"));
        }
        if replicas.is_some_and(|it| it > limits.replicas) {
            return Err(Error::over(Limit::new("replicas", limits.replicas, "replicas"), "the request"));
        }
        let budget = files::budget(intents.len(), limits)?;
        let pasted = match pasted_text {
            "" => Pasted::default(),
            text => input::read_pasted("pasted_text", text.as_bytes())?,
        };
        Ok(Self { target, pasted, replicas, intent: files::read_intent(intents, &budget)? })
    }

    pub fn pasted_messages(&self) -> &[PastedMessage] {
        &self.pasted.messages
    }

    pub fn answer<T>(
        &self,
        fleet: &mut Fleet,
        detail: Detail,
        mut present: impl FnMut(Placement) -> Result<T, Error>,
    ) -> Result<Explanation<T>, Error> {
        let Some(own) = fleet.caller.namespaces().cloned() else {
            return self.answer_in(&self.target.namespace, fleet, detail, &mut present);
        };
        // A namespace in the text outranks the request's, so text about a foreign pod must find nothing.
        let target = match self.pasted.pods.iter().find(|pod| own.hides(&pod.id())) {
            Some(pod) if self.target.name.is_empty() => {
                Target { kind: "Pod".into(), namespace: pod.namespace.to_string(), name: pod.name.to_string() }
            }
            _ => self.target.clone(),
        };
        let subject = |explanation: &Explanation<T>| match explanation {
            Explanation::Found(found) => found.workload.clone(),
            Explanation::TextAlone(_) => None,
        };
        own.search(&target, |namespace| self.answer_in(namespace, fleet, detail, &mut present), subject)
    }

    /// An empty namespace stands for any.
    fn answer_in<T>(
        &self,
        namespace: &str,
        fleet: &mut Fleet,
        detail: Detail,
        present: &mut impl FnMut(Placement) -> Result<T, Error>,
    ) -> Result<Explanation<T>, Error> {
        let (target, only_in, assumption) = if self.target.name.is_empty() {
            match self.identify(namespace, fleet)? {
                Identified::Found { target, clusters, assumption } => {
                    (target, Some(clusters), assumption.map(|it| *it))
                }
                Identified::TextAlone(placement) => return Ok(Explanation::TextAlone(placement)),
            }
        } else {
            (Target { namespace: namespace.into(), ..self.target.clone() }, None, None)
        };
        let at = fleet.at;
        let clusters = fleet.ask_some(
            |name| only_in.as_ref().is_none_or(|names| names.contains(name)),
            |cluster| {
                let Answer { placement, assumptions } = match self.replicas {
                    Some(replicas) => advice::explain_at_size(cluster, &target, replicas, &self.intent, detail)?,
                    None => advice::explain(cluster, &target, &self.intent, detail)?,
                };
                let answer = Answer { placement: advice::with_sequel(placement, &self.pasted), assumptions };
                let entry = Entry::new(0, answer, &mut *present)?;
                Ok(ClusterEntries { caveat: at.caveat(cluster.info()), entries: vec![entry] })
            },
        )?;
        Ok(Explanation::Found(Placements::merge(clusters, assumption)))
    }

    fn identify(&self, namespace: &str, fleet: &mut Fleet) -> Result<Identified, Error> {
        let search = |cluster: &_| Ok(advice::candidates(cluster, &self.pasted, namespace, input::read_messages));
        let by_cluster = match fleet.ask_each(search) {
            Err(Error::NoClusters) => Vec::new(),
            found => found?,
        };
        Ok(advice::identify(&by_cluster, &self.pasted)?)
    }
}
