//! Tells whether a workload or a group has its trouble, in a snapshot or in a trial.

use super::{pending, trials::Leads, why::outcome};
use crate::{
    advice::audit,
    engine::Cluster,
    model::{Finding, ObjectRef, Sufferer, Track, Verdict},
};

pub struct Symptoms {
    pub sufferer: Sufferer,
    /// For a group: the workloads that its finding names.
    held_up: Vec<ObjectRef>,
}

impl Symptoms {
    pub fn new(sufferer: &Sufferer, finding: Option<&Finding>) -> Self {
        let named = finding.iter().flat_map(|it| it.message.mentions()).flat_map(|it| &it.objects);
        let held_up = named.filter(|it| sufferer.code.is_some() && !it.namespace.is_empty()).cloned().collect();
        Self { sufferer: sufferer.clone(), held_up }
    }

    /// Whether the model sees the trouble, so that a trial can tell what it rests on.
    pub fn are_modelled(&self, cluster: &Cluster) -> bool {
        self.verdict(cluster) >= Verdict::Blocked
    }

    /// What is not there is well too.
    pub fn is_well(&self, cluster: &Cluster) -> bool {
        self.verdict(cluster).is_good()
    }

    fn verdict(&self, cluster: &Cluster) -> Verdict {
        let Sufferer { subject, code } = &self.sufferer;
        match code {
            Some(code) if audit::has_error(cluster, subject, *code, &self.held_up) => Verdict::Blocked,
            Some(_) => Verdict::Fits,
            None => outcome(cluster, subject, Track::Current).map_or(Verdict::Fits, |it| it.verdict),
        }
    }

    /// An unknown verdict rules nothing out.
    pub fn lacks(&self, cause: &str, cluster: &Cluster, track: Track) -> bool {
        if self.sufferer.code.is_some() {
            return self.is_well(cluster);
        }
        outcome(cluster, &self.sufferer.subject, track)
            .is_none_or(|it| it.verdict != Verdict::Unknown && !pending::has_cause(&it, cause))
    }

    /// Whether a trial lacks the cause, and has not got another in its place that the real snapshot does not have.
    pub fn is_relieved(&self, cause: &str, trial: &Cluster, real: &Cluster, track: Track) -> bool {
        if self.sufferer.code.is_some() {
            return self.is_well(trial);
        }
        let judged = |cluster| outcome(cluster, &self.sufferer.subject, track);
        judged(trial).is_none_or(|left| {
            let is_old = || judged(real).is_some_and(|it| pending::has_cause(&it, pending::cause(&left)));
            left.verdict.is_good() || left.verdict != Verdict::Unknown && !pending::has_cause(&left, cause) && is_old()
        })
    }

    pub fn leads(&self, well: Option<&Cluster>, troubled: &Cluster) -> Leads {
        let subject = &self.sufferer.subject;
        let leads = Leads::new(
            self.held_up.first().unwrap_or(subject),
            &[std::slice::from_ref(subject), &self.held_up].concat(),
        );
        let judged = |cluster| outcome(cluster, self.held_up.first().unwrap_or(subject), Track::Current);
        match judged(troubled) {
            Some(is) => leads.following(well.and_then(judged).as_ref(), &is),
            None => leads,
        }
    }
}
