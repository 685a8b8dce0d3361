# In prod, three of the five replicas fit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: recommender
  namespace: shop
spec:
  replicas: 5
  selector:
    matchLabels: {app: recommender}
  template:
    metadata:
      labels: {app: recommender}
    spec:
      containers:
        - name: recommender
          image: example.com/shop/recommender:0.7
          resources:
            requests: {cpu: "1", memory: 7Gi}
