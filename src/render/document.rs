//! What to say, apart from how a medium lays it out. Its strings are raw: each writer makes them safe.

use serde::Serialize;

pub type Document = Vec<Block>;

/// A response that can be shown to people.
pub trait Readable: Serialize {
    fn document(&self) -> Document;

    /// What is shown unless all is asked for, in lines of this width.
    fn short(&self, _width: usize) -> Document {
        self.document()
    }

    /// What fails a pull request, for the responses that can.
    fn sarif(&self) -> Option<serde_json::Value> {
        None
    }
}

#[derive(Debug)]
pub enum Block {
    /// Opens a section, which runs to the next heading or list.
    Heading {
        badge: Cell,
        title: String,
        aside: String,
    },
    Paragraph(String),
    /// Labels, each with one or more values.
    Facts(Vec<(&'static str, Vec<String>)>),
    /// The last column is prose, and may wrap.
    Table {
        header: Vec<&'static str>,
        rows: Vec<Vec<Cell>>,
    },
    /// In a compiler's manner: `warning[code]: message`, then `label: detail` lines.
    Remark {
        badge: Cell,
        message: String,
        details: Vec<(&'static str, String)>,
    },
    /// Under a remark: captions, each with text that is to be copied as it is, if there is any.
    Listings(Vec<(String, String)>),
    Footnote(String),
    /// The address is podberth's own, with all names in it percent-encoded.
    Link {
        text: &'static str,
        url: String,
    },
    List {
        title: &'static str,
        items: Vec<String>,
    },
}

impl Block {
    pub fn heading(badge: Cell, title: String) -> Self {
        Self::Heading { badge, title, aside: String::new() }
    }

    /// Leaves out the labels that have no value. `None` if none is left.
    pub fn facts(facts: impl IntoIterator<Item = (&'static str, Vec<String>)>) -> Option<Self> {
        let facts: Vec<_> = facts.into_iter().filter(|(_, values)| !values.is_empty()).collect();
        (!facts.is_empty()).then_some(Self::Facts(facts))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Doubtful,
    Bad,
}

impl Tone {
    pub fn on(self, text: impl Into<String>) -> Cell {
        Cell { text: text.into(), tone: self }
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Tone::Plain.on(text)
    }
}
