package main

import (
	"runtime"
	"slices"
	"time"

	"sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
)

// Times one Solve on every core, without the minute that the provisioner allows it. Nothing is launched.
func (t *trial) race() error {
	pods, err := t.provisioner.GetPendingPods(t.ctx)
	if err != nil {
		return err
	}
	scheduler, err := newScheduler(t, pods, scheduling.NumConcurrentReconciles(runtime.NumCPU()))
	if err != nil {
		return err
	}
	began := time.Now()
	results, err := scheduler.Solve(t.ctx, pods)
	t.result.SolveSeconds = time.Since(began).Seconds()
	for pod, failure := range results.PodErrors {
		t.result.Errors[pod.Name] = failure.Error()
	}
	for _, plan := range results.NewNodeClaims {
		claim := nodeClaim{Pool: plan.NodePoolName, Candidates: candidates(plan), Pods: len(plan.Pods)}
		t.result.NodeClaims = append(t.result.NodeClaims, claim)
	}
	return err
}

func candidates(plan *scheduling.NodeClaim) []string {
	var names []string
	for _, instanceType := range plan.InstanceTypeOptions {
		names = append(names, instanceType.Name)
	}
	slices.Sort(names)
	return names
}
