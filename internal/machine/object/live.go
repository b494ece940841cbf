package object

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// processFolder returns the folder in /proc of a process that still runs, or "".
// The ID may have passed to another process, so whatever is found there must be checked.
func processFolder(pid wire.PID) string {
	folder := fmt.Sprintf("/proc/%d", pid)
	if _, err := os.Stat(folder); err != nil {
		return ""
	}
	return folder
}

// pathsThroughProcess returns the ways to a mapped file through a process that still runs.
// They reach into a container, and to a file that was deleted or never had a path.
func pathsThroughProcess(pid wire.PID, o wire.Object) []string {
	folder := processFolder(pid)
	if folder == "" {
		return nil
	}
	path := perfpath.Undeleted(o.Path)
	inRoot := under(folder+"/root", path)
	var paths []string
	if path == o.Path {
		paths = append(paths, inRoot) // first, as a debug file may lie beside it
	}
	for line := range strings.Lines(ReadSmallFile(folder + "/maps")) {
		var start, limit, inode uint64
		var ignored string
		_, err := fmt.Sscanf(line, "%x-%x %s %s %s %d", &start, &limit, &ignored, &ignored, &ignored, &inode)
		if err != nil || inode == 0 {
			continue
		}
		if inode == o.File.Inode || strings.HasSuffix(perfpath.Undeleted(strings.TrimSpace(line)), path) {
			// Unlike maps, these names have no leading zeros.
			name := strconv.FormatUint(start, 16) + "-" + strconv.FormatUint(limit, 16)
			paths = append(paths, folder+"/map_files/"+name)
		}
	}
	if path != o.Path {
		paths = append(paths, descriptorsOf(folder, o.Path)...)
	}
	return append(paths, folder+"/exe", inRoot)
}

// descriptorsOf returns a process's links to an open file. Only root may follow those in map_files.
func descriptorsOf(folder, path string) (links []string) {
	entries, _ := os.ReadDir(folder + "/fd") // another user's are hidden
	for _, entry := range entries {
		link := filepath.Join(folder, "fd", entry.Name())
		if target, err := os.Readlink(link); err == nil && target == path {
			links = append(links, link)
		}
	}
	return links
}
