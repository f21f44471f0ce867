# A scripted agent. It logs each turn in ~/turns. A test changes a turn with a
# file in ~/plays, named KIND-PHASE-ROUND, KIND-PHASE or KIND, which may set
# $front, $checks and $work, or do anything else.
turn="$APNEA_KIND-$APNEA_PHASE-$APNEA_ROUND"
echo "begin $$ $turn" >> "$HOME/turns"
read -r phases < "$HOME/phases"
front= body="Turn $turn." work=:
checks="test -f phase$APNEA_PHASE.txt"
case $APNEA_KIND in
plan) front="phases: $phases" ;;
*_review) front="verdict: APPROVED" ;;
phase_package) [ "$APNEA_PHASE" -lt "$phases" ] && front="last: false" || front="last: true" ;;
code) work='echo "round $APNEA_ROUND" > "phase$APNEA_PHASE.txt"' ;;
esac
for play in "$turn" "$APNEA_KIND-$APNEA_PHASE" "$APNEA_KIND"; do
	if [ -f "$HOME/plays/$play" ]; then
		. "$HOME/plays/$play"
		break
	fi
done
eval "$work"
if [ "$APNEA_KIND" = phase_package ]; then
	body=$(printf '%s\n\n```sh verify\n%s\n```' "$body" "$checks")
fi
printf -- '---\nstatus: done\n%s\n---\n%s\n' "$front" "$body" > "$APNEA_ARTIFACT.part"
mv "$APNEA_ARTIFACT.part" "$APNEA_ARTIFACT"
echo "end $$ $turn" >> "$HOME/turns"
