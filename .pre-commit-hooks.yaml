- &softid
  id: softid
  name: softid
  description: Flag the commits about to be pushed that probably came from someone else
  language: rust
  entry: sh -c 'softid train && softid scan "$@" ${PRE_COMMIT_TO_REF:+"$PRE_COMMIT_FROM_REF..$PRE_COMMIT_TO_REF"}' softid
  args: [--fail-on, suspect]
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
- <<: *softid
  id: softid-system
  description: The same, with the softid on the PATH
  language: system
