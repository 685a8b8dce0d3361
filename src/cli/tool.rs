//! Runs the user's own `helm` or `kubectl`.

use std::{
    ffi::OsStr,
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::anyhow;

use super::exit::Failure;

/// Gives its output. An error names `subject`, and has the program's own words.
pub fn run(
    program: &str,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    input: &str,
    subject: &Path,
) -> Result<String, Failure> {
    let failure = |cause: String| Failure::usage(anyhow!("{}: {cause}", subject.display()));
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        command.spawn().map_err(|error| failure(format!("it takes {program}, which cannot be run: {error}")))?;
    // A program that fails reads nothing, and its own error tells why.
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().map_err(|error| failure(error.to_string()))?;
    if !output.status.success() {
        return Err(failure(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
