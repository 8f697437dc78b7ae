apiVersion: 1
providers:
  - {name: placegraph, type: file, options: {path: /dashboards}}
