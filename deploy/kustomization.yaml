# kubectl apply -k deploy
# It needs KEDA, and the Secret "toolpool", which has no defaults: see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: toolpool
resources:
  - kubernetes/nats.yaml
  - kubernetes/redis.yaml
  - kubernetes/orchestrator.yaml
  - kubernetes/worker.yaml
  - kubernetes/scaling.yaml
# To encrypt the broker's files:
# components: [kubernetes/encrypted]
configMapGenerator:
  - name: toolpool
    files: [toolpool.yaml]
  - name: nats
    files: [nats/cluster.conf, nats/server.conf, nats/users.conf, nats/encrypted-cluster.conf, nats/encrypted-server.conf]
images:
  - name: toolpool
    newName: toolpool # your registry's name for the image
    newTag: dev
