# Copy to .gitlab-ci.yml. Set the variable REPORTGEN_SOURCE to reportgen's git URL, as
# git+https://HOST/OWNER/reportgen.git@COMMIT. The name reportgen on PyPI belongs to another project.
# To send email, set REPORTGEN_SMTP_HOST, REPORTGEN_SMTP_USER and REPORTGEN_SMTP_PASSWORD as protected variables.
stages: [build, review]

default:
  image: python:3.12
  before_script:
    - apt-get update
    - apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
    - pip install "$REPORTGEN_SOURCE"

validate:
  stage: build
  script:
    - export SOURCE_DATE_EPOCH="$(git log -1 --format=%ct)"
    - reportgen build model.toml --out pack --format html --format pdf --junit junit.xml --summary summary.md
  artifacts:
    when: always
    paths: [pack/, summary.md]
    reports:
      junit: junit.xml

compare:
  stage: review
  rules:
    - exists: [approved/results.json]
      when: always
  script:
    - reportgen diff approved pack --fail-on worse --summary changes.md
  artifacts:
    when: always
    paths: [changes.md]

email:
  stage: review
  rules:
    - if: $REPORTGEN_SMTP_HOST && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: always
  script:
    - reportgen send pack
