package main

import (
	"errors"
	"maps"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
)

// One case under way.
type trial struct {
	*karpenter
	state       *state.Cluster
	provisioner *provisioning.Provisioner
	result      *answer
	batches     int
	pending     map[string]*corev1.Pod
	// Places in the result's NodeClaims, by the name of the node.
	launched map[string]int
}

type noEvents struct{}

func (noEvents) Publish(...events.Event) {}

// Runs batch after batch, until one gives no pod a node.
func (k *karpenter) provision(given *podCase, result *answer) error {
	k.store.objects = k.initial.clone()
	k.resetReservations()
	k.aws.InstanceCache.Flush()
	if err := k.store.load(given.Objects); err != nil {
		return err
	}
	t := &trial{karpenter: k, result: result, pending: map[string]*corev1.Pod{}, launched: map[string]int{}}
	t.state = state.NewCluster(k.aws.Clock, k.store, k.cloud)
	t.provisioner = newProvisioner(k, t.state)
	if err := t.inform(); err != nil {
		return err
	}
	atOnce := len(given.Pods)
	if given.Ordered {
		atOnce = 1
	}
	for wave := range slices.Chunk(given.Pods, max(atOnce, 1)) {
		for at := range wave {
			t.submit(&wave[at])
		}
		if given.Race {
			return t.race()
		}
		for len(t.pending) > 0 {
			waiting := len(t.pending)
			if err := t.batch(); err != nil || len(t.pending) == waiting {
				return err
			}
		}
	}
	return nil
}

// Does the work of Karpenter's informers.
func (t *trial) inform() error {
	var failures []error
	for _, claim := range all[*karpv1.NodeClaim](t.store) {
		t.state.UpdateNodeClaim(claim.DeepCopy())
	}
	for _, node := range all[*corev1.Node](t.store) {
		failures = append(failures, t.state.UpdateNode(t.ctx, node.DeepCopy()))
	}
	for _, pod := range all[*corev1.Pod](t.store) {
		failures = append(failures, t.state.UpdatePod(t.ctx, pod))
	}
	for _, set := range all[*appsv1.DaemonSet](t.store) {
		failures = append(failures, t.state.UpdateDaemonSet(t.ctx, set))
	}
	return errors.Join(failures...)
}

func (t *trial) submit(pod *corev1.Pod) {
	pod.UID = types.UID(pod.Name)
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
	}}
	t.store.put(pod)
	t.pending[pod.Name] = pod
	if err := t.provisioner.Validate(t.ctx, pod.DeepCopy()); err != nil {
		t.result.Errors[pod.Name] = "ignored: " + err.Error()
	}
}

func (t *trial) batch() error {
	t.batches++
	if !t.state.Synced(t.ctx) {
		for name := range t.pending {
			t.result.Errors[name] = "the cluster state is not synced"
		}
		return nil
	}
	results, err := t.provisioner.Schedule(t.ctx)
	if err != nil {
		return err
	}
	for pod, failure := range results.PodErrors {
		t.result.Errors[pod.Name] = failure.Error()
	}
	for _, node := range results.ExistingNodes {
		if err := t.bind(node.Pods, node.Name()); err != nil {
			return err
		}
	}
	return t.launch(results.NewNodeClaims)
}

// All NodeClaims are created before any is launched, and are launched side by side, as the controllers do it.
func (t *trial) launch(planned []*scheduling.NodeClaim) error {
	claims, instances := make([]karpv1.NodeClaim, len(planned)), make([]*karpv1.NodeClaim, len(planned))
	failures := make([]error, len(planned))
	for at, plan := range planned {
		var name string
		if name, failures[at] = t.provisioner.Create(t.ctx, plan); failures[at] == nil {
			failures[at] = t.store.Get(t.ctx, client.ObjectKey{Name: name}, &claims[at])
		}
	}
	var launches sync.WaitGroup
	for at := range planned {
		if failures[at] == nil {
			launches.Go(func() { instances[at], failures[at] = t.cloud.Create(t.ctx, &claims[at]) })
		}
	}
	launches.Wait()
	for at, plan := range planned {
		if failures[at] == nil {
			if err := t.join(lifecycle.PopulateNodeClaimDetails(&claims[at], instances[at]), plan); err != nil {
				return err
			}
			continue
		}
		for _, pod := range plan.Pods {
			t.result.Errors[pod.Name] = "launch failed: " + failures[at].Error()
		}
		t.store.remove(&claims[at])
		t.state.DeleteNodeClaim(claims[at].Name)
	}
	return nil
}

// Stands in for the kubelet: the node is what its NodeClaim says, with the startup taints gone.
func (t *trial) join(claim *karpv1.NodeClaim, plan *scheduling.NodeClaim) error {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Name, Labels: maps.Clone(claim.Labels)},
		Spec:       corev1.NodeSpec{ProviderID: claim.Status.ProviderID, Taints: claim.Spec.Taints},
		Status:     corev1.NodeStatus{Capacity: claim.Status.Capacity, Allocatable: claim.Status.Allocatable},
	}
	maps.Copy(node.Labels, map[string]string{
		corev1.LabelHostname: node.Name, karpv1.NodeRegisteredLabelKey: "true", karpv1.NodeInitializedLabelKey: "true",
	})
	t.store.put(claim)
	t.store.put(node)
	t.state.UpdateNodeClaim(claim.DeepCopy())
	if err := t.state.UpdateNode(t.ctx, node.DeepCopy()); err != nil {
		return err
	}
	t.launched[node.Name] = len(t.result.NodeClaims)
	t.result.NodeClaims = append(t.result.NodeClaims, nodeClaim{
		Pool:         plan.NodePoolName,
		Batch:        t.batches,
		Candidates:   candidates(plan),
		InstanceType: node.Labels[corev1.LabelInstanceTypeStable],
		CapacityType: node.Labels[karpv1.CapacityTypeLabelKey],
		Zone:         node.Labels[corev1.LabelTopologyZone],
	})
	return t.bind(plan.Pods, node.Name)
}

// Stands in for kube-scheduler: each pod goes to the node that Karpenter meant for it.
func (t *trial) bind(pods []*corev1.Pod, node string) error {
	for _, planned := range pods {
		pod := t.pending[planned.Name].DeepCopy()
		delete(t.pending, pod.Name)
		delete(t.result.Errors, pod.Name)
		pod.Spec.NodeName, pod.Status = node, corev1.PodStatus{Phase: corev1.PodRunning}
		t.store.put(pod)
		if err := t.state.UpdatePod(t.ctx, pod); err != nil {
			return err
		}
		if at, isNew := t.launched[node]; isNew {
			t.result.NodeClaims[at].Pods++
		} else {
			t.result.OnExistingNodes++
		}
	}
	return nil
}
