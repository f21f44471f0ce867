#!/bin/sh
# A scripted agent for tests. It logs each turn in $TURNS/calls, then runs the
# first of these files in $TURNS that exists, or else takes the default turn:
#
#   KIND-pPHASE-rROUND-tTRY.sh  KIND-pPHASE-rROUND.sh  KIND-pPHASE.sh  KIND.sh
#
# The defaults are $PHASES phases (2 if unset), where phase N adds phase-N.txt,
# and reviews that approve. Those files can call the functions below.
set -eu
: "${TURNS:=$HOME}" "${PHASES:=2}"
turn=$APNEA_KIND-p$APNEA_PHASE-r$APNEA_ROUND
echo "$turn" >>"$TURNS/calls"

# artifact BODY [FRONT_MATTER_LINE...]
artifact() {
	body=$1
	shift
	printf '%s\n' --- "status: ${STATUS:-done}" "$@" --- "$body" >"$APNEA_ARTIFACT.part"
	mv "$APNEA_ARTIFACT.part" "$APNEA_ARTIFACT"
}
approve() { artifact 'Looks right.' 'verdict: APPROVED'; }
# reject FINDING [FRONT_MATTER_LINE...]
reject() { finding=$1 && shift && artifact "$finding" 'verdict: CHANGES_REQUIRED' "$@"; }
block() { STATUS=blocked artifact "$1"; }
plan() { artifact "The plan of round $APNEA_ROUND." "phases: ${1:-$PHASES}"; }
# package CHECK [FRONT_MATTER_LINE...]
package() {
	check=$1
	shift
	artifact "Phase $APNEA_PHASE, round $APNEA_ROUND.
\`\`\`sh verify
$check
\`\`\`" "title: Add phase $APNEA_PHASE" "$@"
}

default() {
	case $APNEA_KIND in
	plan) plan ;;
	plan_review | code_review) approve ;;
	phase_package) package "test -s phase-$APNEA_PHASE.txt" ;;
	code) echo "phase $APNEA_PHASE, round $APNEA_ROUND" >"phase-$APNEA_PHASE.txt" && artifact 'Done.' ;;
	pr_description) artifact '# Add the phases

Each phase adds one file.' ;;
	esac
}

try=0
while read -r call; do [ "$call" != "$turn" ] || try=$((try + 1)); done <"$TURNS/calls"
for script in "$turn-t$try" "$turn" "$APNEA_KIND-p$APNEA_PHASE" "$APNEA_KIND"; do
	if [ -f "$TURNS/$script.sh" ]; then
		. "$TURNS/$script.sh"
		exit
	fi
done
default
