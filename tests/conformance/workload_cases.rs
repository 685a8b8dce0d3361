//! Workloads whose replicas are created and placed for real: counts, rollouts, DaemonSets, and `explain` afterwards.

use std::{collections::BTreeSet, slice};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    advisor::{Advice, Advisor},
    control_plane::path_of,
    extender::Allow,
    generate::WorkloadCase,
    json::Json,
    probe::{first_sentence, submit},
    report::{Faults, Outcome},
    rules,
    settle::{Settled, message, wanted},
    stage::Stage,
};

pub async fn run(
    stage: &mut Stage,
    advisor: &Advisor,
    cases: &[WorkloadCase],
    outcomes: &mut Vec<Outcome>,
) -> Result<()> {
    let objects: Vec<_> = cases.iter().map(|case| case.object.clone()).collect();
    for (case, advice) in cases.iter().zip(advisor.place(stage.dump().await?, &objects).await?) {
        let mut trial = Trial { stage, advisor, case, outcome: Outcome::new(&case.object) };
        trial.run(&advice).await?;
        outcomes.push(trial.outcome);
    }
    Ok(())
}

struct Trial<'a> {
    stage: &'a mut Stage,
    advisor: &'a Advisor,
    case: &'a WorkloadCase,
    outcome: Outcome,
}

impl Trial<'_> {
    async fn run(&mut self, advice: &Advice) -> Result<()> {
        self.stage.extender.allow(Allow::PreemptionAndBinding(self.case.object.name().to_owned()));
        let created = match submit(&self.stage.api, &self.case.object, false).await? {
            Ok(created) => created,
            Err(refused) => {
                let mut faults = Faults::default();
                faults.equal("verdict", advice.verdict(), "REJECTED");
                self.outcome.decided.insert(rules::of_refusal(&refused));
                self.outcome.record("place", faults, advice, json!({"refused": refused.message}));
                return Ok(());
            }
        };
        let mut real = self.stage.settle(&created).await?;
        self.compare("place", advice, &real);
        if let Some(template) = &self.case.next_template {
            real = self.roll_out(template, real).await?;
        }
        if self.case.explain {
            self.explain(&real).await?;
        }
        self.stage.remove(&[created]).await?;
        self.stage.restore().await
    }

    /// Scales down to the replicas that found a place, which leaves little room, and then changes the template.
    async fn roll_out(&mut self, template: &Value, first: Settled) -> Result<Settled> {
        // A StatefulSet keeps its lowest ordinals, which need not be those that found a place.
        let has_ordinal = |i| first.placed.iter().any(|pod| pod.name().ends_with(&format!("-{i}")));
        if first.placed.is_empty()
            || self.case.object["kind"] == "StatefulSet" && !(0..first.placed.len()).all(has_ordinal)
        {
            return Ok(first);
        }
        let (path, replicas) = (path_of(&self.case.object), first.placed.len().saturating_sub(self.case.slack).max(1));
        let scaled = self.stage.api.patch(&path, &json!({"spec": {"replicas": replicas}})).await?;
        let before = self.stage.settle(&scaled).await?;
        if before.placed.len() < replicas {
            return Ok(before);
        }
        let mut next = self.case.object.clone();
        next["spec"]["replicas"] = replicas.into();
        next["spec"]["template"] = template.clone();
        self.stage.await_quota(&next).await?;
        let advice = self.advisor.place(self.stage.dump().await?, slice::from_ref(&next)).await?.remove(0);
        let updated = self.stage.api.put(&path, &next).await?;
        let real = self.stage.settle(&updated).await?;
        self.compare("rollout", &advice, &real);
        self.outcome.decided.insert(if real.placed.len() == replicas {
            rules::ROLLOUT_FINISHES
        } else {
            rules::ROLLOUT_STICKS
        });
        Ok(real)
    }

    fn preempted(&self) -> bool {
        self.stage.disturbed().iter().any(|fixture| fixture["kind"] == "Pod")
    }

    fn compare(&mut self, question: &'static str, advice: &Advice, real: &Settled) {
        let mut faults = Faults::default();
        let fresh = question == "place";
        if advice.manifest["kind"] == "DaemonSet" {
            self.compare_coverage(advice, real, &mut faults);
        } else {
            self.compare_count(advice, real, fresh, &mut faults);
        }
        self.outcome.record(question, faults, advice, to_json(real));
    }

    fn compare_count(&mut self, advice: &Advice, real: &Settled, fresh: bool, faults: &mut Faults) {
        let (wanted, placed) = (wanted(&advice.manifest), real.placed.len());
        let [least, most] = ["/replicas/fitMin", "/replicas/fitMax"].map(|field| advice.placement.count(field));
        faults.equal("replicas wanted", advice.placement.count("/replicas/wanted"), wanted);
        if !(least..=most).contains(&placed) {
            faults.add(format!("Kubernetes placed {placed} of {wanted} replicas, podberth says {least} to {most}"));
        }
        // A range as wide as the workload would always hold, so it must be one number where order cannot matter.
        let order_matters = !fresh || order_matters(&advice.manifest);
        if least < most && !order_matters && !self.preempted() {
            faults.add(format!("the order of placement cannot matter, yet podberth says {least} to {most}"));
        }
        let is_rival = |gap: &Value| {
            let is_named = |pod: &Value| pod.name() == gap.text("/subject/name") && pod.node().is_empty();
            gap["decisive"] == true && self.stage.fixtures("Pod").any(is_named)
        };
        let verdicts: &[&str] = match real_verdict(real) {
            _ if least < wanted && wanted <= most => &["UNKNOWN"],
            // Here the extender keeps other waiting pods from the room that a rollout frees. In a cluster nothing does.
            "FITS" if !fresh && advice.placement.items("/gaps").iter().any(is_rival) => &["UNKNOWN"],
            // One order may need victims and another none.
            "FITS" if order_matters && real.placed.iter().any(may_preempt) => &["FITS", "FITS_AFTER_PREEMPTION"],
            "FITS" if self.preempted() => &["FITS_AFTER_PREEMPTION"],
            // In one order the nodes run out first, and in another the quota.
            "BLOCKED" | "REJECTED" if least < most && self.case.quota.is_some() => &["BLOCKED", "REJECTED"],
            verdict => &[verdict],
        };
        if !verdicts.contains(&advice.verdict()) {
            faults.equal("verdict", advice.verdict(), &verdicts.join(" or "));
        }

        self.outcome.ranged |= least < most;
        if fresh {
            let decided = [
                (placed == wanted, rules::ALL_PLACED),
                (!real.pending.is_empty(), rules::SOME_PLACED),
                (
                    real.pending.is_empty() && real.refused.as_ref().map(rules::of_refusal) == Some(rules::QUOTA),
                    rules::QUOTA_STOPS,
                ),
                (self.preempted(), rules::REPLICAS_PREEMPT),
                (
                    real.pending.iter().any(|pod| names_storage(message(pod))) && has_claim_templates(&advice.manifest),
                    rules::CLAIM_TEMPLATES,
                ),
            ];
            self.outcome.decided.extend(decided.into_iter().filter(|(holds, _)| *holds).map(|(_, rule)| rule));
        }
    }

    fn compare_coverage(&mut self, advice: &Advice, real: &Settled, faults: &mut Faults) {
        if real.refused.is_some() {
            return faults.equal("verdict", advice.verdict(), "REJECTED");
        }
        let covered: BTreeSet<_> = real.placed.iter().map(Json::node).collect();
        let stuck: BTreeSet<_> = real.pending.iter().map(daemon_target).collect();
        let nodes = self.stage.fixtures("Node").map(Json::name);
        let skipped: BTreeSet<_> = nodes.filter(|node| !covered.contains(node) && !stuck.contains(node)).collect();
        self.outcome.decided.extend((!stuck.is_empty()).then_some(rules::DAEMON_STUCK));
        self.outcome.decided.extend((!skipped.is_empty()).then_some(rules::DAEMON_SKIPS));
        // Kubernetes has no word for a DaemonSet that gets no pod at all.
        if !covered.is_empty() || !stuck.is_empty() {
            let preempts = stuck.is_empty() && self.preempted() && advice.placement.count("/replicas/running") == 0;
            faults.equal(
                "verdict",
                advice.verdict(),
                if preempts { "FITS_AFTER_PREEMPTION" } else { real_verdict(real) },
            );
        }
        for (field, nodes) in [("coveredNodes", covered), ("stuckNodes", stuck), ("skippedNodes", skipped)] {
            faults.equal(field, advice.names(&format!("/daemonCoverage/{field}")), nodes.into_iter().collect());
        }
    }

    /// What has happened leaves no range: the verdict, the count and the message are each exact.
    async fn explain(&mut self, real: &Settled) -> Result<()> {
        self.stage.await_quota(&self.case.object).await?;
        let advice = self.advisor.explain(self.stage.dump().await?, &self.case.object).await?;
        let mut faults = Faults::default();
        faults.equal("replicas running", advice.placement.count("/replicas/running"), real.placed.len());
        if self.case.object["kind"] == "DaemonSet" {
            self.compare_coverage(&advice, real, &mut faults);
        } else {
            faults.equal("verdict", advice.verdict(), real_verdict(real));
            let messages: BTreeSet<_> = real.pending.iter().map(|pod| first_sentence(message(pod))).collect();
            let claimed = advice.placement.text("/schedulerMessage");
            if !messages.is_empty() && !messages.contains(claimed) {
                faults.add(format!("message: podberth has {claimed:?}, Kubernetes {messages:?}"));
            }
        }
        self.outcome.decided.insert(rules::EXPLAIN);
        self.outcome.record("explain", faults, &advice, to_json(real));
        Ok(())
    }
}

/// The verdict is about the first replica that has no place.
fn real_verdict(real: &Settled) -> &'static str {
    match real {
        Settled { pending, .. } if !pending.is_empty() => "BLOCKED",
        Settled { refused: Some(_), .. } => "REJECTED",
        _ => "FITS",
    }
}

fn has_claim_templates(workload: &Value) -> bool {
    !workload.items("/spec/volumeClaimTemplates").is_empty()
}

fn names_storage(message: &str) -> bool {
    ["volume", "Volume", "storage"].iter().any(|word| first_sentence(message).contains(word))
}

/// Without these, each node has room for a fixed number of replicas, wherever the others go.
fn order_matters(workload: &Value) -> bool {
    let spec = &workload["spec"]["template"]["spec"];
    let fields = ["/affinity/podAffinity", "/affinity/podAntiAffinity", "/topologySpreadConstraints", "/volumes"];
    has_claim_templates(workload) || fields.iter().any(|field| spec.has(field))
}

/// No fixture has a priority below zero.
fn may_preempt(pod: &Value) -> bool {
    pod.count("/spec/priority") > 0 && pod["spec"]["preemptionPolicy"] != "Never"
}

fn daemon_target(pod: &Value) -> &str {
    let terms = &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    terms["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].as_str().unwrap_or_default()
}

fn to_json(real: &Settled) -> Value {
    json!({
        "placed": real.placed.iter().map(|pod| json!({"pod": pod.name(), "node": pod.node()})).collect::<Value>(),
        "pending": real.pending.iter().map(|pod| json!({"pod": pod.name(), "message": message(pod)})).collect::<Value>(),
        "refused": real.refused.as_ref().map(|refused| &refused.message),
    })
}
