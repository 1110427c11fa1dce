# Two copies, of which the one that holds a Lease sends. A test holds this to the Helm chart.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tasktally
spec:
  replicas: 2
  serviceName: tasktally
  # With the default policy, a pod that never became ready would hold up the other.
  podManagementPolicy: Parallel
  template:
    metadata:
      # Datadog's admission controller puts the Agent's Service in DD_AGENT_HOST, unless that is set.
      # Set TASKTALLY_STATSD for another receiver, or to none.
      labels:
        admission.datadoghq.com/enabled: "true"
        admission.datadoghq.com/config.mode: service
    spec:
      serviceAccountName: tasktally
      # The Service would otherwise set variables that begin with TASKTALLY_, as the options do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 70
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tasktally
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tasktally
      containers:
        - name: tasktally
          image: tasktally
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --kubernetes=auto
            - --listen=[::]:9102
            # Without a Datadog host, the series stay the same when the pod moves to another node.
            - --host-tag=none
            - --ha
            - --copy=$(POD_NAME)
            - --ha-path=tasktally-leader
            - --scrape-wait=40s
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          ports:
            - name: http
              containerPort: 9102
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 8
            # A new copy must have watched for a while, and been scraped, before the other stops.
            successThreshold: 13
          # Not /readyz, since a restart would not mend an API server that is down.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # The image's STATE_DIRECTORY.
            - name: state
              mountPath: /var/lib/tasktally
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tasktally
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tasktally
