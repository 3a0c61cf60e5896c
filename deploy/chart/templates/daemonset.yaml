{{- $probe := dict "command" (list "rdmactl" (printf "--server=%s" (include "rdmad.socket" .)) "version") }}
{{- $resources := deepCopy .Values.resources }}
{{- with .Values.rdmaResource }}
{{- $resources = merge $resources (dict "limits" (dict . 1)) }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "rdmad.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "rdmad.labels" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    # The old pod must have left the ports and the shared folder before the new one starts.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {{- include "rdmad.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "rdmad.config" . | sha256sum | quote }}
        {{- if and .Values.metrics.enabled (not .Values.metrics.operator) }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ int .Values.metrics.port | quote }}
        {{- end }}
    spec:
      # RoCE does not survive NAT, since its checksum covers the addresses.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      containers:
        - name: rdmad
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [rdmad, --config=/run/config/rdmad.yaml]
          env:
            - {name: RDMAD_SERVER, value: {{ include "rdmad.socket" . | quote }}}
          securityContext:
            # A pod cannot raise its limit on locked memory. IPC_LOCK lifts it, but only root keeps that.
            runAsUser: 0
            runAsGroup: {{ int .Values.groupId }}
            capabilities:
              drop: [ALL]
              add: {{ prepend .Values.capabilities "IPC_LOCK" | uniq | toJson }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          resources: {{ toJson $resources }}
          ports:
            {{- if .Values.tls.secretName }}
            - {name: api, containerPort: {{ int .Values.tls.port }}}
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: {{ int .Values.metrics.port }}}
            {{- end }}
          # Bringing back many endpoints takes a while.
          startupProbe: {exec: {{ toJson $probe }}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 150}
          readinessProbe: {exec: {{ toJson $probe }}, periodSeconds: 10, timeoutSeconds: 5}
          # A restart breaks every connection, so this is slow to ask for one.
          livenessProbe: {exec: {{ toJson $probe }}, periodSeconds: 20, timeoutSeconds: 15, failureThreshold: 6}
          volumeMounts:
            - {name: shared, mountPath: {{ clean .Values.sharedFolder | quote }}}
            - {name: config, mountPath: /run/config, readOnly: true}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /run/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: shared
          hostPath: {path: {{ clean .Values.sharedFolder | quote }}, type: DirectoryOrCreate}
        - name: config
          configMap: {name: {{ .Release.Name | quote }}}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0400}
        {{- end }}
