//! The `podberth.v1` gRPC API: its messages, with protobuf's JSON form through serde, and its clients.
//!
//! ```no_run
//! use podberth::v1::{PlaceRequest, advisor_service_client::AdvisorServiceClient};
//!
//! # async fn ask() -> Result<(), Box<dyn std::error::Error>> {
//! let mut advisor = AdvisorServiceClient::connect("http://127.0.0.1:50051").await?;
//! let request = PlaceRequest { manifest: std::fs::read_to_string("web.yaml")?, ..Default::default() };
//! for placement in advisor.place(request).await?.into_inner().placements {
//!     println!("{}: {}", placement.cluster, placement.summary);
//! }
//! # Ok(())
//! # }
//! ```

// Generated code.
#![allow(clippy::all)]

include!(concat!(env!("OUT_DIR"), "/podberth.v1.rs"));
include!(concat!(env!("OUT_DIR"), "/podberth.v1.serde.rs"));

/// The encoded `FileDescriptorSet` of the API, with its comments.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptor.bin"));
