//! Fixes: what to do, what came of trying it, and the commands.

use super::{
    document::{Block, Document, Tone},
    growth,
    parts::{object, verdict},
};
use crate::{
    model::words::{join, list},
    v1::{self, Verdict},
};

/// The best is spelt out, and the rest get their first line. `brief` leaves out a patch that a command repeats.
pub fn fixes(fixes: &[v1::Fix], brief: bool) -> Document {
    let mut blocks: Document = fixes.iter().enumerate().map(|(at, fix)| remark(fix, at)).collect();
    if let (Some(best), Some(Block::Remark { details: told, .. })) = (fixes.first(), blocks.first_mut()) {
        *told = details(best);
        let listings: Vec<_> = snippets(best, brief).chain(steps(best)).collect();
        if !listings.is_empty() {
            blocks.insert(1, Block::Listings(listings));
        }
    }
    blocks
}

/// Its first line. `rank` counts from 0.
pub fn remark(fix: &v1::Fix, rank: usize) -> Block {
    let badge = match (fix.tried, rank) {
        (false, _) => Tone::Doubtful.on("advice, not tried"),
        (true, 0) => Tone::Good.on("fix"),
        (true, _) => Tone::Good.on("or"),
    };
    Block::Remark { badge, message: fix.summary.clone(), details: Vec::new() }
}

pub fn snippets(fix: &v1::Fix, brief: bool) -> impl Iterator<Item = (String, String)> {
    let is_shown =
        move |it: &&v1::Snippet| (!brief || it.format() != v1::SnippetFormat::Patch) && is_worth_showing(it, fix);
    fix.snippets.iter().filter(is_shown).map(|snippet| (caption(snippet), snippet.text.clone()))
}

pub fn steps(fix: &v1::Fix) -> impl Iterator<Item = (String, String)> {
    fix.steps.iter().map(|step| (step.description.clone(), step.command.clone()))
}

/// A snippet for a tool is shown if the group is known to be that tool's. The JSON form has them all.
fn is_worth_showing(snippet: &v1::Snippet, fix: &v1::Fix) -> bool {
    let is_managed_by =
        |manager| fix.owners.iter().any(|owner| owner.object == snippet.target && owner.manager() == manager);
    match snippet.format() {
        v1::SnippetFormat::Eksctl => {
            is_managed_by(v1::Manager::Eksctl) || fix.steps.iter().all(|step| step.command.is_empty())
        }
        v1::SnippetFormat::Terraform => is_managed_by(v1::Manager::Terraform),
        _ => true,
    }
}

fn caption(snippet: &v1::Snippet) -> String {
    match snippet.format() {
        v1::SnippetFormat::Eksctl => "For eksctl".into(),
        v1::SnippetFormat::Terraform => "For Terraform".into(),
        _ => format!("The patch for {}", object(&snippet.target)),
    }
}

pub fn details(fix: &v1::Fix) -> Vec<(&'static str, String)> {
    let names = |objects: &[v1::ObjectRef]| list(objects.iter().map(|it| object(&Some(it.clone()))));
    let opens = list(fix.opens.iter().filter(|group| group.kind != "Ungrouped").map(|group| &group.name));
    let result = match fix.verdict_after() {
        _ if !fix.tried => String::new(),
        Verdict::Unspecified => "the finding is gone".into(),
        Verdict::Unknown => "nothing known is in the way, but what was not collected could be".into(),
        after if opens.is_empty() => format!("it {}", verdict(after).text),
        after => format!("it {}, and this opens {opens}", verdict(after).text),
    };
    let mut details = vec![
        ("tried", result),
        ("strands", names(&fix.strands)),
        ("side effect", join(fix.consequences.iter().map(|it| format!("it {}", it.message)), "; ")),
        ("cost", fix.cost.as_ref().map(growth::change_in_cost).unwrap_or_default()),
        ("also frees", names(&fix.frees)),
        ("already set on", names(&fix.siblings)),
    ];
    details.extend(fix.owners.iter().map(|owner| ("owner", owner.message.clone())));
    details.retain(|(_, detail)| !detail.is_empty());
    details
}
