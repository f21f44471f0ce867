#!/usr/bin/env bash
set -eu

# expect INPUT OUTPUT [ARGUMENT...]
expect() {
	got=$(printf '%s' "$1" | bash wordcount "${@:3}" | tr '\n' ';')
	[ "$got" = "$2" ] || { echo "FAIL: '$1' gave '$got', not '$2'"; exit 1; }
	echo "ok: $1"
}

expect 'b a b' '2 b;1 a;'
