# The Debian package. scripts/release sets TREE, ARCH and VERSION.
name: profpipe
arch: ${ARCH}
version: ${VERSION}
section: devel
priority: optional
maintainer: profpipe maintainers
description: |
  Unix filters that process profiles
  Turns perf recordings and other profiles into reports, flame graphs, pprof
  files, comparisons and compiler profiles, in bounded memory.
suggests: [linux-perf]
contents:
  - {src: "${TREE}/bin/", dst: /usr/bin/, expand: true}
  - {src: "${TREE}/share/man/", dst: /usr/share/man/, expand: true}
  - {src: "${TREE}/share/doc/", dst: /usr/share/doc/, expand: true}
  - {src: "${TREE}/share/bash-completion/", dst: /usr/share/bash-completion/, expand: true}
  - {src: "${TREE}/share/fish/", dst: /usr/share/fish/, expand: true}
  - {src: "${TREE}/share/zsh/site-functions/", dst: /usr/share/zsh/vendor-completions/, expand: true}
