set -e
test "$(sh median.sh 3 1 2)" = 2
