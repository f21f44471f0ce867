set -e
test "$(sh initials.sh "Red Green")" = RG
test "$(sh initials.sh "one two three")" = OTT
