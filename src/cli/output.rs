//! Answers go to standard output, and everything else to standard error. Colour is for terminals only.

use std::io::{self, IsTerminal, Write};

use anstyle::AnsiColor;
use anyhow::anyhow;

use super::exit::Failure;
use crate::render::{self, Format, Readable, USUAL_WIDTH, printable};

#[derive(clap::Args)]
pub struct Output {
    /// The form of the answer. json and yaml are the API's response. sarif is for place, audit and check, and
    /// diff for check
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Choice,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Choice {
    #[default]
    Text,
    Json,
    Yaml,
    Markdown,
    Slack,
    Sarif,
    Diff,
}

impl Output {
    pub fn show(&self, response: &impl Readable) -> Result<(), Failure> {
        self.output.show(response)
    }

    pub fn wants_diff(&self) -> bool {
        matches!(self.output, Choice::Diff)
    }

    pub fn show_at_length(&self, is_wide: bool, response: &impl Readable) -> Result<(), Failure> {
        if is_wide {
            return self.show(response);
        }
        print(&render::render_short(response, self.output.format()).map_err(Failure::service)?)
    }

    /// One message of a stream: a line of JSON, a YAML document, or a paragraph.
    pub fn show_one_of_many(&self, response: &impl Readable) -> Result<(), Failure> {
        match self.output {
            Choice::Json => print(&render::render(response, Format::JsonLine).map_err(Failure::service)?),
            Choice::Yaml => print("---\n").and_then(|()| self.show(response)),
            _ => self.show(response).and_then(|()| print("\n")),
        }
    }
}

impl Choice {
    pub fn show(self, response: &impl Readable) -> Result<(), Failure> {
        print(&render::render(response, self.format()).map_err(Failure::service)?)
    }

    fn format(self) -> Format {
        match self {
            Choice::Text | Choice::Diff => {
                let terminal = terminal_size::terminal_size_of(io::stdout());
                Format::Text { width: terminal.map_or(USUAL_WIDTH, |(width, _)| usize::from(width.0).clamp(60, 140)) }
            }
            Choice::Json => Format::Json,
            Choice::Yaml => Format::Yaml,
            Choice::Markdown => Format::Markdown,
            Choice::Slack => Format::Slack,
            Choice::Sarif => Format::Sarif,
        }
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    write(anstream::stdout().lock(), text)
}

/// For a diff, which applies only if each byte is as in the file. A terminal gets none that it would obey.
pub fn print_verbatim(text: &str) -> Result<(), Failure> {
    if io::stdout().is_terminal() {
        return print(&text.lines().map(|line| printable(line) + "\n").collect::<String>());
    }
    write(io::stdout().lock(), text)
}

fn write(mut stdout: impl Write, text: &str) -> Result<(), Failure> {
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::service(anyhow!("cannot write the answer: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn error(message: &str) {
    say("error", AnsiColor::Red, message);
}

pub fn warning(message: &str) {
    say("warning", AnsiColor::Yellow, message);
}

pub fn note(message: &str) {
    say("note", AnsiColor::Cyan, message);
}

fn say(label: &str, colour: AnsiColor, message: &str) {
    let style = colour.on_default().bold();
    let lines: Vec<String> = message.lines().map(printable).collect();
    _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", lines.join("\n  "));
}
