package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Objects by kind, then by namespace and name.
type objects map[string]map[string]client.Object

// The store stands in for the API server. controller-runtime's fake client encodes every object on every call, which
// makes a case of 500 nodes take minutes. A method that is not written here panics.
type store struct {
	client.Client
	mutex   sync.RWMutex
	objects objects
}

// Numbers names and instances across clusters, since what one case made may be loaded again.
var created atomic.Int64

func kindOf(object any) string {
	return strings.TrimSuffix(reflect.TypeOf(object).Elem().Name(), "List")
}

func (all objects) clone() objects {
	cloned := objects{}
	for kind, byName := range all {
		cloned[kind] = maps.Clone(byName)
	}
	return cloned
}

func (s *store) load(documents []json.RawMessage) error {
	for _, document := range documents {
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode(document, nil, nil)
		if err != nil {
			return err
		}
		s.put(object.(client.Object))
	}
	return nil
}

func (s *store) put(object client.Object) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	kind := kindOf(object)
	if s.objects[kind] == nil {
		s.objects[kind] = map[string]client.Object{}
	}
	s.objects[kind][client.ObjectKeyFromObject(object).String()] = object
}

// The stored objects of one kind, in order of name. They are not copies.
func all[T client.Object](s *store) []T {
	var found []T
	byName := s.objects[kindOf(*new(T))]
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		found = append(found, byName[name].(T))
	}
	return found
}

func (s *store) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	byName := s.objects[kindOf(into)]
	object, found := byName[key.String()]
	if !found {
		// A real client drops the namespace for a kind that has none.
		object, found = byName[client.ObjectKey{Name: key.Name}.String()]
	}
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{Resource: kindOf(into)}, key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object.DeepCopyObject()).Elem())
	return nil
}

func (s *store) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	wanted := (&client.ListOptions{}).ApplyOptions(options)
	byName := s.objects[kindOf(into)]
	var names []string
	for name, object := range byName {
		if (wanted.Namespace == "" || wanted.Namespace == object.GetNamespace()) &&
			(wanted.LabelSelector == nil || wanted.LabelSelector.Matches(labels.Set(object.GetLabels()))) &&
			(wanted.FieldSelector == nil || wanted.FieldSelector.Matches(indexed{object: object})) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	// A cache lists in no order, and older releases keep or forget a DaemonSet's host ports by its place in the list.
	if _, isOfDaemonSets := into.(*appsv1.DaemonSetList); isOfDaemonSets {
		rand.Shuffle(len(names), func(one, other int) { names[one], names[other] = names[other], names[one] })
	}
	items := make([]runtime.Object, len(names))
	for at, name := range names {
		items[at] = byName[name].DeepCopyObject()
	}
	return meta.SetList(into, items)
}

func (s *store) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	object.SetName(fmt.Sprintf("%s%07d", object.GetGenerateName(), created.Add(1)))
	s.put(object.DeepCopyObject().(client.Object))
	return nil
}

func (s *store) remove(object client.Object) {
	delete(s.objects[kindOf(object)], client.ObjectKeyFromObject(object).String())
}

func (s *store) Status() client.SubResourceWriter {
	return statusWriter{store: s}
}

type statusWriter struct {
	client.SubResourceWriter
	store *store
}

func (w statusWriter) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.SubResourcePatchOption) error {
	w.store.put(object.DeepCopyObject().(client.Object))
	return nil
}

// The fields for which Karpenter's operator sets up an index.
type indexed struct {
	fields.Fields
	object client.Object
}

func (it indexed) Get(field string) string {
	switch object := it.object.(type) {
	case *corev1.Pod:
		if field == "spec.nodeName" {
			return object.Spec.NodeName
		}
	case *storagev1.VolumeAttachment:
		if field == "spec.nodeName" {
			return object.Spec.NodeName
		}
	case *corev1.Node:
		if field == "spec.providerID" {
			return object.Spec.ProviderID
		}
	case *karpv1.NodeClaim:
		if field == "status.providerID" {
			return object.Status.ProviderID
		}
	}
	panic(fmt.Sprintf("no index of %s by %s", kindOf(it.object), field))
}
