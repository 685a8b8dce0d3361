worker:
  # The indexer needs the large machines.
  nodeSelector:
    lane: batch
