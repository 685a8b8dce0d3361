//! Pauses between attempts.

use std::time::Duration;

/// Doubles up to a limit. Each pause is cut by up to half, so that those who failed together do not return together.
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub fn up_to(longest: Duration) -> Self {
        Self { next: Duration::from_millis(500), longest }
    }

    pub fn pause(&mut self) -> Duration {
        let pause = self.next.min(self.longest);
        self.next = pause.saturating_mul(2);
        pause.mul_f64(1.0 - fastrand::f64() / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_and_stop_at_the_limit() {
        let mut backoff = Backoff::up_to(Duration::from_secs(3));
        for most in [500, 1000, 2000, 3000, 3000] {
            assert!((most / 2..=most).contains(&backoff.pause().as_millis()));
        }
    }
}
