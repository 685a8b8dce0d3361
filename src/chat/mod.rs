//! Questions in plain words, and Slack and Mattermost: slash commands that come in, and notices that go out.

mod ask;
mod command;
mod config;
mod link;
mod message;
mod notice_metrics;
mod notices;
mod post;
mod typed;
mod verify;

pub use ask::{Asker, answer_locally};
pub use command::Commands;
pub use config::ChatConfig;
pub use link::Links;
pub use notices::Notices;
pub use post::Poster;
