apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the nodes must find each other to become ready
  selector: {app: nats}
  ports:
    - {name: client, port: 4222}
    - {name: route, port: 6222}
    - {name: monitor, port: 8222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  serviceName: nats
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: nats}
  template:
    metadata:
      labels: {app: nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: nats}
      containers:
        - name: nats
          image: nats:2.15-alpine
          args: [-c, /etc/toolpool/cluster.conf, -sd, /data, -m, "8222", --name, $(POD)]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: ORCHESTRATOR, valueFrom: {secretKeyRef: {name: toolpool, key: ORCHESTRATOR_PASSWORD}}}
            - {name: WORKER, valueFrom: {secretKeyRef: {name: toolpool, key: WORKER_PASSWORD}}}
            - {name: ROUTE, valueFrom: {secretKeyRef: {name: toolpool, key: ROUTE_PASSWORD}}}
            - {name: ORCHESTRATOR_PASSWORD, value: '"$(ORCHESTRATOR)"'}
            - {name: WORKER_PASSWORD, value: '"$(WORKER)"'}
            - {name: ROUTE_PASSWORD, value: '"$(ROUTE)"'}
            - name: ROUTES
              value: >-
                ["nats://route:$(ROUTE)@nats-0.nats:6222",
                "nats://route:$(ROUTE)@nats-1.nats:6222",
                "nats://route:$(ROUTE)@nats-2.nats:6222"]
          readinessProbe:
            httpGet: {path: /healthz, port: 8222}
          startupProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: 8222}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: 8222}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/toolpool}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: nats}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: nats}
