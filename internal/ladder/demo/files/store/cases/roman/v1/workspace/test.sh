set -e
test "$(sh roman.sh 2026)" = MMXXVI
