# Encrypts the broker's files with ENCRYPTION_KEY of the Secret "toolpool": see "Encryption at rest" in docs/brokers.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: StatefulSet, name: nats}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: /etc/toolpool/cluster.conf}
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: /etc/toolpool/encrypted-cluster.conf}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: KEY, valueFrom: {secretKeyRef: {name: toolpool, key: ENCRYPTION_KEY}}}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: ENCRYPTION_KEY, value: '"$(KEY)"'}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: PREVIOUS_ENCRYPTION_KEY, value: '""'} # a node changes its key by starting empty
