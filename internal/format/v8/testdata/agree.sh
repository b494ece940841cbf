#!/usr/bin/env bash
# Checks that each function has the samples that a .cpuprofile lists, or the bytes that a .heapprofile does.
set -euo pipefail
sum='group_by(.[0])[] | "\(.[0][0]) \(map(.[1]) | add)"'
name='.callFrame | (if .functionName == "" then "(anonymous)" else .functionName end)'
ours='.function // "(root)"'

if [[ $1 == *.heapprofile ]]; then
  # Its leaves stand at the starts of their functions. Those of a CPU profile are at the lines that were hit.
  name+=' + ":\(.lineNumber + 1)"'
  ours="($ours)"' + ":\(.line // 0)"'
  want=$(jq -r "[.head | recurse(.children[]) | select(.selfSize > 0) | [($name), .selfSize]] | $sum" "$1")
else
  want=$(jq -r "(INDEX(.nodes[]; .id) | map_values($name)) as \$names | [.samples[] | [\$names[tostring], 1]] | $sum" "$1")
fi
[[ -n $want ]] || { echo "$1 is empty" >&2; exit 1; }
prof-read "$1" | prof-write --format jsonl |
  jq -rs "map([(.stack[0] | $ours), .count // .weight]) | $sum" |
  diff <(echo "$want") - >&2
echo "$(wc -l <<<"$want") functions agree with $1"
