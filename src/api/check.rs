//! Check.

use jiff::Timestamp;

use super::{
    convert,
    limits::AnswerSize,
    patch::{Patch, unified_diff},
    question::Question,
};
use crate::{
    input::{Operators, rewrite},
    service::{
        Error, Fleet, Limits, SnapshotQuery,
        question::{Check, NamedText},
    },
    v1,
};

impl Question for v1::CheckRequest {
    type Parsed = (Check, Originals);
    type Response = v1::CheckResponse;

    fn snapshots(&self) -> Result<SnapshotQuery, Error> {
        convert::parse_query(&self.cluster, self.at, self.max_age)
    }

    fn parse(self, limits: &Limits) -> Result<Self::Parsed, Error> {
        let files: Vec<_> = self.files.into_iter().map(|file| (file.file_name, file.manifest)).collect();
        let check = Check::read(&files, &self.default_namespace, limits)?;
        let namespace = if self.default_namespace.is_empty() { "default".into() } else { self.default_namespace };
        Ok((check, Originals { files: if self.with_diff { files } else { Vec::new() }, namespace }))
    }

    fn respond(
        (check, originals): Self::Parsed,
        mut fleet: Fleet,
        mut size: AnswerSize,
    ) -> Result<v1::CheckResponse, Error> {
        let report = check.answer(&mut fleet)?;
        let response = convert::check_report(report, Timestamp::now(), &fleet.caller.audience());
        size.admit(v1::CheckResponse { diff: originals.diff(&response.findings), ..response })
    }
}

/// The files for which a diff is wanted, and the namespace of their objects that state none.
pub struct Originals {
    files: Vec<NamedText>,
    namespace: String,
}

impl Originals {
    /// Makes each finding's best fix, if it is wholly in the files.
    fn diff(&self, findings: &[v1::Finding]) -> String {
        let mut texts: Vec<String> = self.files.iter().map(|(_, text)| text.clone()).collect();
        for patches in findings.iter().filter_map(|it| Patch::all_of(it.fixes.first()?)) {
            texts = patches.iter().try_fold(texts.clone(), |texts, patch| self.with(texts, patch)).unwrap_or(texts);
        }
        self.files.iter().zip(&texts).map(|((name, old), new)| unified_diff(name, old, new)).collect()
    }

    fn with(&self, mut texts: Vec<String>, patch: &Patch) -> Option<Vec<String>> {
        let operators = Operators::default();
        let (text, (at, (_, document))) = texts.iter_mut().find_map(|text| {
            let mut documents = rewrite::documents(text)?.into_iter().enumerate();
            Some((text, documents.rfind(|(_, (_, it))| patch.is_for(it, &self.namespace, &operators))?))
        })?;
        *text = rewrite::with_document(text, at, &patch.applied_to(&document, &operators))?;
        Some(texts)
    }
}
