# A Ray cluster for relsmart, for KubeRay 1.6 or later. Push the image of infra/Dockerfile to your registry
# and put its name below. The operator makes the token, keeps it in a Secret and gives it to every pod.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: relsmart
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams:
      num-cpus: "0" # the head's cores are for `relsmart run`
    template:
      spec:
        automountServiceAccountToken: false
        securityContext: &pod-security
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
          fsGroup: 1000 # or a volume at /results would be writable by root alone
          seccompProfile: { type: RuntimeDefault }
        containers:
          - name: ray-head
            image: &image relsmart:0.1.0
            securityContext: &container-security
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
            resources:
              requests: { cpu: "2", memory: 4Gi }
              limits: { cpu: "2", memory: 4Gi }
  workerGroupSpecs:
    - groupName: samplers
      replicas: 4
      minReplicas: 0
      maxReplicas: 250
      rayStartParams: {}
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          containers:
            - name: ray-worker
              image: *image
              securityContext: *container-security
              resources:
                requests: { cpu: "8", memory: 8Gi }
                limits: { cpu: "8", memory: 8Gi }
