# Losing Redis fails no call, so it has one replica and no disk.
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports: [{port: 6379}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532}
      containers:
        - name: redis
          image: redis:8-alpine
          args: [--save, "", --maxmemory, 256mb, --maxmemory-policy, volatile-lru, --requirepass, $(PASSWORD)]
          env:
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: toolpool, key: REDIS_PASSWORD}}}
          readinessProbe:
            tcpSocket: {port: 6379}
          resources:
            requests: {cpu: 100m, memory: 320Mi}
