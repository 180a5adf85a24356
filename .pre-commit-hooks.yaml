- id: quorum-pre-push
  name: Code Quorum reviews the push
  description: Has other vendors' agents review the commits that are being pushed.
  entry: quorum hook run pre-push
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: quorum-review
  name: Code Quorum reviews the staged changes
  description: Has other vendors' agents review what is about to be committed.
  entry: quorum q-review staged
  language: python
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"
