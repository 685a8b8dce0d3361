//! Bytes as people save them into UTF-8: gzip, byte-order marks and UTF-16.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

const HEAD: u64 = 4096;
const BUFFER: usize = 64 << 10;

/// A stream whose first bytes can be looked at.
pub(in crate::input) struct Text<'a> {
    head: Vec<u8>,
    rest: Box<dyn Read + 'a>,
}

impl<'a> Text<'a> {
    /// Reading fails once the bytes, after any decompression, pass `limit`.
    pub fn open(bytes: impl Read + 'a, limit: u64) -> io::Result<Self> {
        let mut text = Self::new(bytes)?;
        if text.head.starts_with(&[0x1f, 0x8b]) {
            text = Self::new(Gzip(MultiGzDecoder::new(text.whole())))?;
        }
        text = Self::new(Bounded { inner: text.whole(), left: limit, limit })?;
        let missing_mark: Option<&[u8]> = match text.head[..] {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some(&[]),
            [1..=255, 0, 1..=255, 0, ..] => Some(&[0xff, 0xfe]),
            [0, 1..=255, 0, 1..=255, ..] => Some(&[0xfe, 0xff]),
            _ => None,
        };
        if let Some(mark) = missing_mark {
            text = Self::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(mark.chain(text.whole())))?;
        }
        while text.head.starts_with("\u{feff}".as_bytes()) {
            text.head.drain(..3);
        }
        if text.head.starts_with(b"PK\x03\x04") || text.head.get(257..263) == Some(b"ustar\0") || text.is_gnu_tar() {
            return Err(io::Error::other("this is an archive: unpack it, and give the folder"));
        }
        if text.head.contains(&0) {
            return Err(io::Error::other("this is not text: expected JSON or YAML, plain or gzipped"));
        }
        Ok(text)
    }

    fn new(mut rest: impl Read + 'a) -> io::Result<Self> {
        let mut head = Vec::new();
        rest.by_ref().take(HEAD).read_to_end(&mut head)?;
        Ok(Self { head, rest: Box::new(rest) })
    }

    fn whole(self) -> impl Read + 'a {
        Cursor::new(self.head).chain(self.rest)
    }

    fn is_gnu_tar(&self) -> bool {
        self.head.get(257..265) == Some(b"ustar  \0")
    }

    pub(super) fn into_reader(self) -> impl BufRead + 'a {
        let is_all_here = (self.head.len() as u64) < HEAD / 2;
        BufReader::with_capacity(if is_all_here { HEAD as usize } else { BUFFER }, self.whole())
    }

    /// Bytes that are not UTF-8 are replaced.
    pub fn into_string(self) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.whole().read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// YAML may open with a bracket too, but then its first key has no quotes.
    pub fn is_json(&self) -> bool {
        let mut marks = self.head.iter().filter(|byte| !byte.is_ascii_whitespace()).peekable();
        matches!(marks.peek(), Some(b'{' | b'['))
            && marks.find(|byte| !matches!(byte, b'{' | b'[')).is_none_or(|byte| matches!(byte, b'"' | b'}' | b']'))
    }

    /// For a file whose name does not say: whether it starts as the output of kubectl or the AWS CLI does.
    pub fn looks_like_objects(&self) -> bool {
        let head = String::from_utf8_lossy(&self.head);
        let first = head.lines().find(|line| !line.trim().is_empty() && !line.starts_with(['#', '-']));
        if crate::input::aws_output::opens(&head) {
            true
        } else if self.is_json() {
            head.contains("\"apiVersion\"")
        } else {
            first.is_some_and(|line| line.starts_with("apiVersion:") || line.starts_with("kind:"))
        }
    }
}

struct Gzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(buffer)
            .map_err(|error| io::Error::new(error.kind(), format!("the gzip data is damaged or cut short: {error}")))
    }
}

struct Bounded<R> {
    inner: R,
    left: u64,
    limit: u64,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.left = self.left.checked_sub(length as u64).ok_or_else(|| {
            io::Error::other(format!("it holds more than {} MiB, which is the limit", self.limit >> 20))
        })?;
        Ok(length)
    }
}
