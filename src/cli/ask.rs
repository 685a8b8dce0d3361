//! `podberth ask`.

use std::io;

use anyhow::anyhow;

use super::{
    exit::{Failure, Outcome},
    output::Output,
    source::Source,
};
use crate::{
    chat, input,
    service::Fleet,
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
    output: Output,
    #[command(flatten)]
    source: Source,
}

pub async fn run(Args { words, cluster, output, source }: Args) -> Result<Outcome, Failure> {
    let text = if words == ["-"] { input::read_text(io::stdin()).map_err(Failure::usage)? } else { words.join(" ") };
    let text = input::sentence::stripped(&text).map_err(Failure::usage)?;
    let response = if source.is_server() {
        let request = source.remote.request(v1::AskRequest { text, cluster: cluster.unwrap_or_default(), format: 0 });
        source.remote.response(source.remote.asker().await?.ask(request).await)?
    } else {
        let cluster = source.read(cluster.as_deref(), "").await?;
        chat::answer_locally(&cluster.info().cluster, &|| Fleet::local([cluster.clone()]), text).await?
    };
    output.show(&response)?;
    match response.outcome() {
        AskOutcome::Good => Ok(Outcome::Good),
        AskOutcome::BadNews => Ok(Outcome::BadNews),
        _ => Err(Failure::usage(anyhow!("the question was not answered"))),
    }
}
