//! What the CLI sends of pasted text means to the server what the whole text would, and is safe to print.

#![no_main]

use podberth_fuzz::input::{read_messages, read_pasted, strip_pasted};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The messages in a snapshot's events come this way, without being cleaned first.
    read_messages(&String::from_utf8_lossy(bytes));

    let Ok(pasted) = read_pasted("text", bytes) else { return };
    for message in &pasted.messages {
        assert!(!message.text.contains(char::is_control), "{message:?}");
        assert_eq!(message.means_the_same(message), !message.reasons.iter().all(is_repeated), "{message:?}");
    }
    let stripped = strip_pasted("text", bytes).unwrap();
    assert_eq!(read_pasted("text", stripped.as_bytes()).ok(), Some(pasted), "sent as {stripped:?}");
});

fn is_repeated(reason: &podberth_fuzz::model::PastedReason) -> bool {
    reason.kind == podberth_fuzz::model::PastedReasonKind::AnyPodAffinity
}
