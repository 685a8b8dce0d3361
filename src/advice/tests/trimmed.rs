//! A field that an older release trimmed is unknown, and decides only the verdicts that it affects.

use std::sync::Arc;

use super::{aws::*, fixture::*};
use crate::advice::{audit::audit, what_if::what_if};

const EFFECTS: [Affects; 3] = [Affects::Admission, Affects::Scheduling, Affects::ScaleUp];
const ON_CI: &str = "nodeSelector: {pool: ci}";

/// The nodes `a1` and `b1`, and the group `ci` at zero, which can grow.
fn lacking_a_field(affects: Affects, more: Vec<String>) -> Cluster {
    let nodes = vec![node("a1", "agentpool: old, disk: ssd", ""), node("b1", "agentpool: new", "")];
    let group = Asg::default().tagged("label/pool=ci").objects();
    let mut snapshot = snapshot(&objects![nodes, autoscaler("v1.34.1", ""), instance_types(), group, more], &[]);
    snapshot.objects.trimmed_fields =
        Arc::new(vec![TrimmedField { kind: Kind::Node, path: "spec.new".into(), affects }]);
    Cluster::new(snapshot)
}

#[test]
fn place_is_unknown_only_where_the_field_bears_on_the_verdict() {
    use Verdict::{Blocked, Fits, Rejected, Unknown};
    let quota = object(
        "ResourceQuota",
        "cap, namespace: default",
        "status: {hard: {requests.cpu: 20}, used: {requests.cpu: 0}}",
    );
    let cases = [
        (deployment(1, "1", ""), [Unknown, Unknown, Fits]),
        (deployment(1, "1", ON_CI), [Unknown, Unknown, Unknown]),
        (deployment(1, "9", ""), [Unknown, Unknown, Unknown]),
        (deployment(1, "9", "nodeName: a1"), [Unknown, Unknown, Blocked]),
        (deployment(1, "30", ""), [Unknown, Rejected, Rejected]),
        (deployment(1, "1", "tolerations: [{key: a, operator: Sometimes}]"), [Rejected, Rejected, Rejected]),
        (deployment(0, "1", ""), [Fits, Fits, Fits]),
    ];
    for (workload, expected) in cases {
        let verdict = |affects| place(&lacking_a_field(affects, vec![quota.clone()]), workload.clone()).outcome.verdict;
        assert_eq!(EFFECTS.map(verdict), expected, "{workload}");
    }
}

#[test]
fn the_gap_names_the_field_and_says_what_to_do() {
    let placement = place(&lacking_a_field(Affects::Scheduling, vec![]), deployment(1, "1", ""));
    assert_says(
        &placement,
        Verdict::Unknown,
        "the field spec.new of Node objects (collect again with a newer collector)",
    );
    assert_eq!(placement.outcome.gaps[0].reason(), GapReason::Trimmed);
    assert!(placement.fixes[0].summary.contains("newer collector"), "{:?}", placement.fixes);

    let whole_kind = TrimmedField { kind: Kind::CSIDriver, path: "".into(), affects: Affects::Scheduling };
    assert!(Gap::trimmed(&whole_kind).to_string().contains("dropped all CSIDriver objects"));
}

#[test]
fn explain_needs_no_field_for_a_pod_that_runs_and_no_admission_for_one_that_exists() {
    use Verdict::{Fits, Unknown};
    let explained = |on| EFFECTS.map(|it| explain(&lacking_a_field(it, running_web(&[on], "", "1", "")), "deploy/web"));
    let running = explained("a1");
    assert_eq!(running.each_ref().map(|it| it.outcome.verdict), [Fits, Fits, Fits]);
    assert_eq!(running.map(|it| it.restart_verdict), [Some(Unknown), Some(Unknown), Some(Fits)]);
    assert_eq!(explained("").map(|it| it.outcome.verdict), [Fits, Unknown, Fits]);
}

#[test]
fn an_audit_always_names_the_field_and_is_no_all_clear_if_a_verdict_rests_on_it() {
    for (rest, is_decisive) in [("", false), (ON_CI, true)] {
        let cluster = lacking_a_field(Affects::ScaleUp, running_web(&["a1"], "", "1", rest));
        let gaps = audit(&cluster, &<_>::default()).gaps;
        let trimmed = gaps.iter().filter(|gap| gap.reason() == GapReason::Trimmed);
        assert_eq!(Vec::from_iter(trimmed.map(|gap| gap.decisive)), [is_decisive], "{rest}");
    }
}

#[test]
fn what_if_is_unknown_only_where_the_field_bears_on_a_fate() {
    use ImpactVerdict::{Safe, Unknown};
    let old = ObjectRef::new("", "", "old");
    let cases = [
        (Change::new(&old, GroupEdit::Remove), "", [Safe, Unknown, Safe]),
        (Change::new(&old, GroupEdit::Remove), ON_CI, [Safe, Unknown, Unknown]),
        (Change::new(&old, GroupEdit::Mark(MarkEdit::RemoveLabel("disk".into()))), "", [Safe, Unknown, Safe]),
        (Change::new(&ObjectRef::node("b1"), NodeEdit::Drain), "", [Safe, Safe, Safe]),
    ];
    for (change, rest, expected) in cases {
        let verdict = |affects| {
            let cluster = lacking_a_field(affects, running_web(&["a1"], "", "1", rest));
            what_if(&cluster, std::slice::from_ref(&change), &[], 50).unwrap().verdict
        };
        assert_eq!(EFFECTS.map(verdict), expected, "{change:?} {rest}");
    }
}
