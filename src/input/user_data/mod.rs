//! Reads what user data tells the kubelet. User data can hold secrets, so only the [`Record`] leaves this module.

mod bottlerocket;
mod cloud_config;
mod kubelet;
mod nodeadm;
mod record;
mod script;
mod windows;

use std::io::Read;

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};
use flate2::read::MultiGzDecoder;
pub(super) use kubelet::Kubelet;
use mail_parser::MessageParser;
use record::Format;
pub(super) use record::Record;
use serde_json::Value;

use super::{shell::Variables, syntax};

/// EC2 takes 16 KB. This is for all layers together, once unpacked.
const MOST_BYTES: usize = 1 << 20;
const MOST_LAYERS: usize = 128;
const DEEPEST: usize = 8;
const MOST_MIME_PARTS: usize = 100;

/// What eksctl's helper script adds to a node's labels, from instance metadata.
pub(super) const EKSCTL_COMPUTED_LABELS: [&str; 2] = ["alpha.eksctl.io/instance-id", "node-lifecycle"];

/// For an allow-list: replaces user data by its record.
pub(super) fn replace(value: &mut Value) -> bool {
    replace_with(value, |text| Reading::of(text, Variables::default()))
}

/// The same for eksctl's `overrideBootstrapCommand`, which may pass on the group's own labels and taints.
pub(super) fn replace_eksctl_override(value: &mut Value) -> bool {
    const GROUPS_OWN: &str = "podberth.io/from-eksctl";
    replace_with(value, |text| {
        let mut variables = Variables::default();
        if cloud_config::sources_eksctl(text) {
            variables =
                cloud_config::eksctl_variables(&format!("{GROUPS_OWN}="), &format!("{GROUPS_OWN}:NoSchedule"), "");
        }
        let mut record = Reading::of(text, variables);
        record.inherits_labels = record.labels.remove(GROUPS_OWN).is_some();
        record.inherits_taints = record.taints.extract_if(.., |taint| taint.key == GROUPS_OWN).count() > 0;
        record
    })
}

fn replace_with(value: &mut Value, read: impl FnOnce(&str) -> Record) -> bool {
    let Some(text) = value.as_str().filter(|text| !text.trim().is_empty()) else { return false };
    *value = Record::parse(text).unwrap_or_else(|| read(text)).to_text().into();
    true
}

#[derive(Default)]
struct Reading {
    record: Record,
    /// The kubelet's command line, which overrides its configuration wherever that was stated.
    flags: Vec<String>,
    /// What each script starts with.
    variables: Variables,
    bytes: usize,
    depth: usize,
}

impl Reading {
    fn of(text: &str, variables: Variables) -> Record {
        let mut reading = Self { variables, ..Self::default() };
        reading.layer(text.as_bytes());
        kubelet::apply_flags(&reading.flags, &mut reading.record);
        reading.record
    }

    fn layer(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len().max(MOST_BYTES / MOST_LAYERS);
        if self.bytes > MOST_BYTES || self.depth == DEEPEST {
            self.record.incomplete = true;
            return;
        }
        self.depth += 1;
        if bytes.starts_with(&[0x1f, 0x8b]) {
            let mut unpacked = Vec::new();
            match MultiGzDecoder::new(bytes).take(MOST_BYTES as u64).read_to_end(&mut unpacked) {
                Ok(_) => self.layer(&unpacked),
                Err(_) => self.record.incomplete = true,
            }
        } else if let Some(decoded) = from_base64(bytes) {
            self.layer(&decoded);
        } else if is_mime(bytes) {
            self.mime(bytes);
        } else {
            self.text(String::from_utf8_lossy(bytes).replace("\r\n", "\n").trim_start_matches('\u{feff}'));
        }
        self.depth -= 1;
    }

    fn mime(&mut self, bytes: &[u8]) {
        let parts = bytes.windows(13).filter(|window| window.eq_ignore_ascii_case(b"content-type:")).count();
        let message = (parts <= MOST_MIME_PARTS).then(|| MessageParser::default().parse(bytes.trim_ascii_start()));
        let parts = message.flatten().map(|message| message.parts).unwrap_or_default();
        let contents: Vec<_> = parts.iter().filter(|part| !part.is_multipart()).map(|part| part.contents()).collect();
        self.record.incomplete |= contents.is_empty();
        contents.into_iter().for_each(|content| self.layer(content));
    }

    fn text(&mut self, text: &str) {
        let start = text.trim_start();
        if start.starts_with("#include") {
            self.record.incomplete = true;
        } else if start.starts_with("#cloud-config") || start.starts_with("## template: jinja\n#cloud-config") {
            cloud_config::read(text, self);
        } else if start.starts_with("#!") {
            script::read(text, self);
        } else if text.contains("<powershell>") {
            windows::read(text, self);
        } else if !bottlerocket::read(text, self) && !nodeadm::read(text, self) {
            script::read(text, self);
        }
    }

    fn found(&mut self, format: Format) {
        if self.record.format == Format::Unrecognised {
            self.record.format = format;
        }
    }

    /// For text that was not understood.
    fn doubt(&mut self, text: &str) {
        self.record.incomplete |= mentions_labels_or_taints(text);
    }
}

fn mentions_labels_or_taints(text: &str) -> bool {
    ["node-labels", "node-taints", "register-with-taints", "registerWithTaints"].iter().any(|word| text.contains(word))
}

fn from_base64(bytes: &[u8]) -> Option<Vec<u8>> {
    let joined: Vec<u8> = bytes.trim_ascii().iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect();
    STANDARD_PAD_INDIFFERENT.decode(joined).ok().filter(|decoded| !decoded.is_empty())
}

fn is_mime(bytes: &[u8]) -> bool {
    let bytes = bytes.trim_ascii_start();
    let mut headers = bytes.split(|byte| *byte == b'\n').take_while(|line| !line.trim_ascii().is_empty());
    bytes.first().is_some_and(u8::is_ascii_alphabetic)
        && headers.any(|line| line.get(..13).is_some_and(|name| name.eq_ignore_ascii_case(b"content-type:")))
}
