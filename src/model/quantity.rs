//! Kubernetes quantities, exact to 10^-9 and never held as floats.

use std::{cmp::Ordering, fmt, hash, ops, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANO: i128 = 1_000_000_000;
/// Larger values saturate here, which leaves room to add up any number of them.
const LARGEST: i128 = i64::MAX as i128 * NANO;
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// An amount of a resource. Two quantities are equal when their values are, however they were spelt.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    binary: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0:?} is not a quantity: write a number, then at most one of m, k, M, G, T, Ki, Mi, Gi or Ti")]
pub struct QuantityError(String);

impl Quantity {
    pub const ZERO: Self = Self { nanos: 0, binary: false };

    pub fn from_units(units: i64) -> Self {
        Self { nanos: i128::from(units) * NANO, binary: false }
    }

    pub fn from_bytes(bytes: i64) -> Self {
        Self { binary: true, ..Self::from_units(bytes) }
    }

    pub fn from_millis(millis: i64) -> Self {
        Self { nanos: i128::from(millis) * 1_000_000, binary: false }
    }

    /// Whole units, rounded away from zero.
    pub fn units(self) -> i64 {
        self.scaled(NANO)
    }

    /// Thousandths, rounded away from zero.
    pub fn millis(self) -> i64 {
        self.scaled(1_000_000)
    }

    /// The API server's rounding of every quantity in a resource list.
    pub fn rounded_to_millis(self) -> Self {
        Self { nanos: away_from_zero(self.nanos, 1_000_000) * 1_000_000, ..self }
    }

    pub fn is_zero(self) -> bool {
        self.nanos == 0
    }

    fn scaled(self, divisor: i128) -> i64 {
        away_from_zero(self.nanos, divisor).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

fn away_from_zero(value: i128, divisor: i128) -> i128 {
    value / divisor + (value % divisor).signum()
}

/// A suffix as a power of ten and a power of 1024.
fn parse_suffix(suffix: &str) -> Option<(i64, usize)> {
    if let Some(at) = DECIMAL.iter().position(|known| *known == suffix) {
        return Some((at as i64 * 3 - 9, 0));
    }
    if let Some(power) = BINARY.iter().position(|known| *known == suffix) {
        return Some((0, power));
    }
    Some((suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(), 0))
}

/// Multiplies decimal digits, most significant first, by 1024.
fn times_1024(digits: &mut Vec<u8>) {
    let mut carry = 0u32;
    for digit in digits.iter_mut().rev() {
        carry += u32::from(*digit) * 1024;
        *digit = (carry % 10) as u8;
        carry /= 10;
    }
    while carry > 0 {
        digits.insert(0, (carry % 10) as u8);
        carry /= 10;
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(written: &str) -> Result<Self, QuantityError> {
        let error = || QuantityError(written.chars().take(64).collect());
        let text = written.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) =
            unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if text.is_empty() || fraction.contains('.') {
            return Err(error());
        }
        let (tens, kibis) = parse_suffix(suffix).ok_or_else(error)?;
        let mut digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0').collect();
        (0..kibis).for_each(|_| times_1024(&mut digits));

        let shift = tens + 9 - fraction.len() as i64;
        let (kept, dropped) = digits.split_at(digits.len().saturating_sub((-shift).max(0) as usize));
        let push = |sum: i128, digit: u8| (sum * 10 + i128::from(digit)).min(LARGEST);
        let padding = std::iter::repeat_n(0, shift.clamp(0, 40) as usize);
        let rounding = i128::from(dropped.iter().any(|digit| *digit != 0));
        let nanos = (kept.iter().copied().chain(padding).fold(0, push) + rounding).min(LARGEST);
        Ok(Self { nanos: if text.starts_with('-') { -nanos } else { nanos }, binary: kibis > 0 })
    }
}

impl fmt::Display for Quantity {
    /// The largest suffix that keeps the number whole, as Kubernetes prints it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut value, base, suffixes) = match self.nanos {
            0 => return f.write_str("0"),
            nanos if self.binary && nanos % NANO == 0 && nanos.abs() >= 1024 * NANO => {
                (nanos / NANO, 1024, &BINARY[..])
            }
            nanos => (nanos, 1000, &DECIMAL[..]),
        };
        let mut at = 0;
        while value % base == 0 && at + 1 < suffixes.len() {
            value /= base;
            at += 1;
        }
        write!(f, "{value}{}", suffixes[at])
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl hash::Hash for Quantity {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.nanos.hash(state);
    }
}

impl ops::Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let binary = if self.is_zero() { other.binary } else { self.binary };
        Self { nanos: self.nanos.saturating_add(other.nanos), binary }
    }
}

impl ops::Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_sub(other.nanos), ..self }
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(QuantityVisitor)
    }
}

struct QuantityVisitor;

impl de::Visitor<'_> for QuantityVisitor {
    type Value = Quantity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a quantity such as 250m or 2Gi")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
        Ok(Quantity::from_units(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Quantity, E> {
        Ok(Quantity::ZERO)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_parse_to_their_value() {
        let millis = [
            ("1", 1000),
            (" 250m ", 250),
            (".5", 500),
            ("5.", 5000),
            ("1e0", 1000),
            ("1E3", 1_000_000),
            ("129e6", 129_000_000_000),
            ("0.5Gi", 536_870_912_000),
            ("100n", 1),
            ("1e-400", 1),
            ("-1.5", -1500),
            ("+", 0),
            ("Mi", 0),
            ("1e400", i64::MAX),
        ];
        for (text, expected) in millis {
            assert_eq!(text.parse::<Quantity>().map(Quantity::millis), Ok(expected), "{text}");
        }
        assert_eq!("1E".parse::<Quantity>().map(Quantity::units), Ok(1_000_000_000_000_000_000));
        assert_eq!("9Ei".parse::<Quantity>().map(Quantity::units), Ok(i64::MAX));
    }

    #[test]
    fn wrong_spellings_are_refused() {
        for text in ["", "1K", "1mi", "1ki", "1GB", "1 Gi", "1g", "1.2.3", "1e", "--1", "½"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn prints_as_kubernetes_does() {
        for (text, printed) in [("0.5Gi", "512Mi"), ("1500m", "1500m"), ("2000m", "2"), ("6000M", "6G"), ("0Gi", "0")] {
            assert_eq!(text.parse::<Quantity>().unwrap().to_string(), printed);
        }
    }
}
