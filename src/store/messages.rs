//! A message as it is stored, with the parts that tell of objects.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::model::{Mention, Message, ObjectRef, Str};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct StoredMessage {
    pub message: String,
    /// The first release recorded none.
    pub mentions: Option<Vec<StoredMention>>,
}

/// A range of bytes, the objects, and what stands instead.
type StoredMention = (Range<usize>, Vec<StoredObject>, Str);

/// Its kind, namespace and name.
pub(super) type StoredObject = [Str; 3];

pub(super) fn names(object: &ObjectRef) -> StoredObject {
    [object.kind.as_str().into(), object.namespace.clone(), object.name.clone()]
}

pub(super) fn object([kind, namespace, name]: StoredObject) -> ObjectRef {
    ObjectRef::new(kind, namespace, name)
}

impl StoredMessage {
    pub fn new(message: Message) -> Self {
        let stored = |it: &Mention| (it.range.clone(), it.objects.iter().map(names).collect(), it.instead.clone());
        let mentions = Some(message.mentions().iter().map(stored).collect());
        // Postgres takes no NUL, and a space keeps the ranges right.
        Self { message: message.unredacted().replace('\0', " "), mentions }
    }

    /// With no mentions it could tell of anything, so a limited caller gets what stands `instead`.
    pub fn into_message(self, instead: &str) -> Message {
        let mention = |(range, objects, instead): StoredMention| Mention {
            range,
            objects: objects.into_iter().map(object).collect(),
            instead,
        };
        let mentions = self.mentions.map(|all| all.into_iter().map(mention).collect());
        let message = mentions.and_then(|mentions| Message::from_parts(self.message.clone(), mentions));
        message.unwrap_or_else(|| Message::from(self.message).about([], instead))
    }
}
