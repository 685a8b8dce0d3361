//! Text for people, in which each object that is told of is still a typed reference.
//!
//! Nothing that can name an object has `Display`, so it gets into a sentence only by way of [`message!`]. A message
//! becomes plain text only for an audience, and cannot be searched.

use std::{
    cell::RefCell,
    fmt::{self, Write},
    ops::Range,
    sync::Arc,
};

use super::{meta::ObjectRef, primitives::Str};

/// What an audience is told in place of an object that it may not see.
pub const STAND_IN: &str = "another workload";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    text: String,
    /// By their start. One that holds others comes before them.
    mentions: Vec<Mention>,
}

/// A part of a message that tells of objects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub range: Range<usize>,
    /// Empty if it could be any.
    pub objects: Vec<ObjectRef>,
    /// For an audience that may not see them all.
    pub instead: Str,
}

/// A value that can be put in words.
pub trait Worded {
    fn message(&self) -> Message;

    /// An answer has scores of messages, so their smallest parts are written in place.
    fn add_to(&self, message: &mut Message) {
        message.append(self.message());
    }
}

/// Like `format!`. A value that is named in braces is plain text, and each `{}` takes a [`Worded`] one:
/// `message!("{} needs {amount} more", workload)`.
macro_rules! message {
    ($template:literal $(, $value:expr)* $(,)?) => {{
        let builder = $crate::model::message::Builder::default();
        builder.write(format_args!($template $(, builder.slot(&$value))*));
        builder.finish()
    }};
}
pub(crate) use message;

impl Message {
    /// Marks the whole message as telling of these objects.
    pub fn about(mut self, objects: impl IntoIterator<Item = ObjectRef>, instead: impl Into<Str>) -> Self {
        let (range, objects) = (0..self.text.len(), objects.into_iter().collect());
        self.mentions.insert(0, Mention { range, objects, instead: instead.into() });
        self
    }

    pub fn push(&mut self, more: impl Worded) {
        more.add_to(self);
    }

    fn append(&mut self, Self { text, mentions }: Self) {
        let start = self.text.len();
        self.text += &text;
        let moved = |it: Mention| Mention { range: start + it.range.start..start + it.range.end, ..it };
        self.mentions.extend(mentions.into_iter().map(moved));
    }

    pub fn join(items: impl IntoIterator<Item = impl Worded>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (at, item) in items.into_iter().enumerate() {
            if at > 0 {
                joined.text += separator;
            }
            joined.push(item);
        }
        joined
    }

    /// "a", "a and b", "a, b, c and 4 more".
    pub fn list(items: impl IntoIterator<Item = impl Worded>) -> Self {
        const SHOWN: usize = 4;
        let items = Vec::from_iter(items);
        match items.as_slice() {
            [] | [_] => Self::join(&items, ""),
            [first @ .., last] if items.len() <= SHOWN => {
                Self::join([Self::join(first, ", "), last.message()], " and ")
            }
            _ => {
                let more = format!("{} more", items.len() - (SHOWN - 1));
                Self::join([Self::join(&items[..SHOWN - 1], ", "), more.into()], " and ")
            }
        }
    }

    /// For where it goes on as a clause. Text that is quoted from a cluster may end in one.
    pub fn without_full_stop(mut self) -> Self {
        let mentioned = self.mentions.iter().map(|mention| mention.range.end).max().unwrap_or(0);
        self.text.truncate(self.text.trim_end_matches('.').len().max(mentioned));
        self
    }

    /// For where a clause starts a sentence.
    pub fn capitalised(mut self) -> Self {
        if let Some(first) = self.text.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn mentions(&self) -> &[Mention] {
        &self.mentions
    }

    /// The text, with what stands instead of each hidden mention.
    pub fn into_text(self, is_hidden: impl Fn(&Mention) -> bool) -> String {
        if !self.mentions.iter().any(&is_hidden) {
            return self.text;
        }
        let (mut text, mut done) = (String::new(), 0);
        for mention in self.mentions.iter().filter(|mention| is_hidden(mention)) {
            if mention.range.start >= done {
                text += &self.text[done..mention.range.start];
                text += &mention.instead;
                done = mention.range.end;
            }
        }
        text + &self.text[done..]
    }

    /// For those who may see everything: a log, the store, or the author of a file.
    pub fn unredacted(self) -> String {
        self.text
    }

    /// From [`Self::unredacted`] and [`Self::mentions`]. `None` if they do not go together.
    pub fn from_parts(text: String, mentions: Vec<Mention>) -> Option<Self> {
        let fit = mentions.iter().all(|mention| text.get(mention.range.clone()).is_some());
        (fit && mentions.is_sorted_by_key(|mention| mention.range.start)).then_some(Self { text, mentions })
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self { text: text.into(), mentions: Vec::new() }
    }
}

impl Worded for ObjectRef {
    fn message(&self) -> Message {
        Message::join([self], "")
    }

    fn add_to(&self, message: &mut Message) {
        let start = message.text.len();
        message.text.extend(self.name_parts());
        let (range, objects) = (start..message.text.len(), vec![self.clone()]);
        message.mentions.push(Mention { range, objects, instead: Str::new_static(STAND_IN) });
    }
}

impl Worded for Message {
    fn message(&self) -> Message {
        self.clone()
    }
}

macro_rules! pointers {
    ($($pointer:ty),+) => {$(
        impl<T: Worded + ?Sized> Worded for $pointer {
            fn message(&self) -> Message {
                T::message(self)
            }

            fn add_to(&self, message: &mut Message) {
                T::add_to(self, message);
            }
        }
    )+};
}
pointers!(&T, Box<T>, Arc<T>);

macro_rules! plain_words {
    ($($plain:ty),+) => {$(
        impl Worded for $plain {
            fn message(&self) -> Message {
                self.to_string().into()
            }

            fn add_to(&self, message: &mut Message) {
                // Writing to a string cannot fail.
                _ = write!(message.text, "{self}");
            }
        }
    )+};
}
plain_words!(str, String, Str, usize, i32, u32, fmt::Arguments<'_>);

/// What [`message!`] writes to. `format_args!` fills in its slots in the order of the text.
pub struct Builder(RefCell<Message>);

impl Default for Builder {
    /// With room for most messages, since to grow one costs more than to write it.
    fn default() -> Self {
        Self(RefCell::new(String::with_capacity(192).into()))
    }
}

impl Builder {
    pub fn write(mut self: &Self, arguments: fmt::Arguments) {
        // Writing to a string cannot fail.
        _ = fmt::write(&mut self, arguments);
    }

    pub fn slot(&self, value: &impl Worded) -> impl fmt::Display {
        fmt::from_fn(move |_| {
            self.0.borrow_mut().push(value);
            Ok(())
        })
    }

    pub fn finish(self) -> Message {
        self.0.into_inner()
    }
}

impl Write for &Builder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().text += text;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Assumption, Blocker, Cause, Gap, Refusal};

    // Tests may read sentences.
    impl std::ops::Deref for Message {
        type Target = str;

        fn deref(&self) -> &str {
            &self.text
        }
    }

    impl PartialEq<&str> for Message {
        fn eq(&self, text: &&str) -> bool {
            self.text == *text
        }
    }

    macro_rules! displayed {
        ($($worded:ty),+) => {$(
            impl fmt::Display for $worded {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    f.write_str(&self.message())
                }
            }
        )+};
    }
    displayed!(Message, ObjectRef, Assumption, Blocker, Cause, Gap, Refusal);

    fn job(namespace: &str) -> ObjectRef {
        ObjectRef::new("Job", namespace, "a")
    }

    fn without_bank(message: Message) -> String {
        message.into_text(|mention| mention.objects.contains(&job("bank")))
    }

    #[test]
    fn a_reference_is_hidden_and_words_that_look_like_one_stay() {
        let words = "é Job bank/a";
        let message = message!("{words}: {} wait.", Message::list([job("shop"), job("bank"), job("shop")]));
        assert_eq!(message, "é Job bank/a: Job shop/a, Job bank/a and Job shop/a wait.");
        assert_eq!(without_bank(message), "é Job bank/a: Job shop/a, another workload and Job shop/a wait.");
    }

    #[test]
    fn the_outermost_hidden_mention_stands_for_those_in_it() {
        let detail = |owner| message!("{} selects x", job("bank")).about([job(owner)], "it is private");
        let message = message!("{}; {}.", detail("bank"), detail("shop"));
        assert_eq!(without_bank(message), "it is private; another workload selects x.");
    }

    #[test]
    fn parts_that_do_not_go_together_make_no_message() {
        let message = message!("é{}", job("bank"));
        let with_text = |text: &str| Message::from_parts(text.into(), message.mentions().to_vec());
        assert_eq!(with_text(&message), Some(message.clone()));
        assert_eq!((with_text("short"), with_text("aé and so on, and on")), (None, None));
    }
}
