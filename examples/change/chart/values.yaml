worker:
  nodeSelector: {}
  tolerations: []
