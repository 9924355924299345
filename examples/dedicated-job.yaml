# A job on a cluster of its own, which Weir creates, replaces and removes with it.
apiVersion: weir.dev/v1beta1
kind: FlinkJob
metadata:
  name: payments
spec:
  jarUri: https://artifacts.example.com/payments-2.0.1.jar
  parallelism: 2
  cluster:
    image: flink:2.3
    stateDir: s3://flink-state
    # Weir enables Flink's S3 plugin. On Amazon S3 with a workload identity, leave the next two blocks out.
    flinkConfiguration:
      s3.endpoint: https://s3.example.com
      s3.path.style.access: true
    flinkConfigurationFrom:
      - {key: s3.access-key, secretKeyRef: {name: flink-state, key: access-key}}
      - {key: s3.secret-key, secretKeyRef: {name: flink-state, key: secret-key}}
    taskManager:
      memory: 2Gi
      slots: 2
