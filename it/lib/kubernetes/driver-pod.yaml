# The test's cluster has no pod network.
apiVersion: v1
kind: Pod
spec:
  hostNetwork: true
  containers:
    - name: spark-kubernetes-driver
