# Audits a fleet in eight shards. It needs an image that holds softid and sh, and a volume that every
# node can write, with the repositories in mirrors/ and owned by the user below. On that volume, run:
#
#   before:  softid audit mirrors --write-habits fleet.habits
#   after:   softid report shard-{1..8}.jsonl --output fleet.html
apiVersion: batch/v1
kind: Job
metadata:
  name: softid-audit
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 4
  backoffLimitPerIndex: 2
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
      containers:
        - name: softid
          image: softid:latest # Replace with your own.
          workingDir: /fleet
          command: [sh, -c]
          # Findings exit with 1, and an unreadable repository with 2. Both are in the shard's file,
          # so only a shard that wrote none is tried again, from where it stopped.
          args:
            - |
              shard=$(( JOB_COMPLETION_INDEX + 1 ))
              rm -f "shard-$shard.jsonl"
              softid audit mirrors --habits fleet.habits --shard "$shard/8" --output "shard-$shard.jsonl"
              test -f "shard-$shard.jsonl"
          resources:
            requests: { cpu: "2", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: fleet, mountPath: /fleet }
      volumes:
        - name: fleet
          persistentVolumeClaim:
            claimName: softid-fleet
