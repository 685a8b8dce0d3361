//! AWS's records, and the one place where they become node groups. Nothing that judges a pod sees a record.

mod groups;
mod health;
mod inventory;
mod launch;
pub mod membership;
mod records;

pub use groups::{node_groups, sole_group};
pub use inventory::{
    AutoScalingGroup, Boot, BootFormat, DeclaredGroup, Distribution, EksCluster, EksFargateProfile, EksNodeGroup,
    HealthIssue, Instance, Inventory, LaunchData, LaunchTemplateVersion, Member, ScalingActivity, TemplateRef,
    TypeOverride, launched_from,
};
pub use launch::arch_of_ami_type;
