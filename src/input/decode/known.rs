//! Objects that an earlier snapshot has decoded already. Only the kinds of which a cluster has thousands are taken over.

use std::sync::Arc;

use super::insert::{Insertion, Unjoined};
use crate::{
    input::object::Identity,
    model::{Claim, CsiNode, GroupId, Kind, Node, ObjectRef, Objects, PersistentVolume, Pod, Str, Workload},
};

pub enum Known {
    Pod(Pod),
    Node(Arc<Node>),
    Workload(Arc<Workload>),
    Claim(Arc<Claim>),
    Volume(Str, Arc<PersistentVolume>),
    CsiNode(Str, Arc<CsiNode>),
}

impl Known {
    pub fn among(objects: &Objects, (kind, namespace, name): &Identity) -> Option<Self> {
        Some(match kind {
            Kind::PersistentVolumeClaim => Self::Claim(objects.claims.get(&(namespace.clone(), name.clone()))?.clone()),
            Kind::PersistentVolume => Self::Volume(name.clone(), objects.volumes.get(name)?.clone()),
            Kind::CSINode => Self::CsiNode(name.clone(), objects.csi_nodes.get(name)?.clone()),
            _ => {
                Self::Workload(objects.workloads.get(&ObjectRef::new(*kind, namespace.clone(), name.clone()))?.clone())
            }
        })
    }

    pub(in crate::input) fn insertion(self) -> Insertion {
        Box::new(|Unjoined { pods, nodes, objects, .. }| match self {
            Self::Pod(pod) => pods.push(pod),
            // These three follow from other objects.
            Self::Node(node) => nodes.push(Node {
                group: GroupId::default(),
                is_spot_instance: None,
                is_outdated: false,
                ..Node::clone(&node)
            }),
            Self::Workload(it) => _ = Arc::make_mut(&mut objects.workloads).insert(it.id(), it),
            Self::Claim(it) => {
                Arc::make_mut(&mut objects.claims).insert((it.meta.namespace.clone(), it.meta.name.clone()), it);
            }
            Self::Volume(name, it) => _ = Arc::make_mut(&mut objects.volumes).insert(name, it),
            Self::CsiNode(name, it) => _ = Arc::make_mut(&mut objects.csi_nodes).insert(name, it),
        })
    }
}
