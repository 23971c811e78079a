# shellcheck shell=sh disable=SC2016,SC2034
toolchains=go
prepare='go mod init app; go get example.test/one
    printf "package main\nimport (\"fmt\"; dep \"example.test/one\")\nfunc main() { fmt.Println(dep.Name) }\n" >main.go
    printf "package main\nimport \"testing\"\nfunc TestRuns(*testing.T) { main() }\n" >main_test.go
    go test -vet=off'
cached='go test -vet=off; go run .'
add='go get example.test/two; sed -i s/one/two/ main.go; go run .'
