{{- if .Values.collector.enabled }}
{{- $this := list . "collector" }}
{{- $collector := .Values.collector }}
{{- if eq $collector.kind "Deployment" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "podberth.metadata" $this | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "podberth.selector" $this | nindent 6 }}
  template:
    {{- include "podberth.collectorPod" . | nindent 4 }}
{{- else }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "podberth.metadata" $this | nindent 2 }}
spec:
  schedule: {{ quote $collector.schedule }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      activeDeadlineSeconds: {{ int $collector.activeDeadlineSeconds }}
      backoffLimit: 2
      # A partial snapshot was delivered, or a setting is wrong. Trying again would change neither.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: {operator: In, values: [1, 2]}
      template:
        {{- include "podberth.collectorPod" . | nindent 8 }}
{{- end }}
{{- end }}
