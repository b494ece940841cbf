// Package tests runs whole pipelines, with real pipes, signals, perf and ssh.
package tests
