# Values for the reports chart. The chart passes on the node selector, and drops the tolerations.
reports:
  nodeSelector:
    lane: batch
  tolerations:
  - {key: lane, value: batch, effect: NoSchedule}
mailer:
  nodeSelector:
    lane: web
