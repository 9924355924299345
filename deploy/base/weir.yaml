# Rendered from deploy/chart by 'make manifests'. Change the chart, not this file.
---
# Source: weir/templates/webhook.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: weir-webhook
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: webhook
---
# Source: weir/templates/controller.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: weir-controller
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: controller
---
# Source: weir/templates/webhook.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: weir-webhook
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
---
# Source: weir/templates/webhook-certificate.yaml
# The webhook fills this Secret, and so needs no right to create one.
apiVersion: v1
kind: Secret
metadata:
  name: weir-webhook-tls
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
type: Opaque
---
# Source: weir/templates/controller-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weir-controller-cluster
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: controller
rules:
  - apiGroups: [weir.dev]
    resources: [flinkpolicies]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # Its uid tells this Kubernetes cluster from others that use the same Flink or storage.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
# Source: weir/templates/controller-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weir-controller-served
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: controller
rules:
  - apiGroups: [weir.dev]
    resources: [flinkclusters]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [weir.dev]
    resources: [flinkjobs]
    verbs: [list, watch, patch]
  - apiGroups: [weir.dev]
    resources: [flinksavepoints]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [weir.dev]
    resources: [flinkjobs/status, flinkclusters/status, flinksavepoints/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  # The objects of managed clusters. To grant Flink's HA its rights on ConfigMaps, it must hold them.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods, serviceaccounts, services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
# Source: weir/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weir-view
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: user-roles
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [weir.dev]
    resources: [flinkjobs, flinkjobs/scale, flinkclusters, flinksavepoints]
    verbs: [get, list, watch]
---
# Source: weir/templates/user-roles.yaml
# It leaves out status, which holds the controller's record of each job's state, and policies.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weir-edit
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: user-roles
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [weir.dev]
    resources: [flinkjobs, flinkclusters, flinksavepoints]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [weir.dev]
    resources: [flinkjobs/scale]
    verbs: [get, update, patch]
---
# Source: weir/templates/webhook-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weir-webhook-cluster
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
rules:
  - apiGroups: [weir.dev]
    resources: [flinkpolicies]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: ["weir"]
    verbs: [get, list, watch, patch]
---
# Source: weir/templates/webhook-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weir-webhook-served
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
rules:
  - apiGroups: [weir.dev]
    resources: [flinkjobs, flinkclusters, flinksavepoints]
    verbs: [list, watch]
---
# Source: weir/templates/controller-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weir-controller-cluster
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weir-controller-cluster}
subjects:
  - kind: ServiceAccount
    name: weir-controller
    namespace: "weir-system"
---
# Source: weir/templates/controller-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weir-controller-served
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weir-controller-served}
subjects:
  - kind: ServiceAccount
    name: weir-controller
    namespace: "weir-system"
---
# Source: weir/templates/webhook-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weir-webhook-cluster
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weir-webhook-cluster}
subjects:
  - kind: ServiceAccount
    name: weir-webhook
    namespace: "weir-system"
---
# Source: weir/templates/webhook-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weir-webhook-served
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weir-webhook-served}
subjects:
  - kind: ServiceAccount
    name: weir-webhook
    namespace: "weir-system"
---
# Source: weir/templates/controller-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: weir-controller-own
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: controller
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [weir-controller]
    verbs: [get, update]
---
# Source: weir/templates/webhook-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: weir-webhook-own
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [weir-webhook-tls]
    verbs: [get, list, watch, update]
---
# Source: weir/templates/controller-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: weir-controller-own
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: weir-controller-own}
subjects:
  - kind: ServiceAccount
    name: weir-controller
    namespace: "weir-system"
---
# Source: weir/templates/webhook-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: weir-webhook-own
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: weir-webhook-own}
subjects:
  - kind: ServiceAccount
    name: weir-webhook
    namespace: "weir-system"
---
# Source: weir/templates/controller.yaml
# The JobManagers of applications fetch their jobs' files here.
apiVersion: v1
kind: Service
metadata:
  name: weir-controller
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: controller
spec:
  selector:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: controller
  ports:
    - {name: artifacts, port: 8082, targetPort: artifacts}
---
# Source: weir/templates/webhook.yaml
apiVersion: v1
kind: Service
metadata:
  name: weir-webhook
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
spec:
  selector:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
  ports:
    - {name: https, port: 443, targetPort: https}
---
# Source: weir/templates/controller.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-controller
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: controller
spec:
  replicas: 1
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: weir
        app.kubernetes.io/instance: "weir"
        app.kubernetes.io/component: controller
    spec:
      serviceAccountName: weir-controller
      # A Service's variables would start with WEIR_, as those of the flags do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: weir
              app.kubernetes.io/instance: "weir"
              app.kubernetes.io/component: controller
      containers:
        - name: controller
          image: "weir:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [weir-controller]
          args:
            - --log-format=text
            - "--log-level=info"
            - "--artifact-listen=0.0.0.0:8082"
            - "--artifact-url=http://weir-controller.weir-system.svc:8082"
          ports:
            - containerPort: 8082
              name: artifacts
            - containerPort: 8080
              name: ops
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - mountPath: /tmp
              name: scratch
      volumes:
        - emptyDir:
            sizeLimit: 4Gi
          name: scratch
---
# Source: weir/templates/webhook.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-webhook
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/name: weir
        app.kubernetes.io/instance: "weir"
        app.kubernetes.io/component: webhook
    spec:
      serviceAccountName: weir-webhook
      # A Service's variables would start with WEIR_, as those of the flags do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: weir
              app.kubernetes.io/instance: "weir"
              app.kubernetes.io/component: webhook
      containers:
        - name: webhook
          image: "weir:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [weir-webhook]
          args:
            - --log-format=text
            - "--log-level=info"
            - "--webhook-config=weir"
            - "--shutdown-delay=5s"
            - "--cert-secret=weir-webhook-tls"
            - "--tls-name=weir-webhook.weir-system.svc"
          ports:
            - containerPort: 8443
              name: https
            - containerPort: 8080
              name: ops
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
# Source: weir/templates/webhook-configurations.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
webhooks:
  - name: mutate.weir.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        name: weir-webhook
        namespace: "weir-system"
        path: /mutate
    # A rule that leaves its scope to the default shows as changed at every apply.
    rules:
      - apiGroups: [weir.dev]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        scope: "*"
        resources: [flinkjobs]
    # Deletion and recovery must work while the webhook is down.
    matchConditions:
      - name: not-the-controller
        expression: request.userInfo.username != 'system:serviceaccount:weir-system:weir-controller'
      - name: something-to-judge
        expression: >-
          oldObject == null
          || object.?spec != oldObject.?spec
          || object.metadata.?labels != oldObject.metadata.?labels
          || object.metadata.?annotations != oldObject.metadata.?annotations
---
# Source: weir/templates/webhook-configurations.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: webhook
webhooks:
  - name: validate.weir.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        name: weir-webhook
        namespace: "weir-system"
        path: /validate
    # A rule that leaves its scope to the default shows as changed at every apply.
    rules:
      - apiGroups: [weir.dev]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        scope: "*"
        resources: [flinkjobs, flinkjobs/scale, flinkclusters, flinksavepoints, flinkpolicies]
    # Deletion and recovery must work while the webhook is down.
    matchConditions:
      - name: not-the-controller
        expression: request.userInfo.username != 'system:serviceaccount:weir-system:weir-controller'
      - name: something-to-judge
        expression: >-
          oldObject == null
          || object.?spec != oldObject.?spec
          || object.metadata.?labels != oldObject.metadata.?labels
          || object.metadata.?annotations != oldObject.metadata.?annotations
