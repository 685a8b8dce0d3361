//! What is kept of volumes, claims, and the storage drivers' objects.

use super::*;

/// The identity of an in-tree disk, whichever field its kind has for that.
pub(super) const DISK: Keep =
    fields! { "volumeID", "pdName", "diskURI", "iqn", "image", "pool", "readOnly", "monitors": SCALARS };

const CLAIM_SPEC: Keep = fields! {
    "storageClassName", "volumeAttributesClassName", "volumeMode", "volumeName",
    "accessModes": SCALARS,
    "resources": RESOURCES,
    "selector": LABEL_SELECTOR,
};

pub(super) const CLAIM_TEMPLATE: Keep =
    fields! { "metadata": fields! { "name", "annotations": ANNOTATIONS }, "spec": CLAIM_SPEC };

pub(in crate::input) const CLAIM: Keep =
    fields! { "metadata": METADATA, "spec": CLAIM_SPEC, "status": fields! { "phase" } };

pub(in crate::input) const PERSISTENT_VOLUME: Keep = fields! {
    "metadata": METADATA,
    "spec": fields! {
        "storageClassName", "volumeAttributesClassName", "volumeMode",
        "capacity": QUANTITIES,
        "accessModes": SCALARS,
        "claimRef": fields! { "namespace", "name", "uid" },
        "nodeAffinity": fields! { "required": NODE_SELECTOR },
        "csi": fields! { "driver", "volumeHandle" },
        "awsElasticBlockStore": DISK,
        "gcePersistentDisk": DISK,
        "azureDisk": DISK,
        "cinder": DISK,
        "portworxVolume": DISK,
        "iscsi": DISK,
        "rbd": DISK,
    },
    "status": fields! { "phase" },
};

pub(in crate::input) const STORAGE_CLASS: Keep = fields! {
    "provisioner", "volumeBindingMode",
    "metadata": METADATA,
    "allowedTopologies": List(&fields! { "matchLabelExpressions": List(&fields! { "key", "values": SCALARS }) }),
};

pub(in crate::input) const CSI_NODE: Keep = fields! {
    "metadata": METADATA,
    "spec": fields! {
        "drivers": List(&fields! { "name", "topologyKeys": SCALARS, "allocatable": fields! { "count" } }),
    },
};

pub(in crate::input) const CSI_DRIVER: Keep = fields! {
    "metadata": METADATA,
    "spec": fields! { "storageCapacity", "attachRequired", "preventPodSchedulingIfMissing" },
};

pub(in crate::input) const CAPACITY: Keep = fields! {
    "storageClassName",
    "metadata": METADATA,
    "nodeTopology": LABEL_SELECTOR,
    "capacity": Quantity,
    "maximumVolumeSize": Quantity,
};

pub(in crate::input) const ATTACHMENT: Keep = fields! {
    "metadata": METADATA,
    "spec": fields! { "attacher", "nodeName", "source": fields! { "persistentVolumeName" } },
};
