# A session cluster for Weir to use as an external one.
apiVersion: v1
kind: Service
metadata: {name: flink-jobmanager}
spec:
  selector: {flink: jobmanager}
  ports:
    - {name: rest, port: 8081}
    - {name: rpc, port: 6123}
    - {name: blob, port: 6124}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: jobmanager, labels: {flink: jobmanager}}
    spec: &pod
      enableServiceLinks: false
      terminationGracePeriodSeconds: 0
      volumes:
        - {name: shared, hostPath: {path: "@SHARED@"}}
      containers:
        - &flink
          name: flink
          image: "@IMAGE@"
          args: [jobmanager]
          env:
            - name: FLINK_PROPERTIES
              value: |
                jobmanager.rpc.address: flink-jobmanager
                taskmanager.numberOfTaskSlots: 16
                cluster.registration.error-delay: 1s
                pekko.ask.timeout: 60s
                @OPTION@
          volumeMounts:
            - {name: shared, mountPath: "@SHARED@"}
  - apiVersion: v1
    kind: Pod
    metadata: {name: taskmanager}
    spec:
      <<: *pod
      containers:
        - <<: *flink
          args: [taskmanager]
