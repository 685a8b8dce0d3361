//! The files that come with a question.

use crate::{
    input::{self, Budget},
    model::{Intent, is_dns_label},
    service::{
        error::Error,
        limits::{Limit, Limits},
    },
};

/// Each costs buffers and a parser, however empty it is.
const FILES: Limit = Limit::new("files", 10_000, "files");

/// A file's name, which may be empty, and its text.
pub type NamedText = (String, String);

/// One for all the files of a request, or many small ones could each expand to the limit.
pub fn budget(file_count: usize, limits: &Limits) -> Result<Budget, Error> {
    if file_count > FILES.maximum {
        return Err(Error::over(FILES, "the request"));
    }
    Ok(Budget::new(limits.input))
}

pub fn with_default_name<'a>(files: &'a [NamedText], default: &'a str) -> Vec<(&'a str, &'a [u8])> {
    files.iter().map(|(name, text)| (if name.is_empty() { default } else { name }, text.as_bytes())).collect()
}

pub fn read_intent(files: &[NamedText], budget: &Budget) -> Result<Intent, Error> {
    Ok(input::read_intent(&with_default_name(files, "intent"), budget)?)
}

pub fn default_namespace(stated: &str) -> Result<&str, Error> {
    match stated {
        "" => Ok("default"),
        _ if is_dns_label(stated) => Ok(stated),
        _ => Err(Error::field("default_namespace", format!("{stated:?} is not the name of a namespace"))),
    }
}
