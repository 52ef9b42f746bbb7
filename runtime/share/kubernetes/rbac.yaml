# The rights that Iskra needs in one namespace:
#
#     kubectl apply --namespace NAMESPACE --filename rbac.yaml
#
# A driver in cluster mode gets them with spark.kubernetes.authenticate.driver.serviceAccountName=iskra.
# Whoever runs iskra-submit needs the same Role.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: iskra
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: iskra
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete, deletecollection]
  # The driver's output, and a dead executor's last words.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # The application's key and settings.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, patch, delete]
  # Jobs that run nothing, and take the application's objects with them when the driver stops renewing them.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, patch, delete, deletecollection]
  # Why a Pod is slow to start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: iskra
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: iskra
subjects:
  - kind: ServiceAccount
    name: iskra
