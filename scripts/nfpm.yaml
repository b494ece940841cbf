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
  - {src: "${TREE}/bin/*", dst: /usr/bin/, expand: true}
  - {src: "${TREE}/share/man/man1/*", dst: /usr/share/man/man1/, expand: true}
  - {src: "${TREE}/share/doc/profpipe", dst: /usr/share/doc/profpipe, type: tree, expand: true}
  - {src: "${TREE}/share/bash-completion/completions/*", dst: /usr/share/bash-completion/completions/, expand: true}
  - {src: "${TREE}/share/fish/vendor_completions.d/*", dst: /usr/share/fish/vendor_completions.d/, expand: true}
  - {src: "${TREE}/share/zsh/site-functions/*", dst: /usr/share/zsh/vendor-completions/, expand: true}
