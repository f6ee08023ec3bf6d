# Alerts for daemons that are scraped as the job "vivd". Name this file in `rule_files`.
groups:
  - name: vivd
    rules:
      - alert: VivdDown
        expr: up{job="vivd"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: VivdNotReady
        expr: vivd_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is stuck, or has been draining for five minutes."

      - alert: VivdRefusingCalls
        expr: sum without (cause) (rate(vivd_refusals_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is refusing calls: add cores or boxes."

      - alert: VivdFaults
        expr: increase(vivd_call_failures_total{cause="fault"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Calls on {{ $labels.instance }} end in faults: read its log."

      - alert: VivdNearCapacity
        expr: sum without (transport, codec) (vivd_channels) / vivd_channels_capacity > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has less than a fifth of its capacity left."

      - alert: VivdSlowVerdicts
        expr: histogram_quantile(0.99, rate(vivd_verdict_latency_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of verdicts on {{ $labels.instance }} take more than 250 ms."

      - alert: VivdPacketLoss
        expr: >
          rate(vivd_lost_audio_seconds_total{transport="rtp"}[10m])
          / rate(vivd_audio_seconds_total{transport="rtp"}[10m]) > 0.03
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 3% of the RTP audio for {{ $labels.instance }} is lost."

      # A broken line, a wrong codec or someone guessing. The count keeps quiet hours from firing it.
      - alert: VivdFewAccepts
        expr: >
          sum without (verdict) (increase(vivd_verdicts_total{verdict="accept"}[15m]))
          / (sum without (verdict) (increase(vivd_verdicts_total[15m])) > 100) < 0.3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} accepts under 30% of attempts: look at the reasons."

      - alert: VivdReloadFailed
        expr: vivd_config_reload_failed == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its configuration, and would not restart."

      - alert: VivdUnbuildableVoiceprints
        expr: vivd_unbuildable_voiceprints > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot rebuild some voiceprints: its log names them."
