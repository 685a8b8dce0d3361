//! `podberth clusters`.

use super::{Failure, Outcome, output::Output, remote::Remote};
use crate::v1;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    output: Output,
}

pub async fn run(Args { remote, output }: Args) -> Result<Outcome, Failure> {
    let mut advisor = remote.advisor().await?;
    let mut all = v1::ListClustersResponse::default();
    loop {
        let request = v1::ListClustersRequest { page_token: all.next_page_token, page_size: 0 };
        let page = remote.response(advisor.list_clusters(remote.request(request)).await)?;
        all.clusters.extend(page.clusters);
        all.next_page_token = page.next_page_token;
        if all.next_page_token.is_empty() {
            return output.show(&all).map(|()| Outcome::Good);
        }
    }
}
