//! The flag of the commands that keep a log.

use crate::telemetry::{self, LogFormat};

#[derive(clap::Args)]
pub struct Logging {
    /// The form of the log on standard error. RUST_LOG sets its level
    #[arg(long, env = "PODBERTH_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,
}

impl Logging {
    /// Only targets that are `safe` are logged.
    pub fn start(&self, safe: fn(&str) -> bool) {
        telemetry::start_logging(self.log_format, safe);
    }
}
