set -e
test "$(sh initials.sh "Red Green")" = RG
