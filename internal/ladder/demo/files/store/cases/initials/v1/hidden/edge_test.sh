set -e
test "$(sh initials.sh "north-west wind")" = NWW
