{{/* The pod template of the collector's Deployment or CronJob. */}}
{{- define "podberth.collectorPod" -}}
{{- $this := list . "collector" -}}
{{- $collector := .Values.collector -}}
{{- $secrets := dict "token" $collector.token "tls" $collector.tls "server-ca" $collector.tls.ca -}}
metadata:
  {{- include "podberth.podMetadata" $this | nindent 2 }}
spec:
  {{- include "podberth.pod" $this | nindent 2 }}
  serviceAccountName: {{ include "podberth.collectorAccount" . }}
  automountServiceAccountToken: true
  {{- if eq $collector.kind "CronJob" }}
  restartPolicy: Never
  {{- end }}
  containers:
    - {{ include "podberth.container" $this | indent 6 | trim }}
      args:
        - collect
        - --log-format={{ .Values.logFormat }}
        - {{ print "--cluster=" $collector.cluster | quote }}
        - {{ print "--server=" ($collector.server | default (include "podberth.serverUrl" .)) | quote }}
        {{- if eq $collector.kind "Deployment" }}
        - {{ print "--every=" $collector.every | quote }}
        {{- end }}
        {{- if $collector.token.secret }}
        - --token-file=/etc/podberth/token/{{ $collector.token.key }}
        {{- end }}
        {{- if $collector.tls.ca.secret }}
        - --tls-ca=/etc/podberth/server-ca/{{ $collector.tls.ca.key }}
        {{- end }}
        {{- if $collector.tls.secret }}
        - --tls-cert=/etc/podberth/tls/tls.crt
        - --tls-key=/etc/podberth/tls/tls.key
        {{- end }}
        {{- if not $collector.aws.enabled }}
        - --only=kubernetes
        {{- end }}
        {{- with $collector.aws.region }}
        - {{ print "--region=" . | quote }}
        {{- end }}
        {{- with $collector.aws.eksName }}
        - {{ print "--eks-name=" . | quote }}
        {{- end }}
        {{- range $collector.extraArgs }}
        - {{ quote . }}
        {{- end }}
      {{- with $collector.extraEnv }}
      env:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      volumeMounts:
        {{- include "podberth.volumeMounts" (list $collector $secrets) | nindent 8 }}
  volumes:
    {{- include "podberth.volumes" (list $collector $secrets) | nindent 4 }}
{{- end }}
