package main

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/disruption"
)

// The nodes, NodeClaims and pods that the last case added, as the API server would list them.
func (k *karpenter) made() []client.Object {
	var made []client.Object
	for kind, group := range map[string]string{"Node": "", "NodeClaim": "karpenter.sh", "Pod": ""} {
		for name, object := range k.store.objects[kind] {
			if k.initial[kind][name] == nil {
				object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind})
				made = append(made, object)
			}
		}
	}
	return made
}

// The stand-in for EC2 keeps no instance, so nothing drifts from its node class.
type steadyCloud struct {
	cloudprovider.CloudProvider
}

func (steadyCloud) IsDrifted(context.Context, *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	return "", nil
}

// Gives each pool its hash, as its controller would, and runs the controller that marks NodeClaims as drifted.
func (k *karpenter) drifted() ([]string, error) {
	k.store.objects = k.initial.clone()
	for _, pool := range all[*karpv1.NodePool](k.store) {
		pool.Annotations = map[string]string{
			karpv1.NodePoolHashAnnotationKey:        pool.Hash(),
			karpv1.NodePoolHashVersionAnnotationKey: karpv1.NodePoolHashVersion,
		}
	}
	controller := disruption.NewController(k.aws.Clock, k.store, steadyCloud{k.cloud})
	var names []string
	for _, stored := range all[*karpv1.NodeClaim](k.store) {
		claim := stored.DeepCopy()
		if _, err := controller.Reconcile(k.ctx, claim); err != nil {
			return nil, err
		}
		if claim.StatusConditions().Get(karpv1.ConditionTypeDrifted).IsTrue() {
			names = append(names, claim.Name)
		}
	}
	return names, nil
}
