apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  selector:
    matchLabels: {app: worker}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true}
      # Longer than the drain, or a side effect under way ends as outcome_unknown.
      terminationGracePeriodSeconds: 75
      containers:
        - name: worker
          image: toolpool
          args: [toolworker, --listen, ":9090", --drain-timeout, 60s, --config, /etc/toolpool/toolpool.yaml]
          env:
            - {name: NATS_URL, value: "nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222"}
            - {name: NATS_USER, value: worker}
            - {name: NATS_PASSWORD, valueFrom: {secretKeyRef: {name: toolpool, key: WORKER_PASSWORD}}}
            - {name: NATS_INBOX_PREFIX, value: _WORKER}
            - {name: REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: toolpool, key: REDIS_PASSWORD}}}
            - {name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379"}
          ports: [{name: http, containerPort: 9090}]
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 15
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 250m, memory: 128Mi}
          securityContext: {allowPrivilegeEscalation: false}
          volumeMounts: [{name: config, mountPath: /etc/toolpool}]
      volumes:
        - {name: config, configMap: {name: toolpool}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: worker}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: worker}
