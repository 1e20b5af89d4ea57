name: krogh
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - -e .[cpu,book,test]
