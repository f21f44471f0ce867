[ $# -gt 0 ] || exit 1
printf '%s\n' "$@" | sort -n | LC_ALL=C awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
