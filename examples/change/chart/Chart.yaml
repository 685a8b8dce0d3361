apiVersion: v2
name: indexer
version: 1.0.0
