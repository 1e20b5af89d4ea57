format: jb-book
root: book/index
parts:
  - caption: Start
    chapters:
      - file: book/install
      - file: book/chapters
      - file: book/teaching
  - caption: The paper
    chapters:
      - file: book/decomposition
      - file: book/cross-validation
      - file: book/weights
      - file: book/active-learning
      - file: book/proposals
      - file: book/conjecture
      - file: book/report
      - file: book/survey
      - file: book/context
  - caption: Beyond the paper
    chapters:
      - file: book/averaging
      - file: book/combining
      - file: book/negative-correlation
  - caption: On real data
    chapters:
      - file: book/real-data
      - file: book/real-active
  - caption: A tool for experiments
    chapters:
      - file: book/finding-the-best
      - file: book/your-data
      - file: book/own-models
  - caption: Reference
    chapters:
      - file: book/estimator
      - file: book/sheets
      - file: book/command
      - file: book/benchmarks
      - file: book/notation
      - file: book/api
      - file: book/contributing
      - file: book/bibliography
