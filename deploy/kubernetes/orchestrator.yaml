apiVersion: v1
kind: Service
metadata: {name: orchestrator}
spec:
  selector: {app: orchestrator}
  ports: [{name: http, port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: orchestrator}
spec:
  replicas: 2
  selector:
    matchLabels: {app: orchestrator}
  template:
    metadata:
      labels: {app: orchestrator}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true}
      terminationGracePeriodSeconds: 30
      initContainers:
        - name: pool
          image: toolpool
          args: [orchestrator, pool, --replicas, "3"]
          env:
            - &url {name: NATS_URL, value: "nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222"}
            - &user {name: NATS_USER, value: orchestrator}
            - &password {name: NATS_PASSWORD, valueFrom: {secretKeyRef: {name: toolpool, key: ORCHESTRATOR_PASSWORD}}}
      containers:
        - name: orchestrator
          image: toolpool
          args: [orchestrator, serve, --listen, ":8080", --config, /etc/toolpool/toolpool.yaml]
          env:
            - *url
            - *user
            - *password
            - {name: TOOLPOOL_TOKEN, valueFrom: {secretKeyRef: {name: toolpool, key: TOOLPOOL_TOKEN}}}
            - {name: OPENAI_API_KEY, valueFrom: {secretKeyRef: {name: toolpool, key: OPENAI_API_KEY, optional: true}}}
            - {name: ANTHROPIC_API_KEY, valueFrom: {secretKeyRef: {name: toolpool, key: ANTHROPIC_API_KEY, optional: true}}}
          ports: [{name: http, containerPort: 8080}]
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true}
          volumeMounts: [{name: config, mountPath: /etc/toolpool}]
      volumes:
        - {name: config, configMap: {name: toolpool}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: orchestrator}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: orchestrator}
