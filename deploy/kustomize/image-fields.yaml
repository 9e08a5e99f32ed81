# The operator also runs its own image in collector pods, and learns the name from a variable.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
