# For `promtool test rules`. The clock starts at 0, and series have one sample a minute.
rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - name: silent Targets and a full Cluster are told apart, and a short gap is neither
    interval: 1m
    input_series:
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="silent",state="expected"}', values: 10+0x20}
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="silent",state="assigned"}', values: 10+0x20}
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="silent",state="streaming"}', values: 7+0x20}
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="full",state="expected"}', values: 12+0x20}
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="full",state="unassigned"}', values: 2+0x20}
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="well",state="unassigned"}', values: 0+0x9 5+0x10}
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="full",state="assigned"}', values: 10+0x20}
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="full",state="streaming"}', values: 10+0x20}
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="well",state="expected"}', values: 10+0x20}
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="well",state="assigned"}', values: 10+0x9 5+0x10}
      - {series: 'gnmic_operator_cluster_targets{namespace="net",cluster="well",state="streaming"}', values: 10+0x9 0+0x10}
    alert_rule_test:
      - {alertname: GnmicFleetTargetsSilent, eval_time: 9m}
      - {alertname: GnmicFleetCapacityExhausted, eval_time: 9m}
      - alertname: GnmicFleetTargetsSilent
        eval_time: 15m
        exp_alerts: &silent
          - exp_labels: {severity: warning, namespace: net, cluster: silent}
            exp_annotations:
              summary: "Cluster net/silent has silent or partial Targets: 3"
              description: "`gnmic-fleet explain cluster silent -n net` groups them by cause."
              runbook_url: docs/runbook.md#targetssilent
      - alertname: GnmicFleetCapacityExhausted
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: net, cluster: full}
            exp_annotations:
              summary: "Cluster net/full has Targets without a pod: 2"
              description: "Check that its pods are ready, then raise `replicas` or `targetDistribution.podCapacity`."
              runbook_url: docs/runbook.md#capacityexhausted

  - name: a Pipeline that loses everything is critical whichever way it does, and one that loses a part is not
    interval: 1m
    input_series:
      - {series: 'gnmic_operator_pipeline_condition{namespace="net",pipeline="dark",condition="Delivering",status="False",reason="NoData"}', values: 1 1 stale}
      - {series: 'gnmic_operator_pipeline_condition{namespace="net",pipeline="dark",condition="Delivering",status="False",reason="OutputsFailing"}', values: _x2 1+0x18}
      - {series: 'gnmic_operator_pipeline_condition{namespace="net",pipeline="half",condition="Delivering",status="False",reason="SomeOutputsFailing"}', values: 1+0x20}
      - {series: 'gnmic_operator_pipeline_condition{namespace="net",pipeline="half",condition="ResourcesResolved",status="False",reason="ResourcesUnresolved"}', values: 1+0x20}
      - {series: 'gnmic_operator_pipeline_condition{namespace="net",pipeline="scraped",condition="Delivering",status="Unknown",reason="NoEvidence"}', values: 1+0x20}
      - {series: 'gnmic_operator_output_state{namespace="net",pipeline="half",output="bus",state="Failing"}', values: 1+0x20}
      - {series: 'gnmic_operator_output_state{namespace="net",pipeline="scraped",output="prom",state="Failing"}', values: 0+0x20}
      - {series: 'gnmic_operator_output_state{namespace="net",pipeline="scraped",output="prom",state="Unknown"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: GnmicFleetPipelineLosesEverything, eval_time: 2m}
      - alertname: GnmicFleetPipelineLosesEverything
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: net, pipeline: dark}
            exp_annotations:
              summary: No data of Pipeline net/dark reaches a sink
              description: "No stream flows, or every Output fails. `gnmic-fleet status -n net` says which."
              runbook_url: docs/runbook.md#pipelineloseseverything
      - {alertname: GnmicFleetOutputFailing, eval_time: 4m}
      - alertname: GnmicFleetOutputFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: net, pipeline: half, output: bus}
            exp_annotations:
              summary: Output bus of Pipeline net/half is failing
              description: "Its data is lost meanwhile. The Pipeline's `status.outputs` has the cause."
              runbook_url: docs/runbook.md#outputfailing
      - alertname: GnmicFleetPipelineUnresolved
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: net, pipeline: half}
            exp_annotations:
              summary: Pipeline net/half runs without something that it asks for
              description: "Its `ResourcesResolved` condition names what is missing or unusable."
              runbook_url: docs/runbook.md#pipelineunresolved

  - name: a held change is reported unless it is soon corrected
    interval: 1m
    input_series:
      - {series: 'gnmic_operator_pipeline_held_changes{namespace="net",pipeline="held"}', values: 2+0x10}
      - {series: 'gnmic_operator_pipeline_held_changes{namespace="net",pipeline="corrected"}', values: 1 1 1 0+0x7}
    alert_rule_test:
      - alertname: GnmicFleetChangeHeld
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: net, pipeline: held}
            exp_annotations:
              summary: "Pipeline net/held runs objects in their last good version: 2"
              description: "They cannot be used as they are now, or have not passed a trial. The Pipeline's `status.heldChanges` says why."
              runbook_url: docs/runbook.md#changeheld

  - name: an alert outlasts a change of leader
    interval: 1m
    input_series:
      - {series: 'gnmic_operator_cluster_targets{pod="a",namespace="net",cluster="silent",state="assigned"}', values: 10+0x5 stale}
      - {series: 'gnmic_operator_cluster_targets{pod="a",namespace="net",cluster="silent",state="streaming"}', values: 7+0x5 stale}
      - {series: 'gnmic_operator_cluster_targets{pod="b",namespace="net",cluster="silent",state="assigned"}', values: _x5 10+0x9}
      - {series: 'gnmic_operator_cluster_targets{pod="b",namespace="net",cluster="silent",state="streaming"}', values: _x5 7+0x9}
    alert_rule_test:
      - {alertname: GnmicFleetTargetsSilent, eval_time: 11m, exp_alerts: *silent}

  - name: a source is stale by its own interval, unless it is held or suspended
    interval: 1m
    input_series:
      - {series: 'gnmic_operator_targetsource_interval_seconds{namespace="net",name="stale"}', values: 300+0x60}
      - {series: 'gnmic_operator_targetsource_last_success_timestamp_seconds{namespace="net",name="stale"}', values: 60+0x60}
      - {series: 'gnmic_operator_targetsource_held{namespace="net",name="stale"}', values: 0+0x60}
      - {series: 'gnmic_operator_targetsource_interval_seconds{namespace="net",name="never"}', values: 300+0x60}
      - {series: 'gnmic_operator_targetsource_interval_seconds{namespace="net",name="fresh"}', values: 300+0x60}
      - {series: 'gnmic_operator_targetsource_last_success_timestamp_seconds{namespace="net",name="fresh"}', values: 0+60x60}
      - {series: 'gnmic_operator_targetsource_interval_seconds{namespace="net",name="hourly"}', values: 3600+0x60}
      - {series: 'gnmic_operator_targetsource_last_success_timestamp_seconds{namespace="net",name="hourly"}', values: 60+0x60}
      - {series: 'gnmic_operator_targetsource_last_success_timestamp_seconds{namespace="net",name="suspended"}', values: 60+0x60}
      - {series: 'gnmic_operator_targetsource_interval_seconds{namespace="net",name="held"}', values: 300+0x60}
      - {series: 'gnmic_operator_targetsource_last_success_timestamp_seconds{namespace="net",name="held"}', values: 60+0x60}
      - {series: 'gnmic_operator_targetsource_held{namespace="net",name="held"}', values: 1+0x45 0+0x14}
    alert_rule_test:
      - {alertname: GnmicFleetSourceStale, eval_time: 25m}
      - alertname: GnmicFleetSourceStale
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: net, name: stale}
            exp_annotations:
              summary: TargetSource net/stale is out of step with its inventory
              description: "Its Targets stay as they were. The `Ready` condition says why."
              runbook_url: docs/runbook.md#sourcestale
          - exp_labels: {severity: warning, namespace: net, name: never}
            exp_annotations:
              summary: TargetSource net/never is out of step with its inventory
              description: "Its Targets stay as they were. The `Ready` condition says why."
              runbook_url: docs/runbook.md#sourcestale
      - {alertname: GnmicFleetSourceHeld, eval_time: 10m}
      - alertname: GnmicFleetSourceHeld
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: net, name: held}
            exp_annotations:
              summary: TargetSource net/held holds back deletions
              description: "Read `status.heldPrune`, then mend the inventory or approve the deletions."
              runbook_url: docs/runbook.md#sourceheld
      - {alertname: GnmicFleetSourceHeld, eval_time: 50m}

  - name: one panic is no crash loop, and a loop that ends is forgotten
    interval: 1m
    input_series:
      - {series: 'gnmic_operator_actor_restarts_total{kind="Pipeline",namespace="net",name="loops"}', values: 0+2x10 20+0x20}
      - {series: 'gnmic_operator_actor_restarts_total{kind="Watcher"}', values: 0+2x10 20+0x20}
      - {series: 'gnmic_operator_actor_restarts_total{kind="Pipeline",namespace="net",name="once"}', values: 0 1+0x30}
    alert_rule_test:
      - alertname: GnmicFleetActorCrashLooping
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Pipeline, namespace: net, name: loops}
            exp_annotations:
              summary: The actor Pipeline net/loops keeps crashing
              description: This is a bug in the operator, whose log has the panic.
              runbook_url: docs/runbook.md#actorcrashlooping
          - exp_labels: {severity: warning, kind: Watcher}
            exp_annotations:
              summary: The actor Watcher keeps crashing
              description: This is a bug in the operator, whose log has the panic.
              runbook_url: docs/runbook.md#actorcrashlooping
      - {alertname: GnmicFleetActorCrashLooping, eval_time: 25m}

  - name: a leader's stale watches make one alert for each namespace, and a blip or a standby makes none
    interval: 1m
    input_series:
      - {series: 'gnmic_operator_leader{namespace="east",job="fleet",pod="a"}', values: 1+0x10}
      - {series: 'gnmic_operator_watch_age_seconds{namespace="east",job="fleet",pod="a",kind="Pod"}', values: 20+0x10}
      - {series: 'gnmic_operator_watch_age_seconds{namespace="east",job="fleet",pod="a",kind="Target"}', values: 20 20+60x6 5+0x2}
      - {series: 'gnmic_operator_watch_age_seconds{namespace="east",job="fleet",pod="a",kind="Secret"}', values: 20 20+60x6 5+0x2}
      - {series: 'gnmic_operator_leader{namespace="west",job="fleet",pod="b"}', values: 1+0x10}
      - {series: 'gnmic_operator_watch_age_seconds{namespace="west",job="fleet",pod="b",kind="Target",watched_namespace="denied"}', values: 20 20+60x6 5+0x2}
      - {series: 'gnmic_operator_watch_age_seconds{namespace="west",job="fleet",pod="b",kind="Target",watched_namespace="blip"}', values: 20+0x3 35 95 30+0x4}
      - {series: 'gnmic_operator_leader{namespace="west",job="fleet",pod="c"}', values: 0+0x10}
      - {series: 'gnmic_operator_watch_age_seconds{namespace="west",job="fleet",pod="c",kind="Target",watched_namespace="blip"}', values: 60+60x10}
    alert_rule_test:
      - {alertname: GnmicFleetWatchStale, eval_time: 3m}
      - alertname: GnmicFleetWatchStale
        eval_time: 5m
        exp_alerts: &stale
          - exp_labels: {severity: warning, namespace: east, job: fleet}
            exp_annotations:
              summary: The leader of gnmic-fleet cannot see changes
              description: "It works from what it last saw. Its `/readyz` names the watch and the reason."
              runbook_url: docs/runbook.md#watchstale
          - exp_labels: {severity: warning, namespace: west, job: fleet, watched_namespace: denied}
            exp_annotations:
              summary: The leader of gnmic-fleet cannot see changes in the namespace denied
              description: "It works from what it last saw. Its `/readyz` names the watch and the reason."
              runbook_url: docs/runbook.md#watchstale
      - {alertname: GnmicFleetWatchStale, eval_time: 7m, exp_alerts: *stale}
      - {alertname: GnmicFleetWatchStale, eval_time: 9m}

  - name: a handover is quiet, and one installation's leader does not hide another's lack of one
    interval: 1m
    input_series:
      - {series: 'gnmic_operator_leader{namespace="east",job="fleet",pod="a"}', values: 1+0x7 0+0x12 stale}
      - {series: 'gnmic_operator_leader{namespace="east",job="fleet",pod="b"}', values: 0+0x9 1+0x10 stale}
      - {series: 'gnmic_operator_leader{namespace="west",job="fleet",pod="c"}', values: 1+0x9 0+0x10 stale}
    alert_rule_test:
      - {alertname: GnmicFleetNoLeader, eval_time: 9m}
      - alertname: GnmicFleetNoLeader
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: west, job: fleet}
            exp_annotations: &leaderless
              summary: No replica of gnmic-fleet leads
              description: Collectors go on streaming, but nothing is changed, healed or reported. Check the operator's pods.
              runbook_url: docs/runbook.md#noleader
      # Nothing is scraped any more.
      - alertname: GnmicFleetNoLeader
        eval_time: 30m
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: *leaderless}
