package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// job is a command line: words, with "|", "&&" and a "> FILE" after a pipeline,
// but no quoting. Other output is discarded. OUT/ stands for a scratch folder.
type job string

const outPrefix = "OUT/"

func (j job) pipelines() []string { return strings.Split(string(j), " && ") }

func isOurs(program string) bool { return strings.HasPrefix(program, "prof-") }

// missingProgram returns a program of others that the job needs and PATH lacks, or "".
func (j job) missingProgram() string {
	for command := range strings.SplitSeq(strings.ReplaceAll(string(j), "&&", "|"), "|") {
		if words := strings.Fields(command); len(words) > 0 && !isOurs(words[0]) {
			if _, err := exec.LookPath(words[0]); err != nil {
				return words[0]
			}
		}
	}
	return ""
}

type byteCount int64

const mebibyte byteCount = 1 << 20

// measurement is what one run of a job took.
type measurement struct {
	wall, cpu time.Duration
	stages    []stageUse
	written   byteCount // to the last "> FILE"
}

// stageUse is one process of a job.
type stageUse struct {
	program string
	peak    byteCount // resident memory
	stderr  string
}

func (m measurement) peak() (most byteCount) {
	for _, s := range m.stages {
		most = max(most, s.peak)
	}
	return most
}

// runner runs jobs with no shell between, so that each stage's use can be had from wait4.
type runner struct {
	dir      string // where they run
	commands string // where ours are
	out      string
}

func (r runner) run(j job) (measurement, error) {
	var m measurement
	for _, pipeline := range j.pipelines() {
		if err := r.runPipeline(pipeline, &m); err != nil {
			return m, err
		}
	}
	return m, nil
}

func (r runner) runPipeline(pipeline string, m *measurement) error {
	pipeline, target, isSaved := strings.Cut(pipeline, " > ")
	if !isSaved {
		target = os.DevNull
	}
	output, err := os.Create(r.expand(target))
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()

	var stages []*exec.Cmd
	for command := range strings.SplitSeq(pipeline, " | ") {
		stages = append(stages, r.command(strings.Fields(command)))
	}
	start := time.Now()
	started, err := startAll(stages, output)
	for _, cmd := range started {
		failure := cmd.Wait()
		use := stageUse{
			program: filepath.Base(cmd.Path), stderr: strings.TrimSpace(cmd.Stderr.(*bytes.Buffer).String()),
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w: %.500s", use.program, failure, use.stderr))
			continue
		}
		use.peak = byteCount(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10
		m.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		m.stages = append(m.stages, use)
	}
	m.wall += time.Since(start)
	info, statErr := output.Stat()
	if statErr == nil {
		m.written = byteCount(info.Size())
	}
	return errors.Join(err, statErr)
}

// startAll joins the stages by pipes, and returns those that it could start.
func startAll(stages []*exec.Cmd, output *os.File) ([]*exec.Cmd, error) {
	stages[len(stages)-1].Stdout = output
	for i := range stages[1:] {
		read, write, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer func() { _, _ = read.Close(), write.Close() }() // the stages have their own copies
		stages[i].Stdout, stages[i+1].Stdin = write, read
	}
	for i, cmd := range stages {
		if err := cmd.Start(); err != nil {
			return stages[:i], err
		}
	}
	return stages, nil
}

func (r runner) command(words []string) *exec.Cmd {
	for i, word := range words {
		words[i] = r.expand(word)
	}
	if isOurs(words[0]) {
		words[0] = filepath.Join(r.commands, words[0])
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Stderr = r.dir, new(bytes.Buffer)
	cmd.Env = append(os.Environ(), "PROF_MEMORY=", "DEBUGINFOD_URLS=")
	return cmd
}

func (r runner) expand(word string) string { return strings.Replace(word, outPrefix, r.out+"/", 1) }
