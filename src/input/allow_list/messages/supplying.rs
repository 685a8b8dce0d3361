//! What a kubelet says of a node that is not ready, and a provisioner of a volume that it could not make.

pub const READINESS: &[&str] = &[
    "container runtime network not ready",
    "runtime network not ready",
    "NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error",
    "NetworkPluginNotReady",
    "cni plugin not initialized",
    "cni config uninitialized",
    "no CNI configuration file",
    "Kubelet stopped posting node status",
    "Kubelet never posted node status",
    "PLEG is not healthy",
    "container runtime is down",
    "container runtime status check may not have completed yet",
    "CSINode is not yet initialized",
    "node is shutting down",
];

pub const PROVISIONING: &[&str] = &[
    "<action>",
    "could not create volume in EC2",
    "You are not authorized to perform this operation",
    "is not authorized to perform",
    "failed to retrieve credentials",
    "failed to refresh cached credentials",
    "no EC2 IMDS role found",
    "WebIdentityErr",
    "i/o timeout",
    "no such host",
    "NoCredentialProviders",
    "no topology key found on CSINode",
    "Volume capabilities not supported",
    "InvalidVolume.NotFound",
    "VolumeLimitExceeded",
    "KMS",
];
