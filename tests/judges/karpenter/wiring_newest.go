//go:build !older

package main

import (
	"context"

	sdk "github.com/aws/karpenter-provider-aws/pkg/aws"
	awsprovider "github.com/aws/karpenter-provider-aws/pkg/cloudprovider"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instance"
	awstest "github.com/aws/karpenter-provider-aws/pkg/test"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
)

// The constructors as the version in go.mod has them.

func newCloudProvider(ctx context.Context, env *awstest.Environment, ec2 sdk.EC2API, api *store) cloudprovider.CloudProvider {
	instances := instance.NewDefaultProvider(ctx, "", noEvents{}, ec2, env.UnavailableOfferingsCache, env.SubnetProvider,
		env.LaunchTemplateProvider, env.CapacityReservationProvider, env.PlacementGroupProvider, env.ZonalShiftProvider, env.InstanceCache)
	return awsprovider.New(env.InstanceTypesProvider, instances, noEvents{}, api, env.AMIProvider,
		env.SecurityGroupProvider, env.CapacityReservationProvider, env.PlacementGroupProvider, env.InstanceTypeStore, nil)
}

func newOverlayController(env *awstest.Environment, api *store, cloud cloudprovider.CloudProvider, cluster *state.Cluster) *nodeoverlay.Controller {
	return nodeoverlay.NewController(env.Clock, api, cloud, env.InstanceTypeStore, cluster)
}

func newProvisioner(k *karpenter, cluster *state.Cluster) *provisioning.Provisioner {
	return provisioning.NewProvisioner(k.store, noEvents{}, k.cloud, cluster, k.aws.Clock, nil, nil)
}

func newScheduler(t *trial, pods []*corev1.Pod, option scheduling.Options) (*scheduling.Scheduler, error) {
	return t.provisioner.NewScheduler(t.ctx, pods, t.state.DeepCopyNodes().Active(), nil, option)
}
