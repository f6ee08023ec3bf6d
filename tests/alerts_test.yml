# For `promtool test rules`. One daemon is just short of every alert, and another just past it.
rule_files: [../etc/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="vivd",instance="well"}', values: 1+0x39 0 1}
      - {series: 'up{job="vivd",instance="ill"}', values: 0+0x40}
      - {series: 'vivd_ready{instance="well"}', values: 1+0x38 0 0}
      - {series: 'vivd_ready{instance="ill"}', values: 0+0x40}
      - {series: 'vivd_refusals_total{instance="well",cause="cpu"}', values: 0+0x38 50 50}
      - {series: 'vivd_refusals_total{instance="ill",cause="cpu"}', values: 0+1x40}
      - {series: 'vivd_call_failures_total{instance="well",cause="request"}', values: 0+9x40}
      - {series: 'vivd_call_failures_total{instance="ill",cause="fault"}', values: 0+0x39 1}
      - {series: 'vivd_channels{instance="well",transport="rtp",codec="ulaw"}', values: 79+0x40}
      - {series: 'vivd_channels{instance="ill",transport="rtp",codec="ulaw"}', values: 41+0x40}
      - {series: 'vivd_channels{instance="ill",transport="grpc",codec="opus"}', values: 40+0x40}
      - {series: 'vivd_channels_capacity{instance="well"}', values: 100+0x40}
      - {series: 'vivd_channels_capacity{instance="ill"}', values: 100+0x40}
      - {series: 'vivd_verdict_latency_seconds_bucket{instance="well",le="0.25"}', values: 0+995x40}
      - {series: 'vivd_verdict_latency_seconds_bucket{instance="well",le="0.5"}', values: 0+1000x40}
      - {series: 'vivd_verdict_latency_seconds_bucket{instance="well",le="+Inf"}', values: 0+1000x40}
      - {series: 'vivd_verdict_latency_seconds_bucket{instance="ill",le="0.25"}', values: 0+985x40}
      - {series: 'vivd_verdict_latency_seconds_bucket{instance="ill",le="0.5"}', values: 0+1000x40}
      - {series: 'vivd_verdict_latency_seconds_bucket{instance="ill",le="+Inf"}', values: 0+1000x40}
      - {series: 'vivd_audio_seconds_total{instance="well",transport="rtp"}', values: 0+100x40}
      - {series: 'vivd_audio_seconds_total{instance="ill",transport="rtp"}', values: 0+100x40}
      - {series: 'vivd_lost_audio_seconds_total{instance="well",transport="rtp"}', values: 0+2x40}
      - {series: 'vivd_lost_audio_seconds_total{instance="ill",transport="rtp"}', values: 0+4x40}
      - {series: 'vivd_verdicts_total{instance="well",verdict="accept"}', values: 0+4x40}
      - {series: 'vivd_verdicts_total{instance="well",verdict="reject"}', values: 0+6x40}
      - {series: 'vivd_verdicts_total{instance="quiet",verdict="accept"}', values: 0+0x40}
      - {series: 'vivd_verdicts_total{instance="quiet",verdict="reject"}', values: 0+1x40}
      - {series: 'vivd_verdicts_total{instance="ill",verdict="accept"}', values: 0+2x40}
      - {series: 'vivd_verdicts_total{instance="ill",verdict="reject"}', values: 0+8x40}
      - {series: 'vivd_config_reload_failed{instance="well"}', values: 1+0x30 0+0x10}
      - {series: 'vivd_config_reload_failed{instance="ill"}', values: 1+0x40}
      - {series: 'vivd_unbuildable_voiceprints{instance="well"}', values: 0+0x35 1+0x5}
      - {series: 'vivd_unbuildable_voiceprints{instance="ill"}', values: 1+0x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="VivdDown",instance="ill"}', value: 1}
          - {labels: '{alertname="VivdNotReady",instance="ill"}', value: 1}
          - {labels: '{alertname="VivdRefusingCalls",instance="ill"}', value: 1}
          - {labels: '{alertname="VivdFaults",instance="ill"}', value: 1}
          - {labels: '{alertname="VivdNearCapacity",instance="ill"}', value: 1}
          - {labels: '{alertname="VivdSlowVerdicts",instance="ill"}', value: 1}
          - {labels: '{alertname="VivdPacketLoss",instance="ill"}', value: 1}
          - {labels: '{alertname="VivdFewAccepts",instance="ill"}', value: 1}
          - {labels: '{alertname="VivdReloadFailed",instance="ill"}', value: 1}
          - {labels: '{alertname="VivdUnbuildableVoiceprints",instance="ill"}', value: 1}
