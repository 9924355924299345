---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flinkjobs.weir.dev
spec:
  group: weir.dev
  names:
    categories:
    - weir
    kind: FlinkJob
    plural: flinkjobs
    shortNames:
    - fj
    singular: flinkjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.lifeCycleStatus
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.jobStatus
      name: Flink
      type: string
    - jsonPath: .spec.parallelism
      name: Parallelism
      type: integer
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .status.jobId
      name: Job ID
      priority: 1
      type: string
    - jsonPath: .status.error
      name: Error
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A job that Weir keeps running on Apache Flink.
        properties:
          spec:
            description: What to run, where, and how to carry its state from one version to the next.
            properties:
              allowNonRestoredState:
                description: "Whether to drop state that no operator of the job claims. Default: false."
                nullable: true
                type: boolean
              args:
                description: Arguments for main(), passed verbatim.
                items:
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              artifactSecretName:
                description: A Secret with credentials for the download, labelled weir.dev/usable=true.
                nullable: true
                type: string
              cluster:
                description: A managed cluster for this job alone.
                nullable: true
                properties:
                  external:
                    description: An existing Flink session cluster.
                    nullable: true
                    properties:
                      secretName:
                        description: |-
                          A Secret labelled weir.dev/usable=true, with any of: token; username and password; ca.crt;
                          tls.crt and tls.key.
                        nullable: true
                        type: string
                      url:
                        description: The address of Flink's REST API.
                        nullable: true
                        type: string
                    type: object
                  flinkConfiguration:
                    description: Flink options, flat or nested. Values are strings, numbers or booleans.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  flinkConfigurationFrom:
                    description: Flink options whose values come from Secrets.
                    items:
                      description: A Flink option whose value is in a Secret.
                      properties:
                        key:
                          description: The Flink option.
                          nullable: true
                          type: string
                        secretKeyRef:
                          description: Where its value is.
                          nullable: true
                          properties:
                            key:
                              description: The entry.
                              nullable: true
                              type: string
                            name:
                              description: The Secret, which must be labelled weir.dev/usable=true.
                              nullable: true
                              type: string
                          type: object
                      type: object
                    type: array
                  flinkVersion:
                    description: |-
                      The minor version in quotes, such as "1.20". Default: read from the image tag, or from an
                      external cluster itself.
                    x-kubernetes-preserve-unknown-fields: true
                  image:
                    description: The official flink image, or one built on it.
                    nullable: true
                    type: string
                  imagePullPolicy:
                    description: Always, IfNotPresent or Never.
                    nullable: true
                    type: string
                  ingress:
                    description: An Ingress for Flink's web UI.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the Ingress.
                        nullable: true
                        type: object
                      className:
                        description: The ingress class.
                        nullable: true
                        type: string
                      host:
                        description: The host name.
                        nullable: true
                        type: string
                      tlsSecretName:
                        description: The Secret with the host's certificate.
                        nullable: true
                        type: string
                    type: object
                  jobManager:
                    description: The JobManager's pods.
                    nullable: true
                    properties:
                      cpu:
                        description: The CPU of each pod, as a Kubernetes quantity.
                        x-kubernetes-preserve-unknown-fields: true
                      memory:
                        description: The memory of each pod. 2048m, 2g, 2G and 2Gi all mean 2 GiB.
                        x-kubernetes-preserve-unknown-fields: true
                      podTemplate:
                        description: A pod template, merged over the cluster's.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      replicas:
                        description: "More than one needs HA; the others stand by. Default: 1."
                        format: int64
                        nullable: true
                        type: integer
                    type: object
                  logConfiguration:
                    additionalProperties:
                      type: string
                    description: Logging files for Flink's conf folder, by file name.
                    nullable: true
                    type: object
                  networkPolicy:
                    description: >-
                      If present, only the cluster's own pods and Weir's controller may connect to
                      its pods.
                    nullable: true
                    properties:
                      ingress:
                        description: "Further rules, as in a NetworkPolicy's spec.ingress: for an ingress controller, say, or Prometheus."
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                  podTemplate:
                    description: >-
                      A pod template for JobManagers and TaskManagers. The Flink container is named
                      flink.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: The service account of Flink's pods.
                    nullable: true
                    type: string
                  stateDir:
                    description: |-
                      Where the cluster's jobs keep checkpoints and savepoints. On a managed cluster it also turns
                      on Kubernetes HA.
                    nullable: true
                    type: string
                  taskManager:
                    description: The TaskManagers' pods.
                    nullable: true
                    properties:
                      cpu:
                        description: The CPU of each pod, as a Kubernetes quantity.
                        x-kubernetes-preserve-unknown-fields: true
                      memory:
                        description: The memory of each pod. 2048m, 2g, 2G and 2Gi all mean 2 GiB.
                        x-kubernetes-preserve-unknown-fields: true
                      podTemplate:
                        description: A pod template, merged over the cluster's.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      replicas:
                        description: "Default: as many as the cluster's jobs need."
                        format: int64
                        nullable: true
                        type: integer
                      slots:
                        description: "Task slots in each TaskManager. Default: 1."
                        format: int64
                        nullable: true
                        type: integer
                    type: object
                type: object
              clusterName:
                description: |-
                  The FlinkCluster in this namespace to run on. Changing it moves the job with its state. Give
                  exactly one of clusterName and cluster.
                nullable: true
                type: string
              deletion:
                description: What happens to the Flink job when this object is deleted.
                nullable: true
                properties:
                  mode:
                    description: |-
                      Savepoint (stop with a final savepoint), Cancel, or Orphan (leave it running). Default:
                      Savepoint, or Cancel for a stateless job.
                    nullable: true
                    type: string
                  timeout:
                    description: |-
                      After this long the job is cancelled, its checkpoints are kept and the object is released.
                      Default: 5m.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              entryClass:
                description: "The class whose main() builds the job. Default: the one in the jar's manifest."
                nullable: true
                type: string
              executionMode:
                description: "Session (the default), or Application: Flink's application mode, which needs cluster."
                nullable: true
                type: string
              flinkConfiguration:
                description: Flink options, flat or nested. Values are strings, numbers or booleans.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              flinkConfigurationFrom:
                description: Flink options whose values come from Secrets.
                items:
                  description: A Flink option whose value is in a Secret.
                  properties:
                    key:
                      description: The Flink option.
                      nullable: true
                      type: string
                    secretKeyRef:
                      description: Where its value is.
                      nullable: true
                      properties:
                        key:
                          description: The entry.
                          nullable: true
                          type: string
                        name:
                          description: The Secret, which must be labelled weir.dev/usable=true.
                          nullable: true
                          type: string
                      type: object
                  type: object
                type: array
              jarSha256:
                description: >-
                  The SHA-256 digest, in hex, of the jar or of python.uri. A file with another is
                  not run.
                nullable: true
                type: string
              jarUri:
                description: |-
                  Where the job's jar is: an https, http, s3, gs or abfss URI, local (in the image of the
                  job's own cluster), or file (below the controller's --artifact-dir). Give exactly one of
                  jarUri, sql and python.
                nullable: true
                type: string
              parallelism:
                description: "The job's default parallelism, from 1 to 32768. Default: 1."
                format: int64
                nullable: true
                type: integer
              python:
                description: A PyFlink program. The cluster's machines or image need Python and PyFlink.
                nullable: true
                properties:
                  files:
                    description: >-
                      Further .py, .zip, .egg or .whl files, put on the Python path of main() and of
                      the tasks.
                    items:
                      type: string
                    type: array
                  module:
                    description: The module to run, from files or from the image.
                    nullable: true
                    type: string
                  uri:
                    description: The .py file to run, with the schemes of jarUri.
                    nullable: true
                    type: string
                type: object
              recovery:
                description: How a failed, cancelled or lost job is brought back.
                nullable: true
                properties:
                  allowOlderState:
                    description: "Whether to fall back on older state when the newest cannot be found. Default: false."
                    nullable: true
                    type: boolean
                  maxAttempts:
                    description: "How many times in a row the job is started again before it is left Failed. Default: 5."
                    format: int64
                    nullable: true
                    type: integer
                type: object
              restartNonce:
                description: A new value restarts the job through its upgrade mode.
                x-kubernetes-preserve-unknown-fields: true
              restore:
                description: |-
                  The state to start from. Applies to the first deployment, and afterwards only when its nonce
                  is raised, so it is safe to leave in Git.
                nullable: true
                properties:
                  empty:
                    description: Set to true to start without state.
                    nullable: true
                    type: boolean
                  nonce:
                    description: "Raise it above every value used so far to restore a job that has run. Default: 0."
                    format: int64
                    nullable: true
                    type: integer
                  path:
                    description: A savepoint or a retained checkpoint.
                    nullable: true
                    type: string
                  savepointName:
                    description: A FlinkSavepoint in this namespace.
                    nullable: true
                    type: string
                type: object
              rollout:
                description: How a change is checked and, if it fails, undone.
                nullable: true
                properties:
                  clusterStrategy:
                    description: |-
                      For a dedicated cluster: Warm (the default) starts the new cluster beside the old one;
                      InPlace replaces it.
                    nullable: true
                    type: string
                  deadline:
                    description: "How long a rollout may go without progress. Default: 5m."
                    x-kubernetes-preserve-unknown-fields: true
                  preflight:
                    description: |-
                      What is checked before the running job is stopped: Artifact (download, digest and entry
                      class) or Plan (also runs main() through Flink's plan call). Default: Plan for SQL and for
                      a jar on a new session cluster of the job's own, and otherwise Artifact.
                    nullable: true
                    type: string
                  rollback:
                    description: "Whether a failed rollout returns to the last good spec. Default: true."
                    nullable: true
                    type: boolean
                type: object
              savepoints:
                description: Periodic savepoints, and how many savepoints to keep.
                nullable: true
                properties:
                  format:
                    description: "Canonical or Native. Default: Canonical, but Native under the ForSt state backend."
                    nullable: true
                    type: string
                  interval:
                    description: The time between savepoints, such as 6h.
                    x-kubernetes-preserve-unknown-fields: true
                  keep:
                    description: |-
                      How many periodic and upgrade savepoints to keep. Older ones are disposed of, unless
                      something needs them. Default: 5.
                    format: int64
                    nullable: true
                    type: integer
                  schedule:
                    description: A cron expression of five fields, in UTC.
                    nullable: true
                    type: string
                type: object
              sql:
                description: |-
                  A Flink SQL script. Its INSERT statements run as one job. In a string, ${secret:KEY} stands
                  for the value of that key of flinkConfigurationFrom.
                nullable: true
                type: string
              state:
                description: Running (the default) or Suspended.
                nullable: true
                type: string
              stateDir:
                description: |-
                  Checkpoints and savepoints go below `<stateDir>/<namespace>/<name>/`. Default: the
                  cluster's. Flink's own directory options win over it.
                nullable: true
                type: string
              upgradeMode:
                description: |-
                  How state crosses a restart: Savepoint (the default), LastState (the newest checkpoint) or
                  Stateless (it is dropped).
                nullable: true
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the controller last saw and did.
            properties:
              attempts:
                description: How many attempts in a row have failed.
                format: int64
                nullable: true
                type: integer
              conditions:
                description: |-
                  Ready, Reconciling and Stalled, to the rules of kstatus; PolicyCompliant where a policy
                  applies.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              error:
                description: The root cause of the present trouble.
                nullable: true
                type: string
              jobId:
                description: The id of the current or last Flink job.
                nullable: true
                type: string
              jobStatus:
                description: Flink's own state of that job.
                nullable: true
                type: string
              lastSavepoint:
                description: The job's newest savepoint.
                nullable: true
                properties:
                  path:
                    description: Where it is.
                    nullable: true
                    type: string
                  time:
                    description: When it was taken.
                    format: date-time
                    nullable: true
                    type: string
                type: object
              ledger:
                description: |-
                  The controller's record of its intent and of the job's state. Not an interface: do not read
                  or edit it.
                nullable: true
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              lifeCycleStatus:
                description: |-
                  Pending, Starting, Healthy, Upgrading, Recovering, RolledBack, Suspended, Finished, Failed,
                  Invalid, UnhealthyJobManager or Deleting.
                nullable: true
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                nullable: true
                type: integer
              parallelism:
                description: The parallelism that is deployed; 0 when no job is.
                format: int64
                nullable: true
                type: integer
              restoredFrom:
                description: The savepoint or checkpoint that the Flink job started from.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: FlinkJob
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.parallelism
        statusReplicasPath: .status.parallelism
      status: {}
