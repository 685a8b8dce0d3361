apiVersion: v2
name: podberth
description: A scheduling advisor for Kubernetes on AWS. It installs the server, a cluster's collector, or both.
type: application
version: 0.2.0
appVersion: 0.2.0
# For the sleep before a server stops, which needs no shell in the image.
kubeVersion: ">=1.30.0-0"
keywords: [scheduler, autoscaler, eks]
