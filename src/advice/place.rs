//! Place: where would this manifest run?

use std::sync::Arc;

use super::{
    answer::Steps,
    case::{Case, Origin},
    error::QuestionError,
    fix, release,
    subject::check_size,
};
use crate::{
    engine::{
        Cluster,
        controllers::{self, Mode},
        judge::{self, Detail, Subject},
    },
    model::{Answer, Fix, Gap, GapCause, Intent, Manifest, Refusal, Submitted, Unjudged, Workload},
};

/// One answer for each workload of the manifest, and for each object that could not be judged. With `together`, each finds the ones before it already placed. A
/// workload is judged only when its answer is asked for.
pub fn place<'a>(
    cluster: &'a Cluster,
    manifest: &'a Manifest,
    together: bool,
    intent: &'a Intent,
    detail: Detail,
) -> impl Iterator<Item = Result<Answer, QuestionError>> + 'a {
    let mut state = release::with_objects(cluster, &manifest.objects);
    let unjudged_before = move |position: usize| {
        let those = manifest.unjudged.iter().filter(move |it| it.position == position);
        those.map(move |it| unjudged(cluster, it).assemble(cluster))
    };
    let answers = manifest.workloads.iter().enumerate().flat_map(move |(position, submitted)| {
        let answer = place_one(&state, manifest, submitted, intent, detail).and_then(|(steps, after)| {
            if together && let Some(after) = after {
                state = after;
            }
            steps.assemble(cluster)
        });
        unjudged_before(position).chain([answer])
    });
    answers.chain(unjudged_before(manifest.workloads.len()))
}

pub(super) fn unjudged(cluster: &Cluster, Unjudged { id, source, refusal, .. }: &Unjudged) -> Steps {
    let (outcome, advice) = match refusal {
        Some(refusal) => (judge::rejected(cluster, 0, vec![refusal.clone()]), fix::to_correct(id)),
        None => (
            judge::unknown(cluster, Gap::decisive(id.clone(), GapCause::KindNotJudged)),
            Fix::advice("Describe its kind with --kinds, or explain its pods once they exist."),
        ),
    };
    Steps { source: Some(source.clone()), ..Steps::unjudged(id.clone(), None, outcome, vec![advice]) }
}

/// Also gives the cluster with the workload's pods in it, if it was judged.
fn place_one(
    cluster: &Cluster,
    manifest: &Manifest,
    submitted: &Submitted,
    intent: &Intent,
    detail: Detail,
) -> Result<(Steps, Option<Cluster>), QuestionError> {
    check_size(cluster, &submitted.workload, Mode::Apply)?;
    let (cluster, workload) = match prepare(cluster, manifest, submitted) {
        Ok(prepared) => prepared,
        Err(steps) => return Ok((*steps, None)),
    };
    let subject = Subject::Workload(workload);
    let case = Case::judge(&cluster, &subject, Origin::Place(manifest, submitted), Some(detail));
    let after = case.judgement.after.clone();
    Ok((Steps::of(case, intent), Some(after)))
}

/// The workload and the cluster as they are judged, or the answer if it never gets as far as the nodes.
pub(super) fn prepare(
    cluster: &Cluster,
    manifest: &Manifest,
    submitted: &Submitted,
) -> Result<(Cluster, Arc<Workload>), Box<Steps>> {
    let (workload, id) = (&submitted.workload, submitted.workload.id());
    let of_version = submitted.by_version.iter().filter(|it| !it.accepted.contains(&cluster.version().minor));
    let refusals: Vec<Refusal> = submitted.malformed.iter().chain(of_version.map(|it| &it.refusal)).cloned().collect();
    if !refusals.is_empty() {
        let wanted = controllers::wanted(cluster, workload, Mode::Apply);
        let (outcome, advice) = (judge::rejected(cluster, wanted, refusals), fix::to_correct(&id));
        return Err(Steps::unjudged(id, Some(submitted), outcome, vec![advice]).into());
    }
    match release::with_template(cluster, Some(manifest), workload) {
        Ok(workload) => Ok(release::as_operator_makes_it(cluster, workload)),
        Err(gap) => Err(Steps::unjudged(id, Some(submitted), judge::unknown(cluster, *gap), Vec::new()).into()),
    }
}
