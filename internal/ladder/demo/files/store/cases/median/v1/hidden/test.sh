set -e
test "$(sh median.sh 3 1 2)" = 2
test "$(sh median.sh 10 9 100)" = 10
test "$(sh median.sh 1 2 3 4)" = 2.5
