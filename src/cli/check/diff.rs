//! Makes fixes in copies of the user's own files.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{
    kustomize,
    sources::{Origin, Sources},
};
use crate::{
    api::patch::{Patch, unified_diff},
    cli::chart::{Chart, Values},
    input::{
        Operators,
        rewrite::{self, first_document},
    },
    v1,
};

/// By path: the text as it is, and as it would be.
type Files = BTreeMap<PathBuf, (String, String)>;

pub struct Edits<'a> {
    sources: &'a Sources,
    values: Option<Values<'a>>,
    namespace: &'a str,
    operators: &'a Operators,
    files: Files,
    /// For each error that has no edit, why.
    pub unmended: Vec<String>,
}

impl<'a> Edits<'a> {
    pub fn new(sources: &'a Sources, chart: Option<&'a Chart>, namespace: &'a str, operators: &'a Operators) -> Self {
        let values = chart.map(|chart| Values::new(chart, operators));
        Self { sources, values, namespace, operators, files: BTreeMap::new(), unmended: Vec::new() }
    }

    /// Makes the best fix if it is wholly in the files, and adds the values keys to its summary. A lesser fix would not keep
    /// the author's intent, and is not made unasked.
    pub fn mend(&mut self, finding: &mut v1::Finding) {
        let subject = finding.subject.clone().unwrap_or_default();
        let outcome = match finding.fixes.first_mut() {
            Some(fix) => self.make(fix).map_err(|why| format!("{why} The fix: {}", fix.summary)),
            None => Err(finding.message.clone()),
        };
        if let (Err(why), v1::Severity::Error) = (outcome, finding.severity()) {
            self.unmended.push(format!("no diff for {} {}. {why}", subject.kind, subject.name));
        }
    }

    fn make(&mut self, fix: &mut v1::Fix) -> Result<(), String> {
        let patches = Patch::all_of(fix).ok_or("Its fix is no edit to a file.")?;
        let (mut files, mut told) = (self.files.clone(), Vec::new());
        for patch in &patches {
            let outcome = self.make_in(&mut files, patch);
            if let Some(why) =
                outcome.as_ref().err().filter(|_| self.values.as_ref().is_some_and(|it| it.renders(patch)))
            {
                fix.summary = format!("{} {why}", fix.summary);
            }
            told.extend(outcome?);
        }
        fix.summary = [fix.summary.clone()].into_iter().chain(told).collect::<Vec<_>>().join(" ");
        self.files = files;
        Ok(())
    }

    /// Gives a sentence if the edit is not where the fix's summary says.
    fn make_in(&self, files: &mut Files, patch: &Patch) -> Result<Option<String>, String> {
        if let Some(values) = self.values.as_ref().filter(|it| it.renders(patch)) {
            let path = values.chart.values_file();
            let (_, text) = opened(files, &path)?;
            let (new, told) = values.set(&first_document(text), patch)?;
            *text = rewritten(&path, text, 0, &new)?;
            return Ok(Some(told));
        }
        for source in &self.sources.0 {
            let paths = match &source.origin {
                Origin::File => &[source.name.clone().into()][..],
                Origin::Kustomize(own) => own,
                Origin::Chart => &[],
            };
            let stated = rewrite::documents(&String::from_utf8_lossy(&source.bytes)).unwrap_or_default();
            let Some(whole) = stated.iter().find(|(_, it)| patch.is_for(it, self.namespace, self.operators)) else {
                continue;
            };
            // In a kustomize folder, the object's own file or a patch to it must state all that the edit starts from.
            let is_it =
                |it: &Value| it["kind"] == whole.1["kind"] && it["metadata"]["name"] == whole.1["metadata"]["name"];
            let is_its_own = |it: &Value| {
                if let Origin::File = source.origin {
                    patch.is_for(it, self.namespace, self.operators)
                } else {
                    is_it(it)
                }
            };
            for path in paths {
                let (_, text) = opened(files, path)?;
                let documents = rewrite::documents(text).unwrap_or_default();
                if let Some(at) = documents.iter().rposition(|(_, it)| is_its_own(it)) {
                    *text = rewritten(path, text, at, &patch.applied_to(&documents[at].1, self.operators))?;
                    if let Origin::Kustomize(_) = source.origin {
                        self.confirm(files, paths, patch)?;
                    }
                    return Ok(None);
                }
            }
            return Err(format!("No file beside {} states it under that name.", source.name));
        }
        Err(format!("{} {} is not in the files of the change.", patch.target.kind, patch.target.name))
    }

    /// A later patch of the kustomization may undo an edit to one of its files.
    fn confirm(&self, files: &Files, own: &[PathBuf], patch: &Patch) -> Result<(), String> {
        let folder = own.first().and_then(|it| it.parent()).unwrap_or(Path::new("."));
        let edited = own.iter().filter_map(|it| Some((it.file_name()?.as_ref(), files.get(it)?.1.as_str())));
        let rendered = kustomize::render_with(folder, &edited.collect()).ok();
        let is_made = |(_, it): &(usize, Value)| {
            patch.is_for(it, self.namespace, self.operators)
                && rewrite::is_equivalent(it, &patch.applied_to(it, self.operators))
        };
        match rendered.and_then(|text| rewrite::documents(&text)).is_some_and(|all| all.iter().any(is_made)) {
            true => Ok(()),
            false => Err(format!("The kustomization in {} sets the field in another way.", folder.display())),
        }
    }

    /// As `git apply` takes it. That changes no file outside the current folder, so this may give another to apply it in.
    pub fn unified(&self) -> (Option<PathBuf>, String) {
        let changed = self.files.iter().filter(|(_, (old, new))| old != new);
        let changed: Vec<_> =
            changed.map(|(path, texts)| (path.canonicalize().unwrap_or(path.clone()), texts)).collect();
        let here = env::current_dir().and_then(fs::canonicalize).unwrap_or_default();
        let holds_all = |folder: &&Path| changed.iter().all(|(path, _)| path.starts_with(folder));
        let folder = here.ancestors().find(holds_all).unwrap_or(&here);
        let of_file = |(path, (old, new)): &(PathBuf, &(String, String))| {
            unified_diff(&path.strip_prefix(folder).unwrap_or(path).display().to_string(), old, new)
        };
        ((folder != here).then(|| folder.into()), changed.iter().map(of_file).collect())
    }
}

fn opened<'f>(files: &'f mut Files, path: &Path) -> Result<&'f mut (String, String), String> {
    let text = fs::read_to_string(path).map_err(|error| format!("{} cannot be edited: {error}.", path.display()))?;
    Ok(files.entry(path.into()).or_insert((text.clone(), text)))
}

fn rewritten(path: &Path, text: &str, position: usize, value: &Value) -> Result<String, String> {
    let failure = || {
        format!(
            "{} cannot be edited without changing something else, as with a value that an anchor shares.",
            path.display()
        )
    };
    rewrite::with_document(text, position, value).ok_or_else(failure)
}
