//! The flags of `serve` that concern browsers.

use crate::api::web::Origin;

#[derive(clap::Args)]
#[command(next_help_heading = "Browsers")]
pub struct WebArgs {
    /// Let pages of this site, such as https://portal.example.com, call the API. Repeatable
    #[arg(long, env = "PODBERTH_ALLOW_ORIGIN", hide_env_values = true, value_delimiter = ',', value_name = "ORIGIN")]
    pub allow_origin: Vec<Origin>,
}
