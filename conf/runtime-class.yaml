# Names the runtime "rdma" that docs/kubernetes.md adds to each node's containerd.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: rdma
handler: rdma
scheduling:
  nodeSelector:
    rdma: "true"
