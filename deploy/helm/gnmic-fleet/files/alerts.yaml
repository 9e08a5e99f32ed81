# Every rule drops the labels of the operator's replica, so that an alert outlasts a change of leader.
groups:
  - name: gnmic-fleet
    rules:
      - alert: GnmicFleetPipelineLosesEverything
        expr: |
          max by (namespace, pipeline) (
            gnmic_operator_pipeline_condition{condition="Delivering", reason=~"NoData|OutputsFailing"}
          ) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No data of Pipeline {{ $labels.namespace }}/{{ $labels.pipeline }} reaches a sink"
          description: "No stream flows, or every Output fails. `gnmic-fleet status -n {{ $labels.namespace }}` says which."
          runbook_url: docs/runbook.md#pipelineloseseverything

      - alert: GnmicFleetOutputFailing
        expr: max by (namespace, pipeline, output) (gnmic_operator_output_state{state="Failing"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Output {{ $labels.output }} of Pipeline {{ $labels.namespace }}/{{ $labels.pipeline }} is failing"
          description: "Its data is lost meanwhile. The Pipeline's `status.outputs` has the cause."
          runbook_url: docs/runbook.md#outputfailing

      - alert: GnmicFleetPipelineUnresolved
        expr: |
          max by (namespace, pipeline) (
            gnmic_operator_pipeline_condition{condition="ResourcesResolved", status="False"}
          ) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Pipeline {{ $labels.namespace }}/{{ $labels.pipeline }} runs without something that it asks for"
          description: "Its `ResourcesResolved` condition names what is missing or unusable."
          runbook_url: docs/runbook.md#pipelineunresolved

      - alert: GnmicFleetChangeHeld
        expr: max by (namespace, pipeline) (gnmic_operator_pipeline_held_changes) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pipeline {{ $labels.namespace }}/{{ $labels.pipeline }} runs objects in their last good version: {{ $value }}"
          description: "They cannot be used as they are now, or have not passed a trial. The Pipeline's `status.heldChanges` says why."
          runbook_url: docs/runbook.md#changeheld

      - alert: GnmicFleetTargetsSilent
        expr: |
          max by (namespace, cluster) (gnmic_operator_cluster_targets{state="assigned"})
            - max by (namespace, cluster) (gnmic_operator_cluster_targets{state="streaming"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Cluster {{ $labels.namespace }}/{{ $labels.cluster }} has silent or partial Targets: {{ $value }}"
          description: "`gnmic-fleet explain cluster {{ $labels.cluster }} -n {{ $labels.namespace }}` groups them by cause."
          runbook_url: docs/runbook.md#targetssilent

      - alert: GnmicFleetCapacityExhausted
        expr: max by (namespace, cluster) (gnmic_operator_cluster_targets{state="unassigned"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Cluster {{ $labels.namespace }}/{{ $labels.cluster }} has Targets without a pod: {{ $value }}"
          description: "Check that its pods are ready, then raise `replicas` or `targetDistribution.podCapacity`."
          runbook_url: docs/runbook.md#capacityexhausted

      # A source that never succeeded has no timestamp, and counts from 0. A suspended one has no interval.
      - alert: GnmicFleetSourceStale
        expr: |
          time() - (
            max by (namespace, name) (gnmic_operator_targetsource_last_success_timestamp_seconds)
              or 0 * max by (namespace, name) (gnmic_operator_targetsource_interval_seconds)
          ) > 3 * max by (namespace, name) (gnmic_operator_targetsource_interval_seconds)
          unless on (namespace, name) gnmic_operator_targetsource_held == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "TargetSource {{ $labels.namespace }}/{{ $labels.name }} is out of step with its inventory"
          description: "Its Targets stay as they were. The `Ready` condition says why."
          runbook_url: docs/runbook.md#sourcestale

      - alert: GnmicFleetSourceHeld
        expr: max by (namespace, name) (gnmic_operator_targetsource_held) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "TargetSource {{ $labels.namespace }}/{{ $labels.name }} holds back deletions"
          description: "Read `status.heldPrune`, then mend the inventory or approve the deletions."
          runbook_url: docs/runbook.md#sourceheld

      - alert: GnmicFleetActorCrashLooping
        expr: sum by (kind, namespace, name) (increase(gnmic_operator_actor_restarts_total[10m])) >= 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The actor {{ $labels.kind }}{{ with $labels.name }} {{ $labels.namespace }}/{{ . }}{{ end }} keeps crashing"
          description: "This is a bug in the operator, whose log has the panic."
          runbook_url: docs/runbook.md#actorcrashlooping

      # A sound watch is renewed every 20 s, and /readyz fails at 30. A standby acts on nothing, so only the leader counts.
      - alert: GnmicFleetWatchStale
        expr: |
          max by (namespace, job, watched_namespace) (
            gnmic_operator_watch_age_seconds and ignoring (kind, watched_namespace) gnmic_operator_leader == 1
          ) > 30
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The leader of gnmic-fleet cannot see changes{{ with $labels.watched_namespace }} in the namespace {{ . }}{{ end }}"
          description: "It works from what it last saw. Its `/readyz` names the watch and the reason."
          runbook_url: docs/runbook.md#watchstale

      # The first half tells installations apart. The second is for when none can be scraped.
      - alert: GnmicFleetNoLeader
        expr: max by (namespace, job) (gnmic_operator_leader) == 0 or absent(gnmic_operator_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica of gnmic-fleet leads"
          description: "Collectors go on streaming, but nothing is changed, healed or reported. Check the operator's pods."
          runbook_url: docs/runbook.md#noleader
