#!/bin/sh
# Starts 6,000 short processes, which distributions build position-independent.
i=0
while [ "$i" -lt 2000 ]; do
	seq "$i" "$((i + 500))" | sort -r | cksum >/dev/null
	i=$((i + 1))
done
