{{/* Templates that are about a part take a list: the root, and "server" or "collector". */}}

{{/* A CronJob's name has at most 52 characters. */}}
{{- define "podberth.name" -}}
{{- $root := first . -}}
{{- $usual := ternary $root.Release.Name (printf "%s-podberth" $root.Release.Name) (contains "podberth" $root.Release.Name) -}}
{{ $root.Values.fullnameOverride | default $usual | trunc 42 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "podberth.selector" -}}
app.kubernetes.io/name: podberth
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "podberth.labels" -}}
{{- $root := first . -}}
{{ include "podberth.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* It ends with the labels, so that more can follow. */}}
{{- define "podberth.metadata" -}}
name: {{ include "podberth.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "podberth.labels" . | nindent 2 }}
{{- end }}

{{- define "podberth.podMetadata" -}}
{{- $part := get (first .).Values (last .) -}}
labels:
  {{- merge (include "podberth.labels" . | fromYaml) $part.podLabels | toYaml | nindent 2 }}
{{- with $part.podAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What the two parts' pods have in common. */}}
{{- define "podberth.pod" -}}
{{- $values := (first .).Values -}}
{{- $part := get $values (last .) -}}
enableServiceLinks: false
securityContext:
  {{- toYaml $values.podSecurityContext | nindent 2 }}
{{- with $values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $field := list "affinity" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $part $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "podberth.container" -}}
{{- $root := first . -}}
{{- $image := $root.Values.image -}}
name: {{ last . }}
{{- if $image.digest }}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else }}
image: {{ printf "%s:%s" $image.repository ($image.tag | default $root.Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- toYaml $root.Values.securityContext | nindent 2 }}
resources:
  {{- toYaml (get $root.Values (last .)).resources | nindent 2 }}
{{- end }}

{{/*
These two take a part's values, and its Secrets by folder. Each is mounted as a folder under /etc/podberth, since the
kubelet never updates a file that is mounted by subPath.
*/}}
{{- define "podberth.volumes" -}}
{{- $all := list -}}
{{- range $folder, $source := last . }}
{{- if $source.secret }}
{{- $items := list }}
{{- range $key := ternary (list $source.key) (list "tls.crt" "tls.key") (hasKey $source "key") }}
{{- $items = append $items (dict "key" $key "path" $key) }}
{{- end }}
{{- $all = append $all (dict "name" $folder "secret" (dict "secretName" $source.secret "items" $items)) }}
{{- end }}
{{- end }}
{{- concat $all (first .).extraVolumes | default list | toYaml }}
{{- end }}

{{- define "podberth.volumeMounts" -}}
{{- $all := list -}}
{{- range $folder, $source := last . }}
{{- if $source.secret }}
{{- $all = append $all (dict "name" $folder "mountPath" (print "/etc/podberth/" $folder) "readOnly" true) }}
{{- end }}
{{- end }}
{{- concat $all (first .).extraVolumeMounts | default list | toYaml }}
{{- end }}

{{- define "podberth.serverHost" -}}
{{ include "podberth.name" (list . "server") }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "podberth.serverUrl" -}}
{{ if .Values.server.tls.secret }}https{{ else }}http{{ end }}://{{ include "podberth.serverHost" . }}:{{ .Values.server.service.port }}
{{- end }}

{{- define "podberth.collectorAccount" -}}
{{ .Values.collector.serviceAccount.name | default (include "podberth.name" (list . "collector")) }}
{{- end }}
