{{- if .Values.metrics.operator }}
{{- if not .Values.metrics.enabled }}
{{- fail "metrics.operator needs metrics.enabled" }}
{{- end }}
{{- $labels := merge (include "rdmad.labels" . | fromYaml) .Values.metrics.labels }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "rdmad.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {action: replace, targetLabel: job, replacement: rdmad}
        # The operator's own label of this name would push rdmad's aside.
        - {action: labeldrop, regex: endpoint}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "alerts.yml" | nindent 2 }}
{{- end }}
