#!/bin/sh
# Builds Go's library ten times, each for another architecture, so that new
# processes and new stacks keep coming until the end.
set -e
for arch in amd64 arm64 riscv64 ppc64le s390x 386 arm mips64 mipsle loong64; do
	GOOS=linux GOARCH=$arch go build -a std
done
