//! A response in each of its forms.

use super::{
    document::{Document, Readable},
    markdown, safe, slack, text,
};

/// Of text that is not going to a terminal.
pub const USUAL_WIDTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// With ANSI styles, which the writer strips where they are not wanted.
    Text {
        width: usize,
    },
    Markdown,
    Slack,
    Sarif,
    Json,
    JsonLine,
    Yaml,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write the answer: {0}")]
pub struct RenderError(pub(super) String);

pub fn render(response: &impl Readable, format: Format) -> Result<String, RenderError> {
    write(response, format, || response.document())
}

/// The forms for programs stay whole.
pub fn render_short(response: &impl Readable, format: Format) -> Result<String, RenderError> {
    let width = if let Format::Text { width } = format { width } else { USUAL_WIDTH };
    write(response, format, || response.short(width))
}

fn write(response: &impl Readable, format: Format, document: impl Fn() -> Document) -> Result<String, RenderError> {
    match format {
        Format::Text { width } => Ok(text::write(&document(), width)),
        Format::Markdown => Ok(markdown::write(&document())),
        Format::Slack => Ok(safe::json(format!("{}\n", slack::write(&document())))),
        Format::Sarif => {
            let log =
                response.sarif().ok_or_else(|| RenderError("only place, audit and check have a SARIF form".into()))?;
            Ok(safe::json(format!("{log:#}\n")))
        }
        Format::Json | Format::JsonLine => {
            let json = if format == Format::Json {
                serde_json::to_string_pretty(response)
            } else {
                serde_json::to_string(response)
            };
            json.map(|json| safe::json(json) + "\n").map_err(|error| RenderError(error.to_string()))
        }
        Format::Yaml => match serde_saphyr::to_string(response).map_err(|error| RenderError(error.to_string()))? {
            // The YAML writer leaves some of these unescaped. JSON is YAML too.
            yaml if yaml.contains(safe::is_active_within_lines) => render(response, Format::Json),
            yaml => Ok(yaml),
        },
    }
}

/// Text with no styles and no wrapping, for a program to pass on.
pub fn plain(response: &impl Readable) -> String {
    const WIDTH: usize = 400;
    anstream::adapter::strip_str(&text::write(&response.document(), WIDTH)).to_string()
}
