# Scales the workers on a tool's unfinished calls. Add a trigger for each tool that they serve.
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
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats.toolpool.svc.cluster.local:8222
        account: TOOLPOOL
        stream: TOOLPOOL_default_CALLS
        consumer: calculator # the tool's name
        lagThreshold: "64" # its slots on one worker
