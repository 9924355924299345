{{- define "weir.controller.servedRules" }}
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
{{- end }}

{{- define "weir.controller.clusterRules" }}
{{- include "weir.policyRules" . }}
# Its uid tells this Kubernetes cluster from others that use the same Flink or storage.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
{{- if .Values.namespaces }}
# No state is removed while a job in another namespace restores from it.
- apiGroups: [weir.dev]
  resources: [flinkjobs, flinksavepoints]
  verbs: [list]
{{- end }}
{{- end }}

{{- define "weir.controller.ownRules" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [weir-controller]
  verbs: [get, update]
{{- end }}

{{- include "weir.rbac" (list . "controller") }}
