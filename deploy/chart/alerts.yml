# Alert rules for Prometheus. They take the scrape job to be called "rdmad".
groups:
  - name: rdmad
    rules:
      - alert: RdmadDown
        expr: up{job="rdmad"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "rdmad on {{ $labels.instance }} does not answer"

      - alert: RdmadEndpointFailed
        expr: rdmad_endpoint_state{state="ERROR"} == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.endpoint }} has failed; run rdmactl doctor {{ $labels.endpoint }}"

      - alert: RdmadEndpointWaiting
        expr: rdmad_endpoint_state{state="WAITING"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.endpoint }} cannot be made; run rdmactl doctor {{ $labels.endpoint }}"

      - alert: RdmadLinkDown
        expr: rdmad_link_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The link of {{ $labels.endpoint }} is down"

      - alert: RdmadLinkFlapping
        expr: increase(rdmad_link_reconnects_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The link of {{ $labels.endpoint }} keeps breaking"

      - alert: RdmadReaderBlocking
        expr: >
          rdmad_reader_blocking == 1
          and on (instance, endpoint) rate(rdmad_received_frames_total[1m]) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Reader {{ $labels.reader }} holds up {{ $labels.endpoint }}"

      # RC repeats what it drops, so this is for the other transports.
      - alert: RdmadLosingFrames
        expr: >
          increase(rdmad_dropped_packets_total[5m]) > 0
          unless on (instance, endpoint) rdmad_endpoint_info{transport="RC"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.endpoint }} loses packets: {{ $labels.reason }}"

      - alert: RdmadFramesMissingOrDamaged
        expr: >
          increase(rdmad_missing_frames_total[5m]) > 0
          or increase(rdmad_damaged_frames_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Frames for {{ $labels.endpoint }} are missing or damaged"

      - alert: RdmadGroupMissesFrames
        expr: increase(rdmad_group_missed_frames_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Group {{ $labels.reader }} of {{ $labels.endpoint }} has given up on frames"

      - alert: RdmadOnlyDrops
        expr: >
          rate(rdmad_dropped_packets_total{reason!="no_receive_posted"}[2m]) > 0
          and on (instance, endpoint) rate(rdmad_received_frames_total[2m]) == 0
          and on (instance, endpoint) rate(rdmad_sent_messages_total[2m]) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.endpoint }} gets packets and takes none: {{ $labels.reason }}"

      - alert: RdmadRnrStorm
        expr: rate(rdmad_rnr_naks_total{direction="sent"}[2m]) > 50
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.endpoint }} keeps telling its sender to wait"

      - alert: RdmadWorkerSaturated
        expr: rate(rdmad_worker_busy_seconds_total[2m]) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Worker {{ $labels.worker }} has no time to spare"

      - alert: RdmadNearLimit
        expr: rdmad_usage / rdmad_limit > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "rdmad is near its limit on {{ $labels.resource }}"
