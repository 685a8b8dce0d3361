//! A measured value, and what it should be.

use std::{fmt, time::Duration};

use anyhow::{Result, ensure};

#[derive(Clone, Copy)]
pub enum Figure {
    Seconds(f64),
    Bytes(f64),
    PerSecond(f64),
    Count(usize),
    /// From 0 to 1.
    Share(f64),
    Times(f64),
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self::Seconds(time.as_secs_f64())
    }
}

impl Figure {
    /// The least of the times that `percent` of them do not exceed.
    pub fn percentile(times: &[Duration], percent: usize) -> Result<Self> {
        ensure!(!times.is_empty(), "nothing was timed");
        let mut times = times.to_vec();
        times.sort_unstable();
        Ok(times[(times.len() * percent).div_ceil(100) - 1].into())
    }

    /// Less is better, whatever the unit.
    pub fn cost(self) -> f64 {
        match self {
            Self::Seconds(value) | Self::Bytes(value) | Self::Share(value) | Self::Times(value) => value,
            Self::PerSecond(rate) => rate.recip(),
            Self::Count(count) => count as f64,
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Seconds(time) if time < 1e-3 => write!(f, "{} µs", number(time * 1e6)),
            Self::Seconds(time) if time < 1.0 => write!(f, "{} ms", number(time * 1e3)),
            Self::Seconds(time) => write!(f, "{} s", number(time)),
            Self::Share(share) => write!(f, "{}%", number(share * 100.0)),
            Self::Bytes(size) if size < 1e6 => write!(f, "{} KB", number(size / 1e3)),
            Self::Bytes(size) => write!(f, "{} MB", number(size / 1e6)),
            Self::PerSecond(rate) => write!(f, "{} a second", number(rate)),
            Self::Times(times) => write!(f, "{} times", number(times)),
            Self::Count(count) => write!(f, "{count}"),
        }
    }
}

/// To about three digits, with commas between the thousands.
pub fn number(value: f64) -> String {
    match value {
        ..10.0 => format!("{}", (value * 100.0).round() / 100.0),
        ..100.0 => format!("{}", (value * 10.0).round() / 10.0),
        _ => indicatif::HumanCount(value.round() as u64).to_string(),
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    /// The row is there to explain another.
    None,
    /// The row is kube-scheduler's or Karpenter's own, so its growth is not held against podberth.
    Baseline,
    /// This figure or a better one.
    Within(Figure),
    /// So many times better than such a figure, if that was measured.
    Beats(f64, Option<Figure>),
}

impl Target {
    pub fn seconds(limit: f64) -> Self {
        Self::Within(Figure::Seconds(limit))
    }

    pub fn outcome(self, figure: Figure) -> String {
        match self {
            Self::None | Self::Baseline => String::new(),
            Self::Within(limit) => met(figure.cost() <= limit.cost()).into(),
            Self::Beats(_, None) => "not compared".into(),
            Self::Beats(wanted, Some(baseline)) => {
                let times = baseline.cost() / figure.cost();
                format!("{}: {} times", met(times >= wanted), number(times))
            }
        }
    }

    pub fn text(self, figure: Figure) -> String {
        match (self, figure) {
            (Self::None | Self::Baseline, _) => String::new(),
            (Self::Within(limit), _) => limit.to_string(),
            (Self::Beats(times, _), Figure::Bytes(_)) => format!("{times} times smaller"),
            (Self::Beats(times, _), _) => format!("{times} times faster"),
        }
    }
}

pub fn met(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}
