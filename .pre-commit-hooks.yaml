- id: swfc-check
  name: swfc check
  description: Report the mistakes in workflows.
  entry: swfc check
  language: python
  types_or: [yaml, json]
  files: (^|/)workflows/|\.sw\.(ya?ml|json)$
  exclude: (^|/)\.github/
  # Without this, pre-commit hides the warnings of a hook that passes.
  verbose: true
