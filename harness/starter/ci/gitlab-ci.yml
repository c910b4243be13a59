# In .gitlab-ci.yml:  include: .gitlab/agent-gate.yml
agent-gate:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    # List react-harness there, pinned to a wheel or a git URL, with whatever your agent needs.
    - pip install -r requirements.txt
    - harness gate --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --html reports/gate.html --junit reports/gate.xml
  artifacts:
    when: always
    paths: [reports/]
    reports:
      junit: reports/gate.xml
