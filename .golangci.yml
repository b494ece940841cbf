version: "2"
linters:
  default: standard
  enable: [errorlint, intrange, lll, misspell, nolintlint, revive, unconvert, unparam, wastedassign]
  settings:
    errcheck:
      # A bufio.Writer keeps its first error for Flush.
      exclude-functions:
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
        - fmt.Fprint(*bufio.Writer)
        - fmt.Fprintf(*bufio.Writer)
        - fmt.Fprintln(*bufio.Writer)
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    rules:
      # A test's tables and sample texts read best with a case on each line.
      - path: _test\.go
        linters: [lll]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
