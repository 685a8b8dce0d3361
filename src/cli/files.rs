//! The files that come with a question. `-` is standard input.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::anyhow;

use super::exit::Failure;
use crate::{
    input::{self, Operators},
    v1,
};

#[derive(clap::Args)]
pub(super) struct KindsArgs {
    /// A file that describes the pods which an operator makes of its resources. May be repeated
    #[arg(long, value_name = "FILE")]
    kinds: Vec<PathBuf>,
}

impl KindsArgs {
    pub fn read(&self) -> Result<Operators, Failure> {
        let mut operators = Operators::default();
        for path in &self.kinds {
            let (name, bytes) = read(path)?;
            operators.add(&name, &bytes).map_err(Failure::usage)?;
        }
        Ok(operators)
    }
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(super) fn check_stdin<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<(), Failure> {
    match paths.filter(|path| is_stdin(path)).count() {
        0 | 1 => Ok(()),
        _ => Err(Failure::usage(anyhow!("standard input (-) can be read only once"))),
    }
}

fn unreadable(path: &Path, error: io::Error) -> Failure {
    Failure::usage(anyhow!("{}: {error}", path.display()))
}

pub(super) fn read_manifests(paths: &[PathBuf], operators: &Operators) -> Result<Vec<v1::ManifestFile>, Failure> {
    let mut manifests = Vec::new();
    for path in paths {
        for file in files_in(path).map_err(|error| unreadable(path, error))? {
            let (file_name, bytes) = read(&file)?;
            // Secrets and environment values stay on this machine.
            let manifest = input::strip_manifest(&file_name, &bytes, operators).map_err(Failure::usage)?;
            manifests.push(v1::ManifestFile { manifest, file_name });
        }
    }
    Ok(manifests)
}

/// As for `kubectl -f`, a folder stands for the YAML and JSON files directly in it.
fn files_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    if is_stdin(path) || !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| is_manifest(file));
    files.sort();
    if files.is_empty() { Err(io::Error::other("the folder has no .yaml, .yml or .json file")) } else { Ok(files) }
}

pub(super) fn is_manifest(file: &Path) -> bool {
    file.is_file() && file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json")
}

/// The name that messages give the file, and its bytes.
pub(super) fn read(file: &Path) -> Result<(String, Vec<u8>), Failure> {
    if !is_stdin(file) {
        return Ok((file.display().to_string(), fs::read(file).map_err(|error| unreadable(file, error))?));
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map_err(|error| unreadable(file, error))?;
    Ok(("<stdin>".into(), bytes))
}
