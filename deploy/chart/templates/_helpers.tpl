{{- define "rdmad.labels" -}}
app.kubernetes.io/name: rdmad
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "rdmad.socket" -}}
unix:{{ clean .Values.sharedFolder }}/rdmad.sock
{{- end }}

{{- define "rdmad.config" -}}
{{- $listeners := list (dict "address" (include "rdmad.socket" .)) }}
{{- with .Values.loopbackPort }}
{{- $listeners = append $listeners (dict "address" (printf "127.0.0.1:%d" (int .)) "plaintext" true) }}
{{- end }}
{{- /* By its name the next pod finds the endpoints of this one. */}}
{{- $own := dict "name" "rdmad" "shm_dir" (clean .Values.sharedFolder) }}
{{- with .Values.tls }}
{{- if .secretName }}
{{- $listeners = append $listeners (dict "address" (printf "0.0.0.0:%d" (int .port)) "role" .role) }}
{{- $_ := set $own "tls" (dict "ca_file" "/run/tls/ca.crt" "cert_file" "/run/tls/tls.crt" "key_file" "/run/tls/tls.key") }}
{{- end }}
{{- end }}
{{- if .Values.metrics.enabled }}
{{- $_ := set $own "metrics" (printf "0.0.0.0:%d" (int .Values.metrics.port)) }}
{{- $_ := set $own "insecure" true }}
{{- end }}
{{- $ports := list (int .Values.loopbackPort) }}
{{- if .Values.tls.secretName }}{{ $ports = append $ports (int .Values.tls.port) }}{{ end }}
{{- if .Values.metrics.enabled }}{{ $ports = append $ports (int .Values.metrics.port) }}{{ end }}
{{- if ne (len $ports) (len (uniq $ports)) }}
{{- fail "two of loopbackPort, tls.port and metrics.port are the same; give each its own" }}
{{- end }}
{{- $_ := set $own "listeners" $listeners }}
{{- range list "name" "shm_dir" "shmDir" "group" "listeners" "tls" "metrics" "insecure" }}
{{- if hasKey $.Values.config . }}
{{- fail (printf "config.%s is the chart's to set; use sharedFolder, groupId, loopbackPort, tls and metrics" .) }}
{{- end }}
{{- end }}
{{- toYaml (merge $own (deepCopy .Values.config)) }}
{{- end }}
