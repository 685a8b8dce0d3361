//! A quantity has the value that floating point gives it, and survives printing, JSON and arithmetic.

#![no_main]

use podberth_fuzz::model::{CPU, MEMORY, Quantity, amount, quantity_of, show_amount};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // As a bare JSON value, it may be a number.
    if let Ok(quantity) = serde_json::from_str(text) {
        survives(quantity);
    }
    let Ok(quantity) = text.parse::<Quantity>() else { return };
    survives(quantity);
    let expected = (roughly(text.trim()) * 1000.0).clamp(i64::MIN as f64, i64::MAX as f64);
    let millis = quantity.millis() as f64;
    assert!((millis - expected).abs() <= 1.0 + expected.abs() * 1e-12, "{millis}m, not about {expected}m");
});

fn survives(quantity: Quantity) {
    assert_eq!(quantity.to_string().parse(), Ok(quantity));
    assert_eq!(serde_json::from_value::<Quantity>(serde_json::to_value(quantity).unwrap()).unwrap(), quantity);
    assert_eq!(quantity + quantity - quantity, quantity);
    assert_eq!(quantity.rounded_to_millis().millis(), quantity.millis());
    for name in [CPU, MEMORY] {
        let counted = amount(name, quantity);
        assert_eq!(amount(name, quantity_of(name, counted)), counted);
        assert!(show_amount(name, counted).parse::<Quantity>().is_ok());
    }
}

/// A second reading, which shares nothing with the first.
fn roughly(text: &str) -> f64 {
    let (sign, text) = text.strip_prefix('-').map_or((1.0, text.trim_start_matches('+')), |rest| (-1.0, rest));
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = |letters: &str| letters.find(&suffix[..1]).unwrap() as i32;
    let (tens, kibis) = match suffix.as_bytes() {
        [] => (0, 0),
        [_] => (power("num kMGTPE") * 3 - 9, 0),
        [_, b'i'] => (0, power(" KMGTPE")),
        _ => (suffix[1..].parse().unwrap(), 0),
    };
    sign * format!("0{number}e{tens}").parse::<f64>().unwrap() * 1024f64.powi(kibis)
}
