set -e
test "$(sh roman.sh 2026)" = MMXXVI
test "$(sh roman.sh 1994)" = MCMXCIV
test "$(sh roman.sh 449)" = CDXLIX
