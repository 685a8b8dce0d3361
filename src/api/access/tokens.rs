//! The tokens that are valid now.

use subtle::ConstantTimeEq;

use super::{
    Caller, FileError, auth_file,
    watched::{File, FromFiles},
};

pub(super) struct Tokens(Vec<Token>);

#[derive(Clone)]
struct Token {
    digest: [u8; 32],
    entry: auth_file::Entry,
    caller: Caller,
}

impl Tokens {
    /// Compares with every token in full, so that the time tells nothing.
    pub fn find(&self, secret: &[u8]) -> Option<Caller> {
        let (digest, mut found) = (auth_file::hash(secret), None);
        for token in &self.0 {
            if bool::from(token.digest[..].ct_eq(&digest)) {
                found = Some(&token.caller);
            }
        }
        found.cloned()
    }
}

impl FromFiles for Tokens {
    const NOUN: &'static str = "tokens";

    /// A token whose entry is unchanged keeps its caller, and with that its open streams.
    fn build(files: &[File], previous: Option<&Self>) -> Result<Self, FileError> {
        let mut tokens = Vec::new();
        for entry in auth_file::parse(files[0].path, files[0].bytes)? {
            let same = previous.and_then(|previous| previous.0.iter().find(|old| old.entry == entry)).cloned();
            tokens.extend(same.or_else(|| Some(Token { digest: entry.digest()?, caller: Caller::of(&entry), entry })));
        }
        Ok(Self(tokens))
    }

    fn retire(&self, next: &Self) {
        for old in self.0.iter().filter(|old| next.0.iter().all(|new| new.entry != old.entry)) {
            old.caller.revoke();
        }
    }
}
