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
  enableInTreeAutoscaling: true # without it, the operator holds the workers at `replicas`
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 60
    securityContext: &container-security
      allowPrivilegeEscalation: false
      capabilities: { drop: [ALL] }
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams:
      num-cpus: "0" # the head's cores are for `relsmart run`
    template:
      spec:
        automountServiceAccountToken: true # the autoscaler runs in this pod, and edits `replicas` with it
        securityContext: &pod-security
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
          fsGroup: 1000 # or a volume at /results would be writable by root alone
          seccompProfile: { type: RuntimeDefault }
        containers:
          - name: ray-head
            image: &image relsmart:0.1.0
            securityContext: *container-security
            resources:
              requests: { cpu: "2", memory: 4Gi }
              limits: { cpu: "2", memory: 4Gi }
  workerGroupSpecs:
    - groupName: samplers
      replicas: 0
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
