---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flinkclusters.weir.dev
spec:
  group: weir.dev
  names:
    categories:
    - weir
    kind: FlinkCluster
    plural: flinkclusters
    shortNames:
    - fc
    singular: flinkcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.flinkVersion
      name: Flink
      type: string
    - jsonPath: .status.availableTaskManagers
      name: TaskManagers
      type: integer
    - jsonPath: .status.slotsTotal
      name: Slots
      type: integer
    - jsonPath: .status.slotsAvailable
      name: Free
      type: integer
    - jsonPath: .status.url
      name: URL
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: An Apache Flink cluster that FlinkJobs run on.
        properties:
          spec:
            description: >-
              Either an existing Flink (external), or one that Weir runs (image and the
              fields beside it).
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
          status:
            default:
              observedGeneration: -1
            description: What the controller last saw of the cluster.
            properties:
              availableTaskManagers:
                description: TaskManagers registered with the JobManager.
                format: int64
                nullable: true
                type: integer
              conditions:
                description: >-
                  Ready, Reconciling and Stalled, to the rules of kstatus, and one for each
                  component.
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
              flinkVersion:
                description: The version that the JobManager reports.
                nullable: true
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                nullable: true
                type: integer
              rendererVersion:
                description: "Of a cluster that Weir runs: the version of the renderer that made its pods. Absent means 1."
                format: int64
                nullable: true
                type: integer
              slotsAvailable:
                description: The slots that no job uses.
                format: int64
                nullable: true
                type: integer
              slotsTotal:
                description: Their task slots.
                format: int64
                nullable: true
                type: integer
              url:
                description: The address of Flink's REST API.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: FlinkCluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
