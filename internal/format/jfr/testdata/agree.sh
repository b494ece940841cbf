#!/usr/bin/env bash
# Checks that every event of a recording by the JDK has the thread, frames and lines that jfr print gives it.
set -euo pipefail
recording=$1

printed() {
  jfr print --json --stack-depth 4096 --events "$1" "$recording" | jq -r '.recording.events[].values |
    [(.sampledThread // .eventThread).osThreadId, .weight // empty, (.stackTrace.frames[]? |
      (.method.type.name | gsub("/"; ".")) + "." + .method.name + ":" + ([.lineNumber, 0] | max | tostring))] |
    join(" ")' | sort
}

ours() {
  prof-read "$recording" | prof-write --format jsonl | jq -r --arg event "$1" 'select(.event == $event) |
    [.tid, (select($event == "alloc") | .weight), (.stack[]? | .function + ":" + (.line // 0 | tostring))] |
    join(" ")' | sort
}

shift
for pair in "$@"; do
  want=$(printed "${pair%=*}")
  [[ -n $want ]] || { echo "there is no ${pair%=*}" >&2; exit 1; }
  diff <(echo "$want") <(ours "${pair#*=}") >&2
  echo "${pair#*=}: $(wc -l <<<"$want") events agree with jfr print"
done
