// Runs Karpenter's own provisioning code on a cluster that is given as JSON, and prints what it launches.
//
// It reads one request for each line of standard input, and writes one line in answer. It holds no scheduling rule and
// opens no socket: the API server, EC2, the kubelet and the binding of pods are stand-ins in this process.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// A request loads a cluster, asks about a case in the cluster that was last loaded, or does both.
type request struct {
	Cluster *cluster `json:"cluster"`
	Case    *podCase `json:"case"`
	// Asks which NodeClaims of the cluster have drifted from their pools.
	Drift bool `json:"drift"`
}

// The AWS fields are the outputs of the AWS CLI.
type cluster struct {
	Flags        []string                                `json:"flags"`
	Objects      []json.RawMessage                       `json:"objects"`
	Types        ec2.DescribeInstanceTypesOutput         `json:"types"`
	Offerings    ec2.DescribeInstanceTypeOfferingsOutput `json:"offerings"`
	SpotPrices   ec2.DescribeSpotPriceHistoryOutput      `json:"spotPrices"`
	Prices       pricing.GetProductsOutput               `json:"prices"`
	Reservations ec2.DescribeCapacityReservationsOutput  `json:"reservations"`
}

// Pods that kube-scheduler has given up on.
type podCase struct {
	Pods []corev1.Pod `json:"pods"`
	// Each pod appears only once the one before it has a node, as in a StatefulSet.
	Ordered bool `json:"ordered"`
	// Claims that come with the pods.
	Objects []json.RawMessage `json:"objects"`
	// The answer is to hold the objects that the case made.
	Keep bool `json:"keep"`
	// Only one Solve is run, and timed.
	Race bool `json:"race"`
}

type answer struct {
	Version    string      `json:"version"`
	NodeClaims []nodeClaim `json:"nodeClaims"`
	// How many pods went to a node that was there before the case.
	OnExistingNodes int `json:"onExistingNodes"`
	// By the name of the pod.
	Errors  map[string]string `json:"errors"`
	Made    []client.Object   `json:"made,omitempty"`
	Drifted []string          `json:"drifted,omitempty"`
	// For a race.
	SolveSeconds float64 `json:"solveSeconds,omitempty"`
}

type nodeClaim struct {
	Pool string `json:"pool"`
	// Counted from 1.
	Batch int `json:"batch"`
	// The instance types that the NodeClaim allows, in order of name.
	Candidates   []string `json:"candidates"`
	InstanceType string   `json:"instanceType"`
	CapacityType string   `json:"capacityType"`
	Zone         string   `json:"zone"`
	Pods         int      `json:"pods"`
}

func main() {
	log.SetLogger(logr.Discard())
	if err := serve(json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func serve(requests *json.Decoder, answers *json.Encoder) error {
	var loaded *karpenter
	for {
		var next request
		err := requests.Decode(&next)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading a request: %w", err)
		}
		if next.Cluster != nil {
			if loaded, err = start(next.Cluster); err != nil {
				return fmt.Errorf("loading a cluster: %w", err)
			}
		}
		result := answer{Version: version(), Errors: map[string]string{}}
		if loaded == nil && (next.Case != nil || next.Drift) {
			return errors.New("a question came before any cluster")
		}
		if next.Drift {
			if result.Drifted, err = loaded.drifted(); err != nil {
				return fmt.Errorf("looking for drift: %w", err)
			}
		}
		if next.Case != nil {
			if err := loaded.provision(next.Case, &result); err != nil {
				return fmt.Errorf("provisioning: %w", err)
			}
			if next.Case.Keep {
				result.Made = loaded.made()
			}
		}
		if err := answers.Encode(result); err != nil {
			return err
		}
	}
}
