# The model cache that pods mount at /cache. The paper's three models take about 110 GB.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: bigotok-cache
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 200Gi
