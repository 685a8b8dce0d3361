//! The `--max-*` flags of `serve`.

use std::{fmt, num::NonZeroU32, str::FromStr, time::Duration};

use clap::builder::RangedU64ValueParser as Between;
use jiff::SignedDuration;

use super::times;
use crate::{api::Limits, input};

const DEFAULT: Limits = Limits::DEFAULT;

#[derive(clap::Args)]
#[group(id = "limits")]
pub struct Args {
    /// One gRPC message, after decompression
    #[arg(long, env = "PODBERTH_MAX_MESSAGE_BYTES", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = Size(DEFAULT.message_bytes), value_name = "SIZE")]
    max_message_bytes: Size,
    /// One ingested document, after gunzip
    #[arg(long, env = "PODBERTH_MAX_DOCUMENT_BYTES", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = Size(DEFAULT.input.document_bytes), value_name = "SIZE")]
    max_document_bytes: Size,
    /// The memory that a question's files take once parsed, or one object of a snapshot
    #[arg(long, env = "PODBERTH_MAX_PARSED_BYTES", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = Size(DEFAULT.input.parsed_bytes), value_name = "SIZE")]
    max_parsed_bytes: Size,
    /// The memory that YAML aliases copy, in a question or in one document
    #[arg(long, env = "PODBERTH_MAX_ALIAS_BYTES", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = Size(DEFAULT.input.alias_bytes), value_name = "SIZE")]
    max_alias_bytes: Size,
    /// Levels of maps and lists in JSON and YAML, up to 120
    #[arg(long, env = "PODBERTH_MAX_NESTING", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = DEFAULT.input.nesting, value_parser = levels(), value_name = "LEVELS")]
    max_nesting: usize,
    /// One snapshot's trimmed objects
    #[arg(long, env = "PODBERTH_MAX_SNAPSHOT_BYTES", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = Size(DEFAULT.snapshot_bytes), value_name = "SIZE")]
    max_snapshot_bytes: Size,
    /// What all ingests in progress hold together
    #[arg(long, env = "PODBERTH_MAX_INGEST_BYTES", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = Size(DEFAULT.ingest_bytes), value_name = "SIZE")]
    max_ingest_bytes: Size,
    /// Workloads in one request
    #[arg(long, env = "PODBERTH_MAX_WORKLOADS", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = DEFAULT.input.workloads, value_parser = at_least::<usize>(1), value_name = "COUNT")]
    max_workloads: usize,
    /// Replicas over all the workloads of one request
    #[arg(long, env = "PODBERTH_MAX_REPLICAS", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = DEFAULT.replicas, value_parser = at_least::<usize>(1), value_name = "COUNT")]
    max_replicas: usize,
    /// Items in one page of a list
    #[arg(long, env = "PODBERTH_MAX_PAGE_SIZE", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = DEFAULT.page_size, value_parser = at_least::<u32>(1), value_name = "COUNT")]
    max_page_size: u32,
    /// Requests a second for each token. As many may come at once
    #[arg(long, env = "PODBERTH_MAX_REQUESTS_PER_SECOND", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = DEFAULT.requests_per_second, value_name = "COUNT")]
    max_requests_per_second: NonZeroU32,
    /// Calls that run at once, apart from ingests and watches
    #[arg(long, env = "PODBERTH_MAX_CONCURRENT_CALLS", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = DEFAULT.concurrent_calls, value_parser = at_least::<usize>(1), value_name = "COUNT")]
    max_concurrent_calls: usize,
    /// Ingests that run at once
    #[arg(long, env = "PODBERTH_MAX_CONCURRENT_INGESTS", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = DEFAULT.concurrent_ingests, value_parser = at_least::<usize>(1), value_name = "COUNT")]
    max_concurrent_ingests: usize,
    /// Watches that are open at once
    #[arg(long, env = "PODBERTH_MAX_WATCHES", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = DEFAULT.watches, value_parser = at_least::<usize>(1), value_name = "COUNT")]
    max_watches: usize,
    /// Calls that wait for a turn. As many ingests may
    #[arg(long, env = "PODBERTH_MAX_QUEUED_CALLS", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = DEFAULT.queued_calls, value_parser = at_least::<usize>(0), value_name = "COUNT")]
    max_queued_calls: usize,
    /// How long a call or an ingest waits for a turn
    #[arg(long, env = "PODBERTH_MAX_QUEUE_TIME", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = Seconds(DEFAULT.queue_time), value_name = "DURATION")]
    max_queue_time: Seconds,
    /// How long an ingest may send nothing, or a connection have no call
    #[arg(long, env = "PODBERTH_MAX_IDLE_TIME", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = Seconds(DEFAULT.idle_time), value_name = "DURATION")]
    max_idle_time: Seconds,
    /// How long any other request may stop arriving
    #[arg(long, env = "PODBERTH_MAX_STALL_TIME", hide_env_values = true, help_heading = "Limits")]
    #[arg(default_value_t = Seconds(DEFAULT.stall_time), value_name = "DURATION")]
    max_stall_time: Seconds,
}

impl From<Args> for Limits {
    fn from(args: Args) -> Self {
        Self {
            message_bytes: args.max_message_bytes.0,
            input: input::Limits {
                document_bytes: args.max_document_bytes.0,
                parsed_bytes: args.max_parsed_bytes.0,
                alias_bytes: args.max_alias_bytes.0,
                nesting: args.max_nesting,
                workloads: args.max_workloads,
            },
            snapshot_bytes: args.max_snapshot_bytes.0,
            ingest_bytes: args.max_ingest_bytes.0,
            replicas: args.max_replicas,
            page_size: args.max_page_size,
            requests_per_second: args.max_requests_per_second,
            concurrent_calls: args.max_concurrent_calls,
            concurrent_ingests: args.max_concurrent_ingests,
            watches: args.max_watches,
            queued_calls: args.max_queued_calls,
            queue_time: args.max_queue_time.0,
            idle_time: args.max_idle_time.0,
            stall_time: args.max_stall_time.0,
        }
    }
}

/// The upper end is beyond any use, and keeps sums and semaphores from overflowing.
fn at_least<T: TryFrom<u64> + Clone + Send + Sync>(least: u64) -> Between<T> {
    Between::new().range(least..=100_000_000)
}

fn levels() -> Between<usize> {
    Between::new().range(1..=input::Limits::DEEPEST as u64)
}

#[derive(Clone, Copy)]
struct Size(usize);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a size such as 512KiB, 16MiB or 2GiB";
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let unit: usize = match unit.trim_start() {
            "" => 1,
            "Ki" | "KiB" => 1 << 10,
            "Mi" | "MiB" => 1 << 20,
            "Gi" | "GiB" => 1 << 30,
            _ => return Err(EXPECTED),
        };
        let size = digits.parse().ok().and_then(|count| unit.checked_mul(count));
        size.filter(|size| *size > 0).map(Self).ok_or(EXPECTED)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&input::amount(self.0, "bytes").replace(" bytes", "").replace(' ', ""))
    }
}

/// Whole, since a refusal gives its `maximum` in seconds.
#[derive(Clone, Copy)]
struct Seconds(Duration);

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = Some(times::duration(text)?).filter(|time| time.subsec_nanos() == 0);
        time.map(Self).ok_or_else(|| "expected whole seconds, such as 30s or 5m".into())
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", SignedDuration::from_secs(self.0.as_secs().cast_signed()))
    }
}
