# A GitLab CI job that judges a merge request's commits. docs/review.md says where to keep it.
softid:
  image:
    # Set this variable to an image built from softid's Dockerfile.
    name: $SOFTID_IMAGE
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    # With no checkout, a merge request cannot put a model of its own in the cached folder.
    GIT_CHECKOUT: "false"
    BASE: origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
    # The runner clones as another user than the image's.
    GIT_CONFIG_COUNT: "1"
    GIT_CONFIG_KEY_0: safe.directory
    GIT_CONFIG_VALUE_0: $CI_PROJECT_DIR
  cache:
    key: softid-$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
    paths: [.softid]
    when: always
  script:
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - softid train --branch "$BASE" --model .softid/model
    - softid scan --branch "$BASE" --model .softid/model "$BASE..$CI_COMMIT_SHA" --format gitlab --output softid.json --fail-on suspect
  artifacts:
    when: always
    reports:
      codequality: softid.json
