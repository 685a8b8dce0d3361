//! `podberth ask`.

use std::io;

use anyhow::anyhow;
use jiff::Timestamp;

use super::{
    exit::{Failure, Outcome},
    output::Output,
    remote::Remote,
};
use crate::{
    input::{
        self,
        sentence::{Query, Sentence, read_sentence},
    },
    v1::{self, AskOutcome},
};

#[derive(clap::Args)]
pub struct Args {
    /// The question, such as "why is checkout pending in prod?". With - it is read from standard input, and may be a
    /// manifest or an event
    #[arg(required = true, value_name = "QUESTION")]
    words: Vec<String>,
    /// The cluster to ask about, if the question names none [default: all]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    output: Output,
}

pub async fn run(Args { words, cluster, remote, output }: Args) -> Result<Outcome, Failure> {
    let text =
        if words == ["-"] { crate::input::read_text(io::stdin()).map_err(Failure::usage)? } else { words.join(" ") };
    let request =
        remote.request(v1::AskRequest { text: stripped(text)?, cluster: cluster.unwrap_or_default(), format: 0 });
    let response = remote.response(remote.asker().await?.ask(request).await)?;
    output.show(&response)?;
    match response.outcome() {
        AskOutcome::Good => Ok(Outcome::Good),
        AskOutcome::BadNews => Ok(Outcome::BadNews),
        _ => Err(Failure::usage(anyhow!("the question was not answered"))),
    }
}

/// Secrets and environment values in what is pasted stay on this machine.
fn stripped(text: String) -> Result<String, Failure> {
    let Some(Sentence { query, .. }) = read_sentence(&text, Timestamp::now()) else { return Ok(text) };
    let (pasted, kept) = match &query {
        Query::Manifest(manifest) => {
            let kept = input::strip_manifest("the manifest", manifest.as_bytes(), &input::Operators::default())
                .map_err(Failure::usage)?;
            (manifest, kept)
        }
        Query::Pasted(pasted) => (pasted, input::strip_pasted("the text", pasted.as_bytes()).map_err(Failure::usage)?),
        _ => return Ok(text),
    };
    Ok(input::sentence::plain(&text).replacen(pasted, &kept, 1))
}
