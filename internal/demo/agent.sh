# The demo's agent. It plays each role from a script, and makes two mistakes on
# purpose: one that only the reviewer finds, and one that the checks find.
set -eu

# write FRONT_MATTER_LINE... puts the body from standard input into the artifact.
write() {
	{ printf '%s\n' --- 'status: done' "$@" ---; cat; } >"$APNEA_ARTIFACT.part"
	mv "$APNEA_ARTIFACT.part" "$APNEA_ARTIFACT"
}

# swap OLD NEW edits wordcount.
swap() {
	source=$(cat wordcount)
	printf '%s\n' "${source%%"$1"*}$2${source#*"$1"}" >wordcount
}

case "$APNEA_KIND $APNEA_PHASE $APNEA_ROUND" in
plan\ *)
	write 'phases: 2' <<'EOF'
Both changes fit the existing pipeline, and each comes with cases in test.sh.

## Phase 1: Ignore case and punctuation

"The" and "the," count as one word.

```sh verify
bash test.sh
```

## Phase 2: Add --top N

Print only the N most frequent words.

```sh verify
bash test.sh
```
EOF
	;;
plan_review\ *)
	write 'verdict: APPROVED' <<<'Two small phases, each with tests.'
	;;
'code 1 1')
	swap "tr -s '[:space:]' '\\n'" "tr '[:upper:]' '[:lower:]' | tr -cs '[:alnum:]' '\\n'"
	echo "expect 'The cat, the hat.' '2 the;1 cat;1 hat;'" >>test.sh
	write <<<'Words are folded to lower case, and split at anything but letters and digits.'
	;;
code\ 1\ *)
	swap "'[:alnum:]'" "\"[:alnum:]'\""
	echo "expect \"Don't, don't\" \"2 don't;\"" >>test.sh
	write <<<'Finding 1 is settled: an apostrophe no longer splits a word, and a test shows it.'
	;;
'code 2 1')
	swap 'set -eu' 'set -eu

top=0
if [ "${1-}" = --top ]; then top=$2; fi'
	swap "awk '{" "awk -v top=\"\$top\" '!top || NR < top {"
	echo "expect 'a b b c c c' '3 c;2 b;' --top 2" >>test.sh
	write <<<'Added --top N, with a test.'
	;;
code\ 2\ *)
	swap 'NR < top' 'NR <= top'
	write <<<'The log showed one line too few: the comparison was off by one.'
	;;
code_review\ 2\ *)
	write 'verdict: APPROVED' <<'EOF'
Both parts of the goal are there, and tested.

## Pull request

Make wordcount ignore case and punctuation, and add --top N

Words that differ only in case or punctuation now count as one; apostrophes stay part of a word.
`--top N` prints only the N most frequent words. `bash test.sh` has cases for both.
EOF
	;;
code_review\ *)
	if [ "$(echo "don't" | bash wordcount)" = "1 don't" ]; then
		write 'verdict: APPROVED' <<<'The change does what the package asks, and is tested.'
	else
		write 'verdict: CHANGES_REQUIRED' <<<"1. wordcount:6 splits \"don't\" into \"don\" and \"t\". Keep apostrophes, and add a test."
	fi
	;;
esac
echo "Wrote $APNEA_ARTIFACT"
