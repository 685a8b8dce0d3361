//! What some nodes cost at list prices.

use jiff::Timestamp;

/// For the instances alone, with no discount, disk or traffic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// In hundredths of the currency. It is negative for a saving.
    pub monthly: i64,
    pub currency: &'static str,
    /// Of the oldest price that went into it.
    pub priced_at: Timestamp,
}
