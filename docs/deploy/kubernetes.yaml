# Not tested on Kubernetes. Set the image, and make the secret first:
#   kubectl create secret generic park --from-file=password --from-file=cluster-secret
# Clients connect to park:7379. To shrink the cluster, run park member remove before scaling down.
apiVersion: v1
kind: Service
metadata:
  name: park
spec:
  selector: {app: park}
  ports:
    - {name: client, port: 7379}
---
apiVersion: v1
kind: Service
metadata:
  name: park-members
spec:
  clusterIP: None
  publishNotReadyAddresses: true # no member is ready until they have found each other
  selector: {app: park}
  ports:
    - {name: client, port: 7379}
    - {name: peer, port: 17379}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: park
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: park}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: park
spec:
  serviceName: park-members
  replicas: 3
  podManagementPolicy: Parallel # a new cluster waits for every founder
  selector:
    matchLabels: {app: park}
  template:
    metadata:
      labels: {app: park}
    spec:
      enableServiceLinks: false # they would add PARK_ variables
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: park}
      containers:
        - name: park
          image: park
          args:
            - serve
            - --data=/data
            - --listen=0.0.0.0:7379
            - --http=0.0.0.0:8379
            - --cluster=park-0=park-0.park-members:7379,park-1=park-1.park-members:7379,park-2=park-2.park-members:7379
            - --password-file=/secrets/password
            - --cluster-secret-file=/secrets/cluster-secret
            - --max-data=512MiB
          env:
            - name: PARK_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: client, containerPort: 7379}
            - {name: peer, containerPort: 17379}
            - {name: http, containerPort: 8379}
          startupProbe: # HTTP answers once the stored data is loaded
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: park, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
