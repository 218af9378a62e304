repo:
  namespace: memplace
  api: v2.0
