//! Diff.

use std::sync::Arc;

use jiff::Timestamp;

use super::{History, just_before};
use crate::{
    advice::history,
    api::{ApiError, catalog::Moment, compute, convert},
    model::ObjectRef,
    telemetry::InSpan,
    v1,
};

const USUAL_CHANGES: u32 = 200;

pub(super) async fn answer(history: &History, request: v1::DiffRequest) -> Result<v1::DiffResponse, ApiError> {
    let v1::DiffRequest { mut cluster, before, after, namespaces, max_changes } = request;
    let (catalog, before, after) = (&history.catalog, Moment::parse("before", before)?, Moment::parse("after", after)?);
    let (namespaces, own) = (catalog.caller().narrow(namespaces)?, catalog.caller().namespaces().cloned());
    if let ("", Moment::Snapshot(_)) = (cluster.as_str(), before) {
        cluster = catalog.one("", before).await?.cluster.to_string();
    }
    let later = catalog.one(&cluster, after).await?;
    let earlier = match before {
        Moment::Newest => {
            let previous = catalog.store.snapshot_at(&later.cluster, just_before(later.taken_at())).await?;
            let problem = || {
                format!(
                    "has nothing to stand for: snapshot {} is the first that is kept of {}",
                    later.id, later.cluster
                )
            };
            Arc::new(previous.ok_or_else(|| ApiError::field("before", problem()))?)
        }
        moment => catalog.one(&later.cluster, moment).await?,
    };
    if earlier.taken_at() > later.taken_at() {
        return Err(ApiError::field("before", "is later than after"));
    }
    let (was, is) =
        tokio::try_join!(catalog.loaded.get(&earlier, false), catalog.loaded.get(&later, after == Moment::Newest))?;
    compute(move || {
        let is_wanted = |it: &ObjectRef| {
            namespaces.is_empty() || it.namespace.is_empty() || namespaces.iter().any(|name| *name == it.namespace)
        };
        let mut changes = history::differences(&was, &is);
        changes.retain(|change| is_wanted(&change.subject));
        if let Some(own) = own {
            changes.retain(|change| !own.hides_object(&change.subject));
            changes.iter_mut().for_each(|change| own.veil_difference(change));
        }
        let change_count = convert::count(changes.len());
        changes.truncate(if max_changes == 0 { USUAL_CHANGES } else { max_changes } as usize);
        let now = Timestamp::now();
        Ok(v1::DiffResponse {
            cluster: later.cluster.to_string(),
            before: Some(convert::snapshot(was.info(), now)),
            after: Some(convert::snapshot(is.info(), now)),
            changes: changes.into_iter().map(convert::difference).collect(),
            change_count,
            churn: Some(convert::churn(history::churn(&was, &is, is_wanted))),
        })
    })
    .in_span("engine diff")
    .await
}
