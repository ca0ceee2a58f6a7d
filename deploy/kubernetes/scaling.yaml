# Scales the workers on the slots that a tool can use: its running calls, and those that more workers
# would help. Add a trigger for each tool that they serve.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 0
  maxReplicaCount: 20
  pollingInterval: 5
  cooldownPeriod: 300
  initialCooldownPeriod: 300 # a pool learns of a tool from its first worker
  triggers:
    - type: metrics-api
      authenticationRef: {name: orchestrator}
      metadata:
        url: http://orchestrator.toolpool.svc.cluster.local:8080/metrics
        authMode: bearer
        format: prometheus
        valueLocation: toolpool_slots_wanted{tool="calculator"}
        targetValue: "64" # the tool's slots on one worker
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: orchestrator}
spec:
  secretTargetRef: [{parameter: token, name: toolpool, key: TOOLPOOL_TOKEN}]
