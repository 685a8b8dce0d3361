{{- $this := list . "server" }}
{{- $server := .Values.server }}
{{- if and $server.enabled $server.serviceMonitor.enabled }}
{{- $monitor := $server.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "podberth.metadata" $this | nindent 2 }}
    {{- with $monitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The job is then `podberth`, whatever the release's name.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "podberth.selector" $this | nindent 6 }}
  endpoints:
    - port: api
      path: /metrics
      # `cluster` is the one that podberth speaks of, and not the one that it runs in.
      honorLabels: true
      interval: {{ $monitor.interval }}
      {{- if $monitor.token.secret }}
      authorization:
        credentials: {name: {{ quote $monitor.token.secret }}, key: {{ quote $monitor.token.key }}}
      {{- end }}
      {{- if $server.tls.secret }}
      scheme: https
      tlsConfig:
        {{- merge (deepCopy $monitor.tlsConfig) (dict "serverName" (include "podberth.serverHost" .)) | toYaml | nindent 8 }}
      {{- end }}
{{- end }}
{{- if and $server.enabled $server.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "podberth.metadata" $this | nindent 2 }}
    {{- with $server.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
