//! What saves time in a cluster of many groups changes no answer.

use fastrand::Rng;

use super::{aws::*, fixture::*};
use crate::{
    advice::{
        Detail,
        audit::{self, Scope},
        subject,
    },
    engine::{
        controllers::Mode,
        judge::{self, CLOSEST_GROUPS},
    },
};

/// Sixty groups at zero that differ in few ways, and twenty workloads that want one of them.
fn crowded(seed: u64) -> Cluster {
    let mut random = Rng::with_seed(seed);
    let mut objects = objects![node("a0", "agentpool: system", ""), autoscaler("v1.34.1", ""), instance_types()];
    for number in 0..60 {
        let taint = if random.u8(..4) == 0 { ", --register-with-taints=lane=x:NoSchedule" } else { "" };
        let group = Asg {
            name: format!("g{number}").leak(),
            kubelet: format!("--node-labels=pool=p{number}{taint}").leak(),
            max: random.i32(..).rem_euclid(5),
            ..Asg::default()
        };
        objects.extend(if random.bool() { group.tagged(&format!("label/pool=p{number}")) } else { group }.objects());
    }
    for number in 0..20 {
        let (cpu, selector) = (["1", "1", "9"][random.usize(..3)], format!("nodeSelector: {{pool: p{}}}", number * 4));
        objects.push(workload("Deployment", &format!("w{number}"), "replicas: 1", cpu, &selector));
    }
    cluster(&objects)
}

#[test]
fn a_brief_judgement_leaves_out_only_groups_that_come_after_the_closest() {
    let mut left_out = 0;
    for seed in 0..4 {
        let cluster = crowded(seed);
        for id in subject::top_level(&cluster).into_keys().filter(|id| id.name.starts_with('w')) {
            let subject = subject::stored(&cluster, &id).ok().unwrap();
            let [mut brief, mut whole] = [Detail::BRIEF, Detail::EVERY_GROUP]
                .map(|it| judge::judge(&cluster, &subject, Mode::Current, it).outcome);
            left_out += whole.groups.len() - brief.groups.len();
            for outcome in [&mut brief, &mut whole] {
                let mut places = 0..;
                let might_do = |it: &GroupVerdict| it.scale_up.as_ref().is_some_and(|it| it.real != Fit::Never);
                outcome.groups.retain(|it| places.next() < Some(CLOSEST_GROUPS) || might_do(it));
            }
            assert_eq!(brief, whole, "seed {seed}, {id}");
        }
    }
    assert!(left_out > 100, "{left_out}");
}

#[test]
fn an_audit_on_every_core_finds_what_one_core_finds() {
    let cluster = crowded(7);
    let alone = audit::audit_and_tell(&cluster, &Scope::default(), |_, _, _| {}).findings;
    assert!(alone.iter().filter(|it| !it.fixes.is_empty()).count() > 20);
    assert_eq!(audit::audit(&cluster, &Scope::default()).findings, alone);
}
