---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flinksavepoints.weir.dev
spec:
  group: weir.dev
  names:
    categories:
    - weir
    kind: FlinkSavepoint
    plural: flinksavepoints
    shortNames:
    - fsp
    singular: flinksavepoint
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.jobName
      name: Job
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .spec.record.reason
      name: Record
      type: string
    - jsonPath: .status.path
      name: Path
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A savepoint of a FlinkJob.
        properties:
          spec:
            description: A request for a savepoint, or the record of one that the controller took.
            properties:
              disposeOnDelete:
                description: |-
                  Whether deleting this object also deletes the savepoint's files, once no job needs them.
                  Default: false.
                nullable: true
                type: boolean
              format:
                description: "Canonical or Native. Default: the job's savepoints.format."
                nullable: true
                type: string
              jobName:
                description: The FlinkJob in this namespace.
                nullable: true
                type: string
              record:
                description: Set by the controller. An object with a record triggers nothing.
                nullable: true
                properties:
                  note:
                    description: "On a final record without a path: why, and what is known of the job's state."
                    nullable: true
                    type: string
                  path:
                    description: |-
                      Where the state is. A final record has none if its job left no state that is safe to resume
                      from.
                    nullable: true
                    type: string
                  reason:
                    description: Periodic, Upgrade or Final.
                    nullable: true
                    type: string
                  restoreNonce:
                    description: "On a final record: the highest restore nonce that the job had used."
                    format: int64
                    nullable: true
                    type: integer
                  restores:
                    description: "On a final record: the fingerprints of the restore blocks that the job has had."
                    items:
                      type: string
                    nullable: true
                    type: array
                  time:
                    description: When it was taken.
                    format: date-time
                    nullable: true
                    type: string
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: The outcome.
            properties:
              cluster:
                description: The Flink that took it, and that can dispose of it.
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
              conditions:
                description: Ready, Reconciling and Stalled, to the rules of kstatus.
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
              jobId:
                description: The Flink job that was asked for it.
                nullable: true
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                nullable: true
                type: integer
              path:
                description: Where the savepoint is.
                nullable: true
                type: string
              time:
                description: When it was taken.
                format: date-time
                nullable: true
                type: string
              triggerId:
                description: The id of Flink's operation, stored before the call.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: FlinkSavepoint
        type: object
    served: true
    storage: true
    subresources:
      status: {}
