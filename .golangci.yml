version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [spelt]
    staticcheck:
      # avo's generators are written with its instructions in scope.
      dot-import-whitelist:
        - github.com/mmcloughlin/avo/build
        - github.com/mmcloughlin/avo/operand
formatters:
  enable: [gofmt]
