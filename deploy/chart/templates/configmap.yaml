apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "rdmad.labels" . | nindent 4 }}
data:
  rdmad.yaml: | {{- include "rdmad.config" . | nindent 4 }}
