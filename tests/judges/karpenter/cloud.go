package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/controllers/providers/instancetype/capacity"
	"github.com/aws/karpenter-provider-aws/pkg/fake"
	awsoptions "github.com/aws/karpenter-provider-aws/pkg/operator/options"
	awstest "github.com/aws/karpenter-provider-aws/pkg/test"
	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	coreoptions "sigs.k8s.io/karpenter/pkg/operator/options"
	coretest "sigs.k8s.io/karpenter/pkg/test"
)

// Karpenter and its AWS provider, started on one cluster.
type karpenter struct {
	ctx          context.Context
	store        *store
	aws          *awstest.Environment
	cloud        cloudprovider.CloudProvider
	reservations []ec2types.CapacityReservation
	// The cluster as each case finds it.
	initial objects
}

// That of the AWS provider, which is the tag of Karpenter's image.
func version() string {
	info, _ := debug.ReadBuildInfo()
	for _, module := range info.Deps {
		if strings.HasSuffix(module.Path, "/karpenter-provider-aws") {
			return strings.TrimPrefix(module.Version, "v")
		}
	}
	return ""
}

func start(given *cluster) (*karpenter, error) {
	ctx, err := withFlags(given.Flags)
	if err != nil {
		return nil, err
	}
	awsv1.CapacityReservationsEnabled = coreoptions.FromContext(ctx).FeatureGates.ReservedCapacity
	objectStore := &store{objects: objects{}}
	if err := objectStore.load(given.Objects); err != nil {
		return nil, err
	}
	for _, pool := range all[*karpv1.NodePool](objectStore) {
		completeReadiness(pool)
	}
	for _, class := range all[*awsv1.EC2NodeClass](objectStore) {
		completeReadiness(class)
	}

	env := awstest.NewEnvironment(ctx, &coretest.Environment{Client: objectStore})
	env.EC2API.DescribeInstanceTypesOutput.Set(&given.Types)
	env.EC2API.DescribeInstanceTypeOfferingsOutput.Set(&given.Offerings)
	env.EC2API.DescribeSpotPriceHistoryBehavior.Output.Set(&given.SpotPrices)
	env.PricingAPI.GetProductsBehavior.Output.Set(&given.Prices)
	for _, update := range []func(context.Context) error{
		env.InstanceTypesProvider.UpdateInstanceTypes,
		env.InstanceTypesProvider.UpdateInstanceTypeOfferings,
		env.PricingProvider.UpdateOnDemandPricing,
		env.PricingProvider.UpdateSpotPricing,
	} {
		if err := update(ctx); err != nil {
			return nil, err
		}
	}

	provider := newCloudProvider(ctx, env, &fleet{EC2API: env.EC2API}, objectStore)
	started := &karpenter{ctx: ctx, store: objectStore, aws: env, reservations: given.Reservations.CapacityReservations}
	started.cloud = overlay.Decorate(provider, objectStore, env.InstanceTypeStore)
	started.resetReservations()
	learner := capacity.NewController(objectStore, provider, env.InstanceTypesProvider)
	for _, node := range all[*corev1.Node](objectStore) {
		if _, err := learner.Reconcile(ctx, node); err != nil {
			return nil, err
		}
	}
	if coreoptions.FromContext(ctx).FeatureGates.NodeOverlay {
		overlays := newOverlayController(env, objectStore, provider, state.NewCluster(env.Clock, objectStore, provider))
		if _, err := overlays.Reconcile(ctx, reconcile.Request{}); err != nil {
			return nil, err
		}
	}
	started.initial = objectStore.objects
	return started, nil
}

// Karpenter's own flag parser supplies the defaults.
func withFlags(flags []string) (context.Context, error) {
	set := &coreoptions.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)}
	parts := []coreoptions.Injectable{&coreoptions.Options{}, &awsoptions.Options{}}
	for _, part := range parts {
		part.AddFlags(set)
	}
	ctx := context.Background()
	for _, part := range parts {
		if err := part.Parse(set, append([]string{"--cluster-name=test", "--eks-control-plane=true"}, flags...)...); err != nil {
			return nil, err
		}
		ctx = part.ToContext(ctx)
	}
	return ctx, nil
}

// Ready is derived from conditions whose names vary with the version, so those of a ready object are filled in.
func completeReadiness(object status.Object) {
	isReady := func(it status.Condition) bool { return it.Type == status.ConditionReady && it.IsTrue() }
	if slices.ContainsFunc(object.GetConditions(), isReady) {
		for _, condition := range slices.Clone(object.StatusConditions().List()) {
			object.StatusConditions().SetTrue(condition.Type)
		}
	}
}

func (k *karpenter) resetReservations() {
	for _, it := range k.reservations {
		k.aws.CapacityReservationProvider.SetAvailableInstanceCount(*it.CapacityReservationId, int(*it.AvailableInstanceCount))
	}
}

// Stands in for EC2 Fleet with capacity everywhere. It takes the cheapest of what it is offered, by the price that
// Karpenter gives as the priority. Among equals it takes the first by zone and name.
type fleet struct {
	*fake.EC2API
}

func (f *fleet) CreateFleet(_ context.Context, input *ec2.CreateFleetInput, _ ...func(*ec2.Options)) (*ec2.CreateFleetOutput, error) {
	wanted := input.TargetCapacitySpecification
	var offered []ec2types.FleetLaunchTemplateOverridesRequest
	for _, config := range input.LaunchTemplateConfigs {
		offered = append(offered, config.Overrides...)
	}
	best := slices.MinFunc(offered, func(a, b ec2types.FleetLaunchTemplateOverridesRequest) int {
		return cmp.Or(
			cmp.Compare(*a.Priority, *b.Priority),
			cmp.Compare(*a.AvailabilityZone, *b.AvailabilityZone),
			cmp.Compare(a.InstanceType, b.InstanceType),
		)
	})
	var ids []string
	for range aws.ToInt32(wanted.TotalTargetCapacity) {
		ids = append(ids, fmt.Sprintf("i-%017x", created.Add(1)))
	}
	return &ec2.CreateFleetOutput{Instances: []ec2types.CreateFleetInstance{{
		InstanceIds:  ids,
		InstanceType: best.InstanceType,
		Lifecycle:    ec2types.InstanceLifecycle(wanted.DefaultTargetCapacityType),
		LaunchTemplateAndOverrides: &ec2types.LaunchTemplateAndOverridesResponse{
			Overrides: &ec2types.FleetLaunchTemplateOverrides{
				SubnetId:         best.SubnetId,
				ImageId:          best.ImageId,
				InstanceType:     best.InstanceType,
				AvailabilityZone: best.AvailabilityZone,
			},
		},
	}}}, nil
}
