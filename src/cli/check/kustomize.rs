//! A kustomize folder, rendered by the user's `kubectl`, as it is or as it would be after an edit.

use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::anyhow;

use crate::cli::{exit::Failure, tool};

pub fn render(folder: &Path) -> Result<String, Failure> {
    tool::run("kubectl", ["kustomize".as_ref(), "--".as_ref(), folder.as_os_str()], "", folder)
}

/// `edited` has texts by the names of the folder's own files. The user's files are left alone.
pub fn render_with(folder: &Path, edited: &BTreeMap<&Path, &str>) -> Result<String, Failure> {
    let failure = |error: io::Error| Failure::usage(anyhow!("{}: {error}", folder.display()));
    let root = tempfile::tempdir().map_err(failure)?;
    let copy = mirror(&folder.canonicalize().map_err(failure)?, root.path()).map_err(failure)?;
    for (name, text) in edited {
        fs::remove_file(copy.join(name)).and_then(|()| fs::write(copy.join(name), text)).map_err(failure)?;
    }
    // The links lead out of the copy. The folder itself has been rendered under the usual restrictions.
    let arguments = ["kustomize".as_ref(), "--load-restrictor=LoadRestrictionsNone".as_ref(), copy.as_os_str()];
    tool::run("kubectl", arguments, "", folder)
}

/// Makes the folder and those above it under `root`, with a link to all else that they hold, so that `../base` is found.
fn mirror(folder: &Path, root: &Path) -> io::Result<PathBuf> {
    let within = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    fs::create_dir_all(within(folder))?;
    let entries = folder.ancestors().filter_map(|it| fs::read_dir(it).ok()).flatten().flatten();
    for path in entries.map(|entry| entry.path()).filter(|path| !folder.starts_with(path)) {
        symlink(&path, within(&path))?;
    }
    Ok(within(folder))
}
