//! The texts that a change consists of, and where each came from.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::anyhow;

use super::kustomize;
use crate::{
    cli::{chart::Chart, exit::Failure, files},
    input::{self, Operators, rewrite::first_document},
    v1,
};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub struct Sources(pub Vec<Text>);

pub struct Text {
    /// What answers call it.
    pub name: String,
    pub bytes: Vec<u8>,
    pub origin: Origin,
}

pub enum Origin {
    File,
    /// With the folder's own files.
    Kustomize(Vec<PathBuf>),
    Chart,
}

impl Sources {
    pub fn read(paths: &[PathBuf], chart: Option<&Chart>) -> Result<Self, Failure> {
        let mut sources = Self(Vec::new());
        for path in paths {
            let known = sources.0.len();
            sources.add(path)?;
            if sources.0.len() == known {
                return Err(Failure::usage(anyhow!("{}: the folder has no .yaml, .yml or .json file", path.display())));
            }
        }
        let rendered = chart.into_iter().flat_map(Chart::templates);
        sources.0.extend(rendered.map(|(name, text)| Text { name, bytes: text.into(), origin: Origin::Chart }));
        match chart.filter(|_| sources.0.is_empty()) {
            Some(chart) => {
                Err(Failure::usage(anyhow!("{}: with these values, the chart renders nothing", chart.path.display())))
            }
            None => Ok(sources),
        }
    }

    /// A folder stands for all that is in it and under it.
    fn add(&mut self, path: &Path) -> Result<(), Failure> {
        if !path.is_dir() {
            let (name, bytes) = files::read(path)?;
            self.0.push(Text { name, bytes, origin: Origin::File });
        } else if let Some(file) = KUSTOMIZATIONS.iter().map(|name| path.join(name)).find(|file| file.is_file()) {
            // A component is rendered by the folders that use it.
            if first_document(&String::from_utf8_lossy(&files::read(&file)?.1))["kind"] == "Component" {
                return Ok(());
            }
            let text = kustomize::render(path)?;
            let own = entries(path)?.into_iter().filter(|it| it.is_file()).collect();
            self.0.push(Text { name: file.display().to_string(), bytes: text.into(), origin: Origin::Kustomize(own) });
        } else if path.join("Chart.yaml").is_file() {
            return Err(Failure::usage(anyhow!("{} is a Helm chart: give it with --chart", path.display())));
        } else {
            entries(path)?.iter().try_for_each(|entry| self.add(entry))?;
        }
        Ok(())
    }

    /// Secrets, environment values and the rest of a plan stay on this machine.
    pub fn stripped(&self, operators: &Operators) -> Result<Vec<v1::ManifestFile>, Failure> {
        let strip = |Text { name, bytes, .. }: &Text| {
            let manifest = input::strip_change(name, bytes, operators).map_err(Failure::usage)?;
            Ok(v1::ManifestFile { manifest, file_name: name.clone() })
        };
        self.0.iter().map(strip).collect()
    }

    /// The lines of what was rendered are not those of any file.
    pub fn relocate(&self, source: &mut v1::Source) {
        if self.0.iter().any(|it| it.name == source.file && !matches!(it.origin, Origin::File)) {
            source.line = 1;
        }
    }
}

/// Its YAML and JSON files and its folders, without hidden ones and links to folders.
fn entries(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let all = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut all = all.map_err(|error| Failure::usage(anyhow!("{}: {error}", folder.display())))?;
    all.retain(|path| {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !is_hidden && if path.is_dir() { !path.is_symlink() } else { files::is_manifest(path) }
    });
    all.sort();
    Ok(all)
}
