//! As `kubectl-berth`, the arguments follow kubectl's habits. They are rewritten to podberth's own.

use std::{ffi::OsString, path::Path};

use clap::Command;

pub const NAME: &str = "kubectl-berth";

pub fn is_meant(program: &OsString) -> bool {
    Path::new(program).file_stem().is_some_and(|name| name == NAME)
}

/// Flags may come before the command. With no command it lists what is stuck, or explains what is named.
pub fn rewritten(command: &Command, mut arguments: Vec<OsString>) -> Vec<OsString> {
    let texts: Vec<String> = arguments.iter().map(|it| it.to_string_lossy().into_owned()).collect();
    let has = |flag: &str| texts.iter().any(|it| it.split('=').next() == Some(flag));
    let takes_value = |flag: &str| {
        let is_it = |it: &&clap::Arg| {
            it.get_long().is_some_and(|long| flag == format!("--{long}"))
                || it.get_short().is_some_and(|short| flag == format!("-{short}"))
        };
        command
            .get_subcommands()
            .flat_map(Command::get_arguments)
            .filter(is_it)
            .any(|it| it.get_action().takes_values())
    };
    let is_word = |at: &usize| (texts[*at] == "-" || !texts[*at].starts_with('-')) && !takes_value(&texts[at - 1]);
    let name = match (1..texts.len()).find(is_word) {
        Some(at) if texts[at] == "help" || command.find_subcommand(&texts[at]).is_some() => arguments.remove(at),
        Some(_) => "explain".into(),
        None if ["-h", "--help", "-V", "--version"].into_iter().any(has) => return arguments,
        None => "stuck".into(),
    };
    let can_be_live =
        command.find_subcommand(&name).is_some_and(|it| it.get_arguments().any(|it| it.get_id() == "as_plugin"));
    let is_live = can_be_live && !has("--server") && !has("--from");
    arguments.splice(1..1, [name].into_iter().chain(is_live.then(|| "--as-plugin".into())));
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectls_habits_become_podberths_arguments() {
        for (typed, meant) in [
            ("", "stuck --as-plugin"),
            ("-n shop", "stuck --as-plugin -n shop"),
            ("-n audit -A", "stuck --as-plugin -n audit -A"),
            ("--context=a explain deploy/b", "explain --as-plugin --context=a deploy/b"),
            ("-A web-1 -o json", "explain --as-plugin -A web-1 -o json"),
            ("audit --from dump", "audit --from dump"),
            ("history diff", "history diff"),
            ("--help", "--help"),
        ] {
            let words =
                |text: &str| Vec::from_iter([NAME].into_iter().chain(text.split_whitespace()).map(OsString::from));
            assert_eq!(rewritten(&crate::cli::command(), words(typed)), words(meant));
        }
    }
}
