# Two copies would count everything twice. A StatefulSet starts a pod's successor only once that pod
# is gone; a Deployment, even with the Recreate strategy, overlaps them after an eviction.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tasktally
spec:
  replicas: 1
  serviceName: tasktally
  # With the default policy, a pod that never became ready would hold up the update that mends it.
  podManagementPolicy: Parallel
  template:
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
      containers:
        - name: tasktally
          image: tasktally
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --kubernetes=auto
            - --listen=0.0.0.0:9102
            # Without a Datadog host, the series stay the same when the pod moves to another node.
            - --host-tag=none
          env:
            # The node's Datadog Agent. Set TASKTALLY_STATSD for another receiver, or to none.
            - name: DD_AGENT_HOST
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
          ports:
            - name: http
              containerPort: 9102
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 3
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
